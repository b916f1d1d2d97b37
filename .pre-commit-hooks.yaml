- id: ocpcheck
  name: ocpcheck
  description: Validate OCP documents against the schema and every numbered rule.
  entry: ocpcheck validate --quiet
  # pip builds the command through maturin. The `rust` language cannot install from a workspace.
  language: python
  files: '(?i)\.ocp([-._]\d+)*\.(json|jsonl|ndjson)([-._]\d+|\.(gz|gzip|zst|zstd|xz|bz2|bzip2))*$'
  # One process has all the files, so that it can compare their slates. It uses every core by itself.
  require_serial: true

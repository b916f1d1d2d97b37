- id: ocpcheck
  name: ocpcheck
  description: Validate OCP documents against the schema and every numbered rule.
  entry: ocpcheck validate --quiet
  # pip builds the command through maturin. The `rust` language cannot install from a workspace.
  language: python
  # The names that a folder gives: an OCP name, perhaps rotated or compressed, or a part in a folder of such a name.
  files: '(?i)\.ocp([-._:+][-+]?\d([\dt]+z?)?)*\.(journal([-._:+][-+]?\d([\dt]+z?)?|\.(gz|gzip|zst|zstd|xz|bz2|bzip2))*|(json|jsonl|ndjson)([-._:+][-+]?\d([\dt]+z?)?|\.(gz|gzip|zst|zstd|xz|bz2|bzip2))*(/(([^._/][^/]*|_[^/=]*=[^/]*)/)*part-[^/]*)?)$'
  # One process has all the files, so that it can compare their slates. It uses every core by itself.
  require_serial: true

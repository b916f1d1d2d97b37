# The programs and inputs of the manual's examples. The test that runs those reads this file before each command, with
# the binary as $0.

ocpcheck() { "$0" "$@"; }
orchestrator() { tr -d '\n' < testdata/example.ocp.json; echo; }
uploader() { cat > uploaded; }

# The start of a document of the version $1.
header() {
  echo "{\"ocp\":\"$1\",\"producer\":{\"name\":\"acme\",\"version\":\"1.1\",\"capabilities\":{}},"
  echo '"privacy":{"profile":"metadata_only"},"run":{"id":"r1"},'
}

# Puts the records of standard input, one on each line, in the list $1.
list() { echo "\"$1\":["; sed '$!s/$/,/'; echo ']'; }

# $1 lines of the format $2, with their number from 0 on for each %d.
records() { awk -v count="$1" -v text="$2" 'BEGIN { for (n = 0; n < count; n++) printf text "\n", n, n }'; }

# A log whose every event has a blank for the T of its timestamp. The arguments are more events.
faulty_log() {
  header 0.3; records 100 '{"id":"task-%d","kind":"impl"}' | list nodes; echo ,
  {
    records 9800 '{"at":"2026-03-01 12:00:00Z","type":"note"}' |
      sed -e '0~200s/}/,"detail":7}/' -e '90~200s/}/,"attempt":"nobody"}/'
    for event; do echo "$event"; done
  } | list events; echo '}'
}

# A log with a cycle and a misspelled node, cut off in an event.
cut_log() {
  header 0.3; records 400 '{"id":"task-%d","kind":"impl"}' | list nodes; echo ,
  records 400 '%d' | awk 'NR > 1 { print "{\"from\":\"task-" $1 - 1 "\",\"to\":\"task-" $1 "\",\"tier\":\"verified\"}" }' |
    sed '120a{"from":"task-300","to":"task-7","tier":"heuristic"}' | list edges; echo ,
  records 400 '{"id":"a%d","node":"task-%d","status":"working"}' | sed '18s/task/tsak/' | list attempts; echo ,
  echo '"events":['
  for _ in 1 2 3 4 5; do records 400 '{"at":"2026-03-01T12:00:00Z","type":"note","attempt":"a%d"},'; done
  printf '{"at":"2026-03-01T12:'
}

# The files of the README's commands.
readme_inputs() {
  mkdir archive && cp testdata/example.ocp.json archive/
  cut_log > broken.ocp.json && gzip -k broken.ocp.json
}

# A log of the version $1, with three nodes and an event for each.
small_log() {
  header "$1"; records 3 '{"id":"task-%d","kind":"impl"}' | list nodes; echo ,
  records 3 '{"at":"2026-03-01T12:00:00Z","type":"note","node":"task-%d"}' | list events; echo '}'
}

minimal_document() {
  cat <<'END'
{"ocp": "0.3", "producer": {"name": "me", "capabilities": {}}, "privacy": {"profile": "full"},
 "run": {"id": "r1"},
 "nodes": [{"id": "build", "kind": "impl"}],
 "events": [{"at": "2026-03-01T09:00:00Z", "type": "note", "node": "biuld"}]}
END
}

# A log whose producer was killed within an event, printed a line when it resumed, and later misspelled a node.
resumed_log() {
  header 0.3; records 500 '{"id":"task-%d","kind":"impl"}' | list nodes; echo ,
  records 500 '{"at":"2026-03-01T12:00:00Z","type":"note","node":"task-%d"}' | list events |
    sed -e '200s/"type.*/"tyINFO resuming run r1/' -e '400s/task/tsak/'
  echo '}'
}

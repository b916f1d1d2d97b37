//! `jsonschema SCHEMA FILE`: the jsonschema crate's fastest verdict.

fn main() {
    let read = |at| serde_json::from_slice(&std::fs::read(std::env::args_os().nth(at).unwrap()).unwrap()).unwrap();
    let (schema, document): (serde_json::Value, serde_json::Value) = (read(1), read(2));
    // Exiting here spares the peer the time that freeing the document takes.
    std::process::exit(i32::from(!jsonschema::is_valid(&schema, &document)));
}

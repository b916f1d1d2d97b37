//! `corvus SCHEMA THREADS FILE`: Corvus's fastest verdict. The threads share the lines of a `*.jsonl`; any other file is
//! one document, which Corvus checks on one thread.

use corvus_json_schema::Validator;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::ops::Range;

/// Whether every line that starts within this range of bytes is valid.
fn are_valid(validator: &Validator, path: &str, range: Range<u64>) -> bool {
    let (mut lines, mut line, mut at) =
        (BufReader::with_capacity(1 << 16, File::open(path).unwrap()), String::new(), 0);
    if range.start > 0 {
        at = lines.seek(SeekFrom::Start(range.start - 1)).unwrap() + lines.skip_until(b'\n').unwrap() as u64;
    }
    let mut all = true;
    while at < range.end {
        line.clear();
        at += lines.read_line(&mut line).unwrap() as u64;
        all &= validator.validate_json(&line).unwrap();
    }
    all
}

fn main() {
    let [schema, threads, path] = [1, 2, 3].map(|at| std::env::args().nth(at).unwrap());
    let schema = serde_json::from_slice(&fs::read(schema).unwrap()).unwrap();
    let (validator, path) = (&corvus_json_schema::compile(&schema).unwrap(), &path);
    if !path.ends_with(".jsonl") {
        let text = fs::read_to_string(path).unwrap();
        // Exiting here spares the peer the time that freeing the document takes.
        std::process::exit(i32::from(!validator.validate_json(&text).unwrap()));
    }
    let (length, threads) = (fs::metadata(path).unwrap().len(), threads.parse::<u64>().unwrap());
    let is_valid = std::thread::scope(|scope| {
        let ranges = (0..threads).map(|part| length * part / threads..length * (part + 1) / threads);
        let parts: Vec<_> = ranges.map(|range| scope.spawn(move || are_valid(validator, path, range))).collect();
        parts.into_iter().all(|part| part.join().unwrap())
    });
    std::process::exit(i32::from(!is_valid));
}

//! The speed limit for an archive: simd-json's tape for each line, on every core, with no check at all.
//! It drops the line that straddles two batches. The argument is the file.
use ocpcheck_benches::parse_lines;
use simd_json::Buffers;
use std::{fs::File, os::unix::fs::FileExt, thread};

const BATCH: usize = 1 << 19;

fn parse_every(file: &File, first: usize, step: usize) -> usize {
    let (mut raw, mut buffers, mut parsed) = (vec![0; BATCH], Buffers::new(1 << 16), 0);
    for k in (first..).step_by(step) {
        if file.read_at(&mut raw, (k * BATCH) as u64).unwrap() < BATCH {
            break;
        }
        let start = memchr::memchr(b'\n', &raw).unwrap() + 1;
        parsed += parse_lines(&mut raw[start..], &mut buffers);
    }
    parsed
}

fn main() {
    let file = &File::open(std::env::args().nth(1).unwrap()).unwrap();
    let cores = thread::available_parallelism().unwrap().get();
    let parsed: usize = thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|i| scope.spawn(move || parse_every(file, i, cores))).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    });
    assert!(parsed as f64 > 0.97 * file.metadata().unwrap().len() as f64);
}

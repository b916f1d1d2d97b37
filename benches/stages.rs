//! Criterion benchmarks: each stage as it runs in the pipeline, the whole pipeline, small documents, a journal,
//! and the sets of ids.

use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use ocpcheck::internals::{Stage, time_stages};
use ocpcheck::journal::Journal;
use ocpcheck::{Options, Validator};
use ocpcheck_benches::{Log, Order, Shape, parse_lines};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

const STAGES: [Stage; 6] =
    [Stage::Framing, Stage::Scanning, Stage::Tape, Stage::Interning, Stage::Commit, Stage::FinalPass];

fn pipeline(criterion: &mut Criterion) {
    let mut options = Options::default();
    options.threads = 1;
    let (one_thread, all_threads) = (Validator::new(options), Validator::default());
    for shape in [Shape::Mixed, Shape::Events, Shape::Graph] {
        for order in [Order::Spec, Order::Sorted] {
            let json = Log { megabytes: 25.0, shape, order, ..Log::default() }.bytes();
            let run = |validator: &Validator| assert!(validator.validate(&json[..]).is_ok());
            let mut group = criterion.benchmark_group(format!("{shape:?}-{order:?}").to_lowercase());
            group.throughput(Throughput::BytesDecimal(json.len() as u64)).sampling_mode(SamplingMode::Flat);
            for stage in STAGES {
                let time = |_| time_stages(|| run(&one_thread))[stage as usize].1;
                group.bench_function(format!("{stage:?}").to_lowercase(), |bencher| {
                    // Criterion asks for more runs the shorter a stage is, and each takes the whole pipeline.
                    bencher.iter_custom(|runs| (0..3).map(time).sum::<Duration>().mul_f64(runs as f64 / 3.0));
                });
            }
            group.bench_function("whole, one thread", |bencher| bencher.iter(|| run(&one_thread)));
            group.bench_function("whole, all threads", |bencher| bencher.iter(|| run(&all_threads)));
        }
    }
}

/// An input that `benches/run archive` has made. Without it, the benchmark is left out with a note.
fn made(name: &str) -> Option<File> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/bench/logs").join(name);
    File::open(path).inspect_err(|error| eprintln!("left out {name}, which `benches/run archive` makes: {error}")).ok()
}

/// The first lines of each archive on one thread, beside their bare parse.
fn small_documents(criterion: &mut Criterion) {
    let mut options = Options::default();
    options.threads = 1;
    let validator = Validator::new(options);
    for name in ["archive", "archive-distinct"] {
        let (Some(file), mut lines) = (made(&format!("{name}.ocp.jsonl")), Vec::new()) else { continue };
        file.take(10_000_000).read_to_end(&mut lines).unwrap();
        lines.truncate(memchr::memrchr(b'\n', &lines).unwrap() + 1);
        let documents: Vec<_> = lines.split_inclusive(|&byte| byte == b'\n').collect();
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::BytesDecimal(lines.len() as u64)).sampling_mode(SamplingMode::Flat);
        group.bench_function("validate", |bencher| {
            bencher.iter(|| assert!(documents.iter().all(|&document| validator.validate(document).is_ok())));
        });
        group.bench_function("bare parse", |bencher| {
            let mut buffers = simd_json::Buffers::new(1 << 16);
            bencher.iter_batched_ref(
                || lines.clone(),
                |lines| parse_lines(lines, &mut buffers),
                BatchSize::PerIteration,
            );
        });
    }
}

/// The journal of a mixed log on all threads, beside that log.
fn journal(criterion: &mut Criterion) {
    let (validator, mut group) = (Validator::default(), criterion.benchmark_group("journal"));
    for (title, name) in [("journal", "mixed-200-journal.ocp.journal"), ("document", "mixed-200.json")] {
        let Some(length) = made(name).map(|file| file.metadata().unwrap().len()) else { continue };
        group.throughput(Throughput::BytesDecimal(length)).sampling_mode(SamplingMode::Flat);
        let check = |file: File| match title {
            "journal" => Journal::file(&file).validate(&validator),
            _ => validator.validate_file(&file),
        };
        group.bench_function(title, |bencher| bencher.iter(|| assert!(check(made(name).unwrap()).is_ok())));
    }
}

/// Ids are numbered densely but arrive in no order. This is why the sets of all ids are plain bitmaps.
fn sets(criterion: &mut Criterion) {
    const IDS: u32 = 1 << 20;
    let numbers = || (0..IDS).map(|at| at / 64 * 64 + at * 37 % 64).map(std::hint::black_box);
    let mut group = criterion.benchmark_group("sets");
    group.throughput(Throughput::Elements(IDS.into()));
    group.bench_function("roaring", |bencher| {
        bencher.iter(|| {
            let mut set = roaring::RoaringBitmap::new();
            assert!(numbers().all(|number| set.insert(number)) && numbers().all(|number| set.contains(number)));
        });
    });
    group.bench_function("fixedbitset", |bencher| {
        bencher.iter(|| {
            let (mut set, numbers) =
                (fixedbitset::FixedBitSet::with_capacity(IDS as usize), || numbers().map(|it| it as usize));
            assert!(numbers().all(|number| !set.put(number)) && numbers().all(|number| set.contains(number)));
        });
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = pipeline, small_documents, journal, sets
}
criterion_main!(benches);

//! Gates that meet signals, kills, a full disk, a rotation and each other.

use super::*;
use fastrand::Rng;
use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::sync::mpsc::{Receiver, Sender, channel};

/// Starts a gate after some commands of the shell. The tests themselves may have been started with a signal ignored.
fn start_after(folder: &Folder, commands: &str, arguments: &str) -> Child {
    let script = format!("{commands} exec \"$0\" filter {arguments}");
    folder.command("env --default-signal bash -c").args([&script, BINARY]).spawn().unwrap()
}

fn signal(folder: &Folder, name: &str, child: &Child) {
    folder.bash(&format!("kill -{name} {}", child.id()));
}

fn run(id: &str, nodes: usize) -> String {
    large(nodes, "").replace("\"r1\"", &format!("\"{id}\"")) + "\n"
}

#[test]
fn a_slow_consumer_gets_whole_documents_after_a_signal() {
    in_time(|| {
        for (name, number, nodes) in [("TERM", 15, 1), ("INT", 2, 9000)] {
            let text: String = (0..30_000 / (nodes + 1)).map(|at| run(&format!("r{at}"), nodes)).collect();
            let folder = Folder::new().with("a.jsonl", &text).with("no", "old");
            let mut child = start_after(&folder, "", "a.jsonl --max-memory 32MiB --rejects no 2> report");
            let (mut consumer, mut out) = (child.stdout.take().unwrap(), vec![0]);
            consumer.read_exact(&mut out).unwrap();
            signal(&folder, name, &child);
            consumer.read_to_end(&mut out).unwrap();
            assert_eq!(child.wait().unwrap().signal(), Some(number));
            assert!(out.ends_with(b"\n") && text.as_bytes().starts_with(&out));
            assert_eq!(folder.read("report").matches("PASS").count(), out.lines().count());
            assert_eq!(folder.read("no"), "old");
        }
    });
}

#[test]
fn a_second_signal_does_not_wait_for_the_consumer() {
    in_time(|| {
        let folder = Folder::new().with("a.json", run("r", 9000));
        let mut child = start_after(&folder, "", "a.json");
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        while child.try_wait().unwrap().is_none() {
            signal(&folder, "TERM", &child);
        }
        assert_eq!(child.wait().unwrap().signal(), Some(15));
    });
}

#[test]
fn a_signal_does_not_wait_for_a_stalled_producer() {
    in_time(|| {
        for rest in ["", &good()[..50], "{oops"] {
            let folder = Folder::new();
            let mut child = start_after(&folder, "", "--lines -o ok.gz --rejects no");
            let mut producer = child.stdin.take().unwrap();
            write!(producer, "{}\n{rest}", good()).unwrap();
            child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            signal(&folder, "TERM", &child);
            assert_eq!(child.wait().unwrap().signal(), Some(15));
            assert_eq!([unpacked(&folder, "ok.gz"), folder.read("no")], [lines(&[&good()]), String::new()]);
        }
    });
}

#[test]
fn rejects_that_are_rotated_away_are_begun_anew() {
    in_time(|| {
        let folder = Folder::new();
        let mut child = start(&folder, "--lines --rejects no");
        let mut consumer = BufReader::new(child.stdout.take().unwrap()).lines();
        for _ in 0..2 {
            write!(child.stdin.as_mut().unwrap(), "{}", lines(&[&bad(), &good()])).unwrap();
            consumer.next().unwrap().unwrap();
            assert_eq!(folder.read("no"), lines(&[&bad()]));
            std::fs::remove_file(folder.path("no")).unwrap();
        }
        assert_eq!(Ran::of(child).code, 1);
    });
}

/// A gate with a thread that feeds it, and one that reads its report.
struct Gate {
    child: Child,
    feed: Sender<String>,
    /// The run id of each document that it has reported as written.
    written: Receiver<String>,
}

impl Gate {
    fn start(folder: &Folder, target: &str, commands: &str) -> Self {
        let mut child = start_after(folder, commands, &format!("--lines --format jsonl --threads 1 -o {target}"));
        let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let ((feed, fed), (report, written)) = (channel::<String>(), channel());
        std::thread::spawn(move || fed.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        std::thread::spawn(move || {
            let rows = BufReader::new(stdout).lines().filter_map(|line| serde_json::from_str(&line.ok()?).ok());
            let passed = rows.filter(|row: &serde_json::Value| row["status"] == "pass");
            passed.for_each(|row| drop(report.send(row["run_id"].as_str().unwrap().to_owned())));
        });
        Self { child, feed, written }
    }

    /// Closes its input, and returns the rest of what it reports.
    fn end(self) -> Vec<String> {
        let Self { mut child, feed, written } = self;
        drop(feed);
        child.wait().unwrap();
        written.iter().collect()
    }
}

/// What a file holds before any damage, and whether it has none.
fn decoded(bytes: &[u8], target: &str) -> (Vec<u8>, bool) {
    let mut text = Vec::new();
    let read = match target.rsplit('.').next() {
        Some("gz") => flate2::read::MultiGzDecoder::new(bytes).read_to_end(&mut text),
        Some("zst") => zstd::Decoder::new(bytes).unwrap().read_to_end(&mut text),
        _ => { bytes }.read_to_end(&mut text),
    };
    (text, read.is_ok())
}

#[test]
fn two_gates_share_a_target_through_kills_signals_a_full_disk_and_rotations() {
    for seed in 0..3 {
        in_time(move || share(seed, ["a.ocp.jsonl", "a.ocp.jsonl.gz", "a.ocp.jsonl.zst"][seed % 3]));
    }
}

fn share(seed: usize, target: &str) {
    let (folder, rng) = (Folder::new(), &mut Rng::with_seed(seed as u64));
    let (mut sent, mut reported) = (std::collections::HashMap::new(), Vec::new());
    let mut next_run = |rng: &mut Rng| {
        // Some take several writes, also when they are compressed.
        let noise: String = (0..if rng.u8(..12) == 0 { 300_000 } else { 200 }).map(|_| rng.alphanumeric()).collect();
        let id = format!("r{}", sent.len());
        let text = run(&id, 1).replace(r#""nodes""#, &format!(r#""ext":{{"com.example.noise":"{noise}"}},"nodes""#));
        sent.entry(id).or_insert(text).clone()
    };
    let mut gates = vec![Gate::start(&folder, target, ""), Gate::start(&folder, target, "")];
    // Each seed has every kind of trouble twice.
    let mut troubles = [0, 1, 2, 3, 4].repeat(2);
    rng.shuffle(&mut troubles);
    for (step, trouble) in troubles.into_iter().enumerate() {
        gates.iter().for_each(|gate| drop(gate.feed.send((0..6).map(|_| next_run(rng)).collect())));
        // The trouble comes once one gate is at work, at any point of that.
        let gate = rng.usize(..2);
        reported.extend(gates[gate].written.recv());
        match trouble {
            0 => gates[gate].child.kill().unwrap(),
            1 => signal(&folder, "TERM", &gates[gate].child),
            2 => signal(&folder, "INT", &gates[gate].child),
            3 => {
                drop(std::fs::rename(folder.path(target), folder.path(format!("rotated-{step}"))));
                continue;
            }
            _ => {
                let size = folder.path(target).metadata().map_or(0, |file| file.len());
                let full = Gate::start(&folder, target, &format!("ulimit -f {};", size / 1024 + rng.u64(1..100)));
                full.feed.send((0..20).map(|_| next_run(rng)).collect()).unwrap();
                reported.extend(full.end());
            }
        }
        reported.extend(std::mem::replace(&mut gates[gate], Gate::start(&folder, target, "")).end());
    }
    // A gate that was killed has left its torn end to the next one that writes.
    gates[0].feed.send(next_run(rng)).unwrap();
    reported.extend(gates.into_iter().flat_map(Gate::end));

    let (text, is_whole) = decoded(&std::fs::read(folder.path(target)).unwrap(), target);
    let documents: HashSet<&[u8]> = sent.values().map(String::as_bytes).collect();
    assert!(
        is_whole && text.split_inclusive(|&byte| byte == b'\n').all(|line| documents.contains(line)),
        "seed {seed}"
    );
    let mut kept = HashSet::new();
    for file in folder.path("").read_dir().unwrap() {
        let (text, _) = decoded(&std::fs::read(file.unwrap().path()).unwrap(), target);
        kept.extend(text.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec));
    }
    assert!(reported.len() > 10, "seed {seed}");
    assert_eq!(reported.iter().find(|id| !kept.contains(sent[*id].as_bytes())), None, "seed {seed}");
}

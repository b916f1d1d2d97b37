//! Prints each stage's share of one thread's time on the logs that it is given, and the scaling that follows from that.

use ocpcheck::internals::{Stage, time_stages};
use ocpcheck::{Options, Validator};
use std::time::Duration;

fn main() {
    let mut options = Options::default();
    options.threads = 1;
    let validator = Validator::new(options);
    println!("| log | reading | framing | tape | schema | interning | commit | final pass | 4 cores | 8 | 16 |");
    println!("{}|", "| --- ".repeat(11));
    for path in std::env::args_os().skip(1).map(std::path::PathBuf::from) {
        let run = |_| time_stages(|| assert!(validator.validate(std::fs::File::open(&path).unwrap()).is_ok()));
        let total = |times: &Vec<(Stage, Duration)>| times.iter().map(|&(_, time)| time).sum::<Duration>();
        let best = (0..5).map(run).min_by_key(total).unwrap();
        let share = |stage: Stage| best[stage as usize].1.div_duration_f64(total(&best));

        print!("| {} |", path.file_stem().unwrap_or_default().display());
        best.iter().for_each(|&(stage, _)| print!(" {:.1}% |", 100.0 * share(stage)));
        // One thread reads, frames and commits while the others check. The final pass comes after them all.
        let serial = share(Stage::Reading) + share(Stage::Framing) + share(Stage::Commit);
        let last = share(Stage::FinalPass);
        [4.0, 8.0, 16.0].iter().for_each(|cores| print!(" {:.1}x |", 1.0 / (serial.max((1.0 - last) / cores) + last)));
        println!();
    }
}

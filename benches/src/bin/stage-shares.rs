//! Prints each stage's share of one thread's time on the logs that it is given.

use ocpcheck::internals::{Stage, time_stages};
use ocpcheck::{Options, Validator};
use std::fs::File;
use std::time::Duration;

fn main() {
    let mut options = Options::default();
    options.threads = 1;
    let validator = Validator::new(options);
    let stages = "reading | framing | scanning | tape | interning | commit | final pass";
    println!("| log | {stages} |\n{}|", "| --- ".repeat(8));
    for path in std::env::args_os().skip(1).map(std::path::PathBuf::from) {
        let run = |_| time_stages(|| assert!(validator.validate_file(&File::open(&path).unwrap()).is_ok()));
        let total = |times: &Vec<(Stage, Duration)>| times.iter().map(|&(_, time)| time).sum::<Duration>();
        let best = (0..5).map(run).min_by_key(total).unwrap();
        let share = |stage: Stage| best[stage as usize].1.div_duration_f64(total(&best));

        print!("| {} |", path.file_stem().unwrap_or_default().display());
        best.iter().for_each(|&(stage, _)| print!(" {:.1}% |", 100.0 * share(stage)));
        println!();
    }
}

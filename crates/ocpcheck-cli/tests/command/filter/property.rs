//! Whatever the lines are, the two outputs are the input's documents, each on the side that `validate` gives it.

use super::*;
use crate::{flows, slates};
use fastrand::Rng;

/// A line without its line feed.
fn line(rng: &mut Rng) -> Vec<u8> {
    let document = match rng.u8(..24) {
        0..8 => good().replace("r1", &format!("r{}", rng.u32(..))),
        8..11 => bad(),
        11..14 => flows::run(["t1", "t2"][rng.usize(..2)]),
        14..17 => slates::member(rng.usize(..3), ["t", "u"][rng.usize(..2)]),
        17 => good()[..rng.usize(1..good().len())].into(),
        18 => return b"\xFF\0{oops\r".into(),
        19 => large(rng.usize(30..1500), ""),
        // A check ends at the start of these, and their rest is still wanted.
        20 => large(rng.usize(30..1500), "").replacen(':', "?", 1),
        21 => "[".repeat(rng.usize(2000..200_000)),
        // Its findings find no room in the queue.
        22 => document(&vec!["1"; rng.usize(500..1500)].join(",")),
        _ => good() + &good(),
    };
    let indent = " \t".repeat(if rng.u8(..40) == 0 { [600, 70_000][rng.usize(..2)] } else { rng.usize(..4) / 3 });
    [&indent, document.trim_end(), ["", "", "\r", " "][rng.usize(..4)]].concat().into()
}

#[test]
fn the_two_outputs_are_the_inputs_documents() {
    for seed in 0..8 {
        let rng = &mut Rng::with_seed(seed);
        let mut lines = vec![flows::flow().trim_end().as_bytes().to_vec()];
        lines.extend((0..rng.usize(1..90)).map(|_| line(rng)));
        let mut input = Vec::new();
        for line in &lines {
            input.extend([["", "", "\n", " \r\n"][rng.usize(..4)].as_bytes(), line, b"\n"].concat());
        }
        input.truncate(input.len() - rng.usize(..2));
        let stored = [input.clone(), gzip(&input), zstd(&input)][rng.usize(..3)].clone();
        let folder = Folder::new().with("in.jsonl", &stored);
        let validated = folder.validate("in.jsonl --json --max-findings 2").json();
        let rows = validated["files"].as_array().unwrap();
        assert_eq!(rows.len(), lines.len(), "seed {seed}");
        let side = |is_ok: bool| {
            let lines = lines.iter().zip(rows).filter(|(_, row)| row["ok"] == is_ok);
            lines.flat_map(|(line, _)| [line, &b"\n"[..]].concat()).collect::<Vec<u8>>()
        };

        for (round, budget) in ["24MiB", "64MiB", "4GiB"].into_iter().enumerate() {
            let is_piped = rng.bool();
            let source = if is_piped { "--stdin-name in.jsonl" } else { "in.jsonl" };
            let resources = format!("--threads {} --max-memory {budget}", rng.u8(1..6));
            let arguments = format!("{source} {resources} --json --max-findings 2 -o ok{round} --rejects no{round}");
            let ran = fed(&folder, &arguments, if is_piped { &stored } else { b"" });
            assert!(ran.json() == validated, "seed {seed}: {arguments}");
            for (name, is_ok) in [("ok", true), ("no", false)] {
                let written = std::fs::read(folder.path(format!("{name}{round}"))).unwrap();
                assert!(written == side(is_ok), "seed {seed}, {name}: {arguments}");
            }
        }
    }
}

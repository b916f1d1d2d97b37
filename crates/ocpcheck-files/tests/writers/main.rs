//! The properties of the writers' fuzz targets, on seeded input. `SEEDS` in the environment asks for more seeds.

mod properties;

use ocpcheck_files::Input;
use properties::archive::Codec;
use properties::gate::{Verdicts, runs};

fn each_seed(property: fn(&[u8])) {
    let seeds = std::env::var("SEEDS").map_or(300, |seeds| seeds.parse().expect("SEEDS is a number"));
    let fails = |&seed: &u64| {
        let mut bytes = [0; 256];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        std::panic::catch_unwind(|| property(&bytes)).is_err()
    };
    assert_eq!((0..seeds).filter(fails).take(10).collect::<Vec<_>>(), [0; 0], "the seeds that fail");
}

#[test]
fn a_damaged_journal_gives_its_lines_and_no_others() {
    each_seed(properties::journal);
}

#[test]
fn a_damaged_document_gives_its_records_and_no_others() {
    each_seed(properties::salvage);
}

#[test]
fn a_damaged_input_migrates_rightly_or_not_at_all() {
    each_seed(properties::migrate);
}

#[test]
fn damaged_lines_give_their_runs_and_no_others() {
    each_seed(properties::gate::lines);
}

const CODECS: [Codec; 5] = [
    Codec::Gzip { level: 6 },
    Codec::Gzip { level: 0 },
    Codec::Zstd { has_checksum: true },
    Codec::Xz { has_checksum: true },
    Codec::Bzip2,
];

fn filter_file(bytes: &[u8]) -> Verdicts {
    let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Verdicts::of_filter(Input::file(&file))
}

#[test]
fn a_gate_invents_no_run_at_any_tear() {
    let (first, second) = (runs(0..12), runs(100..105));
    for codec in CODECS {
        let (torn, whole) = (codec.pack(first.as_bytes(), 500), codec.pack(second.as_bytes(), usize::MAX));
        // A restart may be killed too, before its member has shown any content.
        for (at, between) in (1..torn.len()).flat_map(|at| [(at, 0), (at, 6 + at % 9)]) {
            let verdicts = filter_file(&[&torn[..at], &whole[..between], &whole].concat());
            let before = verdicts.passed.strip_suffix(&second);
            assert!(before.is_some_and(|before| first.starts_with(before)), "{codec:?} at {at}, then {between}");
        }
    }
}

#[test]
fn a_gate_passes_no_run_that_a_flipped_bit_has_altered() {
    let text = runs(0..20);
    for codec in CODECS.into_iter().filter(|&codec| codec != Codec::Gzip { level: 0 }) {
        let packed = codec.pack(text.as_bytes(), usize::MAX);
        for bit in 0..8 * packed.len() {
            let mut flipped = packed.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(filter_file(&flipped).is_original(&text), "{codec:?}, bit {bit}");
        }
    }
}

/// The examples, in which the seed's bytes remove some stretches and repeat others.
#[test]
fn no_bytes_upset_a_writer_or_show() {
    each_seed(|seed| {
        let examples: [&[u8]; 2] = [
            include_bytes!("../../../../testdata/example.ocp.json"),
            include_bytes!("../../../../testdata/example.ocp.journal"),
        ];
        let mut bytes = examples[usize::from(seed[0] % 2)].to_vec();
        for &[high, low, length, how] in &seed[4..].as_chunks().0[..usize::from(seed[1] % 4)] {
            let start = usize::from(u16::from_be_bytes([high, low])) % bytes.len();
            let stretch = start..bytes.len().min(start + usize::from(length));
            match how % 3 {
                0 => drop(bytes.drain(stretch.start + 1..stretch.end.max(start + 1))),
                1 => bytes.extend_from_within(stretch),
                _ => bytes.extend_from_within(..),
            }
        }
        properties::any_bytes::any_bytes(&bytes);
    });
}

/// Each length gives another size of reads, and so some read starts at the comma.
#[test]
fn what_follows_a_document_is_judged_alike_in_any_pieces() {
    for spaces in 0..40 {
        let text = format!("{{\"ocp\":\"0.3\"}}\n{{}}x, y{}", " ".repeat(spaces));
        properties::any_bytes::any_bytes(text.as_bytes());
    }
}

/// These choices tear a zstd frame without a checksum, and add just as many NULs as it lacks. The archive is then sound.
#[test]
fn a_torn_frame_that_its_zeros_complete_keeps_the_other_records() {
    properties::salvage(
        b"\xb3\xa9\x3a\xb3\xff\xff\xff\xff\xff\xff\x2b\xff\xad\xad\xad\xad\xad\xad\xad\xad\
          \xad\xad\xad\x5b\xad\xad\xad\xad\xff\xb1\x3a\xb3\x3f\xa9\xb1\x2a\x2e\xba\xa9\xb3",
    );
    properties::journal(b"\xa3\x80\xc2\x02\xff\xff\xffContent!-Length: ");
}

/// These choices flip a bit that spoils the text of a gzip member, and makes the member look cut.
#[test]
fn a_cut_is_named_although_a_syntax_error_comes_first() {
    properties::salvage(b"\xc7\xf9\xfd\x76\xff\xff\xfe\x6e\x38\xc9\xce\xcf\xc6\xcf\xcc\xc8\x62\xbe\xfd\xff\x9d");
    properties::journal(b"\xa4\x70\x00\x00\x00\x01\xed\x2b\x2c\x22\x3a\x22\xbb\x00\x63\x00\x47");
}

//! Whatever goes wrong around the check, the document does not pass.

use crate::support::*;
use ocpcheck::{Code, Reason, Status, Validator};
use std::io::{self, ErrorKind, Read};

struct Broken(ErrorKind);

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0, "cable\nunplugged"))
    }
}

fn log() -> String {
    document(&format!(r#""nodes":{}"#, nodes(20_000)))
}

#[test]
fn a_read_error_anywhere_leaves_the_document_unchecked() {
    let json = log();
    for length in [0, 1, 50, json.len() / 2, json.len() - 1, json.len()] {
        for partial in [false, true] {
            let validator = Validator::new(options(|options| options.partial = partial));
            let outcome = Outcome::of(&validator.validate(json.as_bytes()[..length].chain(Broken(ErrorKind::Other))));
            assert_eq!((outcome.status, outcome.reason), (Status::Unchecked, Some(Reason::Unreadable)));
            assert_eq!((outcome.only().code, outcome.only().position.offset), (Code::E001, length as u64));
            assert!(outcome.only().message.ends_with("cable unplugged"));
        }
    }
}

#[test]
fn the_kind_of_a_read_error_gives_the_status() {
    let status = |kind, partial| {
        let validator = Validator::new(options(|options| options.partial = partial));
        validator.validate(log().as_bytes().chain(Broken(kind))).status()
    };
    assert_eq!(status(ErrorKind::UnexpectedEof, false), Status::Fail);
    assert_eq!(status(ErrorKind::UnexpectedEof, true), Status::Partial);
    assert_eq!(status(ErrorKind::InvalidData, true), Status::Fail);
    assert_eq!(status(ErrorKind::WouldBlock, true), Status::Unchecked);
}

#[test]
fn interrupted_and_short_reads_change_nothing() {
    for size in [1, 4093] {
        let report = Validator::default().validate(Trickle::new(log().as_bytes(), size));
        let stats = report.stats();
        assert_eq!(
            (report.status(), stats.records, stats.ids, stats.bytes),
            (Status::Pass, 20_000, 20_000, log().len() as u64)
        );
    }
}

#[test]
fn a_panic_in_a_worker_leaves_the_document_unchecked() {
    for threads in [1, 4] {
        let tuning = Tuning { panic_at: Some(300_000), ..Tuning::default() };
        let report = tuned(options(|options| options.threads = threads), tuning).validate(log().as_bytes());
        assert_eq!((report.status(), report.reason()), (Status::Unchecked, Some(Reason::Internal)));
    }
}

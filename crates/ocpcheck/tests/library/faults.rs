//! Whatever goes wrong around the check, the document does not pass.

use crate::support::*;
use ocpcheck::{Cancel, Code, Reason, Status, Validator};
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

#[test]
fn a_cancelled_check_ends_wherever_it_is() {
    /// Repeats its text for ever, and cancels the check once it has given a megabyte.
    struct Endless(&'static str, usize, Cancel);

    impl Read for Endless {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            assert!(self.1 < 4 << 20, "the check went on");
            (self.1 > 1 << 20).then(|| self.2.cancel());
            let count = (&self.0.as_bytes()[self.1 % self.0.len()..]).read(out)?;
            self.1 += count;
            Ok(count)
        }
    }

    for (head, body) in
        [("{", " "), (r#"{"nodes":["#, r#"{"id":"a"},"#), (r#"{"ext":["#, "1,"), (r#"{"run":""#, "x"), ("{}", " ")]
    {
        let options = options(|options| (options.threads, options.partial) = (3, true));
        let endless = Endless(body, 0, options.cancel.clone());
        let report = Validator::new(options).validate(head.as_bytes().chain(endless));
        assert_eq!((report.status(), report.reason()), (Status::Unchecked, Some(Reason::Cancelled)), "{head}");
    }
}

#[test]
fn a_report_stays_readable_when_later_checks_are_cancelled() {
    let validator = tuned(options(|_| {}), Tuning { spill_past: Some(0), ..Tuning::default() });
    let report = validator.validate(&b"{}"[..]);
    validator.options().cancel.cancel();
    assert_eq!((Outcome::of(&report).findings.len(), report.stats().spilled > 0), (1, true));
    assert_eq!(validator.validate(&b"{}"[..]).reason(), Some(Reason::Cancelled));
}

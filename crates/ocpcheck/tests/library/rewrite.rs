//! The writer: migrating and salvaging.

mod invalid;
mod migrate;
mod salvage;

use crate::support::*;
use ocpcheck::rewrite::{Outcome, Rewriter, Salvage};
use ocpcheck::{Code, Reason};
use std::io::{self, Read, Write};

/// What a parser that builds values would change.
const ODD: &str = r#""odd" : [123456789012345678901234567890,1e400,-0.0,1.10,"\ud83d \u00e9 é \/",{"a":1,"a":2}]"#;

struct Failing(io::ErrorKind);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.into())
    }
}

fn small_budget(threads: usize) -> Rewriter {
    Rewriter::new(options(|options| (options.max_memory, options.threads) = (24 << 20, threads)))
}

fn counts(outcome: &Outcome) -> Vec<(Code, u64)> {
    outcome.report.counts().collect()
}

#[test]
fn a_writer_that_fails_is_an_error_wherever_it_does() {
    let json = document(&format!(r#""nodes":{}"#, nodes(20_000)));
    for room in [0, 200_000, json.len() - 1] {
        let mut disk = vec![0; room];
        assert!(Rewriter::default().migrate(json.as_bytes(), &mut disk[..]).is_err());
        assert!(Rewriter::default().salvage(json.as_bytes(), &mut disk[..], &Salvage::default()).is_err());
    }
}

#[test]
fn a_cancelled_rewrite_is_not_usable() {
    struct Cancelling(ocpcheck::Cancel);

    impl Write for Cancelling {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.cancel();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let start = format!(r#"{{{HEAD},"nodes":{}"#, nodes(20_000));
    for salvages in [false, true] {
        let options = options(|_| {});
        let (writer, rewriter) = (Cancelling(options.cancel.clone()), Rewriter::new(options));
        let endless = start.as_bytes().chain(io::repeat(b' '));
        let outcome = match salvages {
            true => rewriter.salvage(endless, writer, &Salvage::default()).unwrap(),
            false => rewriter.migrate(endless, writer).unwrap(),
        };
        assert_eq!((outcome.is_usable, outcome.report.reason()), (false, Some(Reason::Cancelled)));
    }
}

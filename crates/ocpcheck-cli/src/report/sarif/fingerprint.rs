//! Names a result by what appending leaves as it is: the file, the document's line, the code and the path.
//!
//! Offsets move when an earlier list grows, and messages change between releases, so neither is part of it. Services
//! store fingerprints: any change to the hashed text would reopen every alert.

use ocpcheck::Finding;
use ocpcheck::private::Step;
use sha2::{Digest, Sha256};
use std::collections::HashMap;

/// A path into one of these lists occurs in one record only.
const LISTS: [&[u8]; 6] = [b"artifacts", b"attempts", b"edges", b"events", b"groups", b"nodes"];
/// How many of a document's paths outside the lists are remembered, in case a repeated top-level key brings them back.
const REMEMBERED: usize = 7000;

type Hash = [u8; 16];

fn hash(parts: &[&[u8]]) -> Hash {
    let digest = parts.iter().fold(Sha256::new(), |digest, part| digest.chain_update(part).chain_update([0]));
    let digest = digest.finalize();
    std::array::from_fn(|at| digest[at])
}

/// The fingerprints of one document's findings, which must come in their order.
pub struct Fingerprints {
    document: String,
    /// How many findings have had each code and path.
    seen: HashMap<Hash, u64>,
    /// The last finding's code and path with their count, if they are not in `seen`.
    last: (Hash, u64),
}

impl Fingerprints {
    /// `line` is set for a line of a JSON Lines file.
    pub fn new(uri: &str, line: Option<u64>) -> Self {
        Self { document: format!("{uri}:{}", line.unwrap_or(0)), seen: HashMap::new(), last: Default::default() }
    }

    /// The next fingerprint: a hash, and a number that tells findings with the same code and path apart.
    pub fn next(&mut self, finding: &Finding) -> String {
        let mut name = hash(&[self.document.as_bytes(), finding.code.as_str().as_bytes(), finding.path.as_bytes()]);
        let mut steps = finding.steps();
        let is_in_record =
            matches!((steps.next(), steps.next()), (Some(Step::Key(list)), Some(_)) if LISTS.contains(&list));
        let count = if !is_in_record && (self.seen.len() < REMEMBERED || self.seen.contains_key(&name)) {
            self.seen.entry(name).or_default()
        } else {
            if !is_in_record {
                // With no room to remember the path, only the offset keeps the fingerprint distinct.
                name = hash(&[&name, &finding.position.offset.to_be_bytes()]);
            }
            if self.last.0 != name {
                self.last = (name, 0);
            }
            &mut self.last.1
        };
        *count += 1;
        format!("{:032x}:{count}", u128::from_be_bytes(name))
    }
}

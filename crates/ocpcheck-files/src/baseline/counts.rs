//! A baseline in memory. Many documents have the same few causes, so each cause is held once.

use ocpcheck::{Code, Options};
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::sync::Arc;

/// A baseline may take one part in this many of the budget.
const SHARE: u64 = 4;
/// What a document or a cause takes beside its text: its place in a collection that is half empty, and allocations.
const OVERHEAD: usize = 112;

/// A cause without its findings.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CauseKey {
    pub code: Code,
    pub pattern: String,
    pub constraint: Option<String>,
}

/// The causes of one document with their counts, sorted by cause.
type Causes = Box<[(Arc<CauseKey>, u64)]>;

#[derive(Debug)]
pub(super) struct Counts {
    kinds: HashSet<Arc<CauseKey>>,
    documents: BTreeMap<Box<str>, Causes>,
    memory: u64,
    room: u64,
}

impl Counts {
    pub fn new(options: &Options) -> Self {
        Self { kinds: HashSet::new(), documents: BTreeMap::new(), memory: 0, room: options.max_memory / SHARE }
    }

    pub fn memory(&self) -> u64 {
        self.memory
    }

    pub fn has(&self, key: &str) -> bool {
        self.documents.contains_key(key)
    }

    pub fn of(&self, key: &str) -> impl Iterator<Item = (&CauseKey, u64)> + use<'_> {
        self.documents.get(key).into_iter().flatten().map(|(kind, count)| (&**kind, *count))
    }

    /// The documents' keys, sorted by file, and by the number of the line, so that the entries of a growing file are added at its end.
    pub fn keys(&self) -> Vec<&str> {
        let mut keys: Vec<&str> = self.documents.keys().map(|key| &**key).collect();
        keys.sort_unstable_by_key(|&key| {
            let parts = key.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u64>().ok()?)));
            (parts.unwrap_or((key, 0)), key)
        });
        keys
    }

    /// Stores a document's causes. A document that comes twice keeps the larger count of each cause.
    pub fn add(&mut self, key: &str, causes: impl IntoIterator<Item = (CauseKey, u64)>) -> io::Result<()> {
        let mut merged: BTreeMap<_, _> = self.documents.remove(key).into_iter().flatten().collect();
        let known = merged.len();
        for (kind, count) in causes {
            let largest = merged.entry(self.share(kind)).or_default();
            *largest = count.max(*largest);
        }
        let document = if known == 0 { OVERHEAD + key.len() } else { 0 };
        self.memory += (document + (merged.len() - known) * size_of::<(Arc<CauseKey>, u64)>()) as u64;
        self.documents.insert(key.into(), merged.into_iter().collect());
        if self.memory > self.room {
            let message = "the baseline needs more than a quarter of the memory budget (raise --max-memory)";
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message));
        }
        Ok(())
    }

    fn share(&mut self, kind: CauseKey) -> Arc<CauseKey> {
        self.kinds.get(&kind).cloned().unwrap_or_else(|| {
            let text = kind.pattern.len() + kind.constraint.as_ref().map_or(0, String::len);
            self.memory += (OVERHEAD + size_of::<CauseKey>() + text) as u64;
            let kind = Arc::new(kind);
            self.kinds.insert(kind.clone());
            kind
        })
    }
}

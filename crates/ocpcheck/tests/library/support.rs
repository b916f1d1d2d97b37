//! Building documents and checking them.

pub use crate::oracle::{Outcome, Trickle, tuned};
pub use ocpcheck::internals::Tuning;
use ocpcheck::{Finding, Options, Validator};
use std::path::{Path, PathBuf};

pub const HEAD: &str = r#""ocp":"0.3","producer":{"name":"test","capabilities":{}},"privacy":{"profile":"metadata_only"},"run":{"id":"r1"}"#;

/// A document with these members after [`HEAD`].
pub fn document(members: &str) -> String {
    format!("{{{HEAD},{members}}}")
}

/// The items `0..count` of a list, one on each line.
pub fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    format!("[{}]", (0..count).map(item).collect::<Vec<_>>().join(",\n"))
}

pub fn nodes(count: usize) -> String {
    list(count, |index| format!(r#"{{"id":"n{index}","kind":"impl"}}"#))
}

pub fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

pub fn ignoring(codes: &[ocpcheck::Code]) -> Vec<ocpcheck::Ignored> {
    codes.iter().map(|&code| code.into()).collect()
}

pub fn check(json: impl AsRef<[u8]>) -> Outcome {
    check_with(json, |_| {})
}

pub fn check_with(json: impl AsRef<[u8]>, change: impl FnOnce(&mut Options)) -> Outcome {
    Outcome::of(&Validator::new(options(change)).validate(json.as_ref()))
}

impl Outcome {
    /// Each finding as `E115 nodes/0/group`, sorted.
    pub fn brief(&self) -> Vec<String> {
        let steps =
            |path: &str| path[1..].replace(['\'', ']'], "").replace('[', "/").trim_start_matches('/').to_owned();
        self.places().iter().map(|(code, path)| format!("{code} {}", steps(path)).trim_end().to_owned()).collect()
    }

    #[track_caller]
    pub fn only(&self) -> &Finding {
        assert_eq!(self.findings.len(), 1, "{self:?}");
        &self.findings[0]
    }
}

pub fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(path)
}

/// The files of a folder under testdata/ whose names end so, with their contents.
pub fn files(folder: &str, ending: &str) -> Vec<(String, Vec<u8>)> {
    let paths = std::fs::read_dir(testdata(folder)).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.map(|path| (path.display().to_string(), path)).filter(|(name, _)| name.ends_with(ending));
    let files: Vec<_> = files.map(|(name, path)| (name, std::fs::read(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

/// Every fixture that is one document.
pub fn fixtures() -> Vec<(String, Vec<u8>)> {
    [files("rules", ".json"), files(".", ".json")].concat()
}

/// Seeded bytes, for the generators.
pub fn noise(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; 2000];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Checks `members`, with what they lack of a small conforming document, and compares the [`Outcome::brief`].
#[track_caller]
pub fn expect(members: &str, expected: &[&str]) {
    assert_eq!(check(completed(members)).brief(), expected, "{members}");
}

pub fn completed(members: &str) -> String {
    let parse = |json: &str| serde_json::from_str::<serde_json::Map<_, _>>(json).unwrap();
    let mut whole = parse(&document(
        r#""nodes":[{"id":"a","kind":"impl"},{"id":"b","kind":"impl"}],
           "attempts":[{"id":"a1","node":"a","status":"working"},{"id":"b1","node":"b","status":"working"}]"#,
    ));
    whole.extend(parse(&format!("{{{members}}}")));
    serde_json::to_string(&whole).unwrap()
}

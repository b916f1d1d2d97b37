//! A scratch folder in which to run the binary.

use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

pub const BINARY: &str = env!("CARGO_BIN_EXE_ocpcheck");
/// Far more than any test takes on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(120);
pub const HEAD: &str =
    r#""ocp":"0.3","producer":{"name":"test","capabilities":{}},"privacy":{"profile":"full"},"run":{"id":"r1"}"#;

/// A document on one line, with these nodes.
pub fn document(nodes: &str) -> String {
    format!(r#"{{{HEAD},"nodes":[{nodes}]}}"#)
}

pub fn good() -> String {
    document(r#"{"id":"a","kind":"impl"}"#)
}

/// Has one E115.
pub fn bad() -> String {
    document(r#"{"id":"a","kind":"impl","group":"nobody"}"#)
}

/// A document of `count` nodes with long ids. Each has `more` among its members.
pub fn large(count: usize, more: &str) -> String {
    document(&(0..count).map(|at| format!(r#"{{"id":"{at:0100}","kind":"impl"{more}}}"#)).collect::<Vec<_>>().join(","))
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// With a dictionary of 256 KiB.
pub fn xz(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    liblzma::encode_all(bytes.as_ref(), 0).unwrap()
}

pub fn bzip2(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), out, err }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// Each row of a JSON report as `path status`.
    pub fn rows(&self) -> Vec<String> {
        let row = |row: &Value| {
            format!("{} {}", row["path"].as_str().unwrap().replace('\\', "/"), row["status"].as_str().unwrap())
        };
        self.json()["files"].as_array().unwrap().iter().map(row).collect()
    }

    #[track_caller]
    pub fn says(&self, code: i32, text: &str) {
        assert!(
            self.code == code && (self.out.contains(text) || self.err.contains(text)),
            "no {code} and {text:?} in {self:?}"
        );
    }
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with(self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn with_link(self, name: &str, target: &str) -> Self {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
        self
    }

    /// Runs a script in which `$0` is the binary.
    #[cfg(target_os = "linux")]
    pub fn bash(&self, script: &str) -> Ran {
        Ran::of(self.command("bash -c").args([script, BINARY]).spawn().unwrap())
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split at spaces, and `ocpcheck` in it is the binary.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace().map(|word| if word == "ocpcheck" { BINARY } else { word });
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn ocpcheck(&self, arguments: &str) -> Ran {
        Ran::of(self.command(&format!("ocpcheck {arguments}")).spawn().unwrap())
    }

    pub fn start(&self, arguments: &str) -> Child {
        self.command(&format!("ocpcheck validate {arguments}")).spawn().unwrap()
    }

    pub fn validate(&self, arguments: &str) -> Ran {
        Ran::of(self.start(arguments))
    }
}

/// Fails a test that hangs. Its thread is left behind, and its child sees the pipes close when the tests end.
pub fn in_time(test: impl FnOnce() + Send + 'static) {
    let (done, ended) = mpsc::channel::<()>();
    let thread = std::thread::spawn(move || {
        let _done = done;
        test();
    });
    assert_ne!(ended.recv_timeout(TIME_LIMIT), Err(mpsc::RecvTimeoutError::Timeout), "the test hangs");
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

pub fn piped(arguments: &str, bytes: impl AsRef<[u8]>) -> Ran {
    let (folder, bytes) = (Folder::new(), bytes.as_ref());
    let mut child = folder.start(arguments);
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // The check may end before the input does.
        scope.spawn(move || stdin.write_all(bytes));
        Ran::of(child)
    })
}

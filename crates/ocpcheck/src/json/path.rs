use super::text;
use crate::limits::{SHOWN_KEY, SHOWN_PATH};
use std::fmt::Write;

/// Ends a step in a path's identity. No text has this byte, or the other marks.
const END_OF_STEP: u8 = 0xFF;
const INDEX: u8 = 0xFE;
const WHOLE: u8 = 0xFD;

/// The way from a record to a value inside it. It lives on the stack and becomes text only for a finding.
#[derive(Clone, Copy)]
pub(crate) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a [u8]),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub fn key(&'a self, key: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Path::Key(self, key.as_ref())
    }

    pub fn index(&'a self, index: usize) -> Self {
        Path::Index(self, index)
    }

    /// The steps as `['nodes'][3]`, with no leading `$`.
    pub fn steps(&self) -> String {
        let mut steps = String::new();
        self.write(&mut steps, &|step, out| match step {
            Path::Key(_, key) => write_quoted(key, out),
            Path::Index(_, index) => write!(out, "[{index}]").expect("a string takes any text"),
            Path::Root => {}
        });
        steps
    }

    /// Appends the steps as a pattern has them: `nodes[*].ext['dagr.x']`.
    #[inline]
    pub fn write_pattern(&self, out: &mut String) {
        let is_name = |key: &[u8]| {
            key.len() <= SHOWN_KEY
                && key.first().is_some_and(|first| !first.is_ascii_digit())
                && key.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        self.write(out, &|step, out| match step {
            Path::Key(_, key) if is_name(key) => {
                out.push_str(if out.is_empty() { "" } else { "." });
                out.push_str(str::from_utf8(key).unwrap_or_default());
            }
            Path::Key(_, key) => write_quoted(key, out),
            _ => out.push_str("[*]"),
        });
    }

    /// Appends bytes that are equal only for equal patterns. That is much quicker than writing the pattern.
    pub fn write_identity(&self, out: &mut Vec<u8>) {
        let (mut step, start) = (self, out.len());
        while let Path::Key(parent, _) | Path::Index(parent, _) = step {
            match step {
                Path::Key(_, key) if out.len() - start + key.len() > SHOWN_PATH => {
                    let mut pattern = String::new();
                    self.write_pattern(&mut pattern);
                    return drop(out.splice(start.., [WHOLE].into_iter().chain(pattern.bytes())));
                }
                Path::Key(_, key) => out.extend_from_slice(key),
                _ => out.push(INDEX),
            }
            out.push(END_OF_STEP);
            step = parent;
        }
    }

    /// Appends each step with `write_step`. Returns false once the text has been cut.
    fn write(&self, out: &mut String, write_step: &impl Fn(&Self, &mut String)) -> bool {
        let (Path::Key(parent, _) | Path::Index(parent, _)) = self else { return true };
        if !parent.write(out, write_step) {
            return false;
        }
        let has_room = out.len() <= SHOWN_PATH;
        if has_room {
            write_step(self, out)
        } else {
            out.push('…')
        }
        has_room
    }
}

fn write_quoted(key: &[u8], out: &mut String) {
    write!(out, "[{}]", text::Quoted { text: key, limit: SHOWN_KEY }).expect("a string takes any text");
}

//! Puts the bytes of each checked document on the side that its verdict chooses, as they are or as one line.

use crate::content::hint::{BYTE_ORDER_MARK, without_mark};
use crate::content::{PassedLines, head_of};
use crate::input::Name;
use crate::staging::{Access, Destination, Mode, Sink};
use crate::wording::refusal;
use crate::{Input, Kind, Row};
use ocpcheck::private::WaitingBytes;
use ocpcheck::rewrite::AnyText;
use ocpcheck::{Code, Options, Reason, Status, Validator};
use std::io::{self, BufRead, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How a side writes a document that is a whole input. A line of JSON Lines is always copied as a line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// Byte for byte, since it is the only input.
    AsItIs,
    /// Byte for byte, into a target whose name allows no second document.
    OneDocument,
    /// As one line among others.
    Lines,
}

/// What a gate has to know before its first document.
#[derive(Default)]
pub struct Writing<'d> {
    /// Whether the inputs are several, or a folder, and so give JSON Lines.
    pub has_several_inputs: bool,
    /// Whether files are appended to, and not replaced.
    pub is_appending: bool,
    /// How open a new file may be.
    pub(crate) access: Option<Access>,
    /// Is told, in a sentence each, of a file that is set aside because its end is torn, or is left as it was.
    pub notify: Option<&'d dyn Fn(&str)>,
    /// Is locked while any document has been read whole and is not written out, and never while a pipe stalls. So a
    /// program may end once it has cancelled the run and taken the lock.
    pub underway: Option<&'d Mutex<()>>,
}

/// The form that a target's name asks for, if it asks for one.
fn form_by_name(target: &Path) -> Option<Form> {
    match Name::of(target) {
        Name { kind: Kind::Lines, .. } => Some(Form::Lines),
        Name { kind: Kind::Document, is_ocp: true, .. } => Some(Form::OneDocument),
        _ => None,
    }
}

impl Writing<'_> {
    /// Refuses a journal that would not be one in these targets.
    pub(crate) fn admit_journal<'t>(
        &self,
        journal: &Path,
        mut targets: impl Iterator<Item = &'t Path>,
    ) -> io::Result<()> {
        let cause = match targets.find(|target| form_by_name(target).is_some()) {
            _ if self.has_several_inputs => "cannot be one of several documents; filter it alone".into(),
            Some(target) => format!("cannot go into {}; name that *.ocp.journal", target.display()),
            None => return Ok(()),
        };
        Err(refusal(format!("{} is a journal, which {cause}, or assemble it first", journal.display())))
    }
}

/// The bytes of a checked document.
pub(crate) enum Original<'a> {
    InMemory(&'a [u8]),
    Copied(&'a mut WaitingBytes),
    /// The oldest of those that the gate [holds](Gate::hold).
    Held,
}

/// The destination of the documents that pass, or that of the rejects.
struct Side<'d> {
    sink: Sink<'d>,
    path: Option<&'d Path>,
    form: Form,
    has_document: bool,
}

impl<'d> Side<'d> {
    /// `content` names a stream in errors.
    fn open(to: Destination<'d>, content: &str, writing: &Writing<'_>, options: &Options) -> io::Result<Self> {
        let path = to.path();
        let by_input = if writing.has_several_inputs { Form::Lines } else { Form::AsItIs };
        let form = path.and_then(form_by_name).unwrap_or(by_input);
        if let Some(path) = path.filter(|path| form == Form::OneDocument && writing.is_appending && path.is_file())
            && !matches!(Input::file(path).open(options).read(&mut [0]), Ok(0))
        {
            return Err(takes_one_document(path, "is not empty"));
        }
        let mode = match form {
            _ if !writing.is_appending => Mode::Replace,
            // Another gate may write first.
            Form::OneDocument => Mode::Fill,
            _ => Mode::Append,
        };
        let name = to.name().or_else(|| Some(content.into()));
        let sink = Sink::open(to, name, mode, writing.access.as_ref(), options)?;
        Ok(Self { sink, path, form, has_document: false })
    }

    fn put(&mut self, row: &Row<'_>, bytes: &mut dyn BufRead, options: &Options) -> io::Result<()> {
        if std::mem::replace(&mut self.has_document, true)
            && let Some(path) = self.path.filter(|_| self.form == Form::OneDocument)
        {
            return Err(takes_one_document(path, &format!("{} would be its second", row.document.name())));
        }
        let (sink, is_line) = (&mut self.sink, row.document.start.is_some());
        match self.form {
            Form::Lines if !is_line && row.report.status() == Status::Stopped => {
                // The check ended before the document did, so only another one tells whether the rest is well-formed.
                let (mut copy, mut to_the_end) = (crate::waiting_bytes("the document", options), options.clone());
                each_piece(bytes, |piece| copy.write_all(piece))?;
                (to_the_end.fail_fast, to_the_end.max_findings) = (false, Some(0));
                let has_e001 = Validator::new(to_the_end).validate(&mut copy).counts().any(|it| it.0 == Code::E001);
                io::Seek::rewind(&mut copy)?;
                write_as_line(&mut copy, has_e001, sink)?;
            }
            Form::Lines if !is_line => write_as_line(bytes, row.e001() > 0, sink)?,
            _ => each_piece(bytes, |piece| sink.write_all(piece))?,
        }
        if is_line || self.form == Form::Lines {
            sink.write_all(b"\n")?;
        }
        sink.end_document()?;
        // No later document may go on before this reject is safe.
        if !row.passes() && sink.is_live() { sink.write_out() } else { Ok(()) }
    }
}

fn takes_one_document(target: &Path, cause: &str) -> io::Error {
    refusal(format!("{} is named as one document, and {cause}; for several, name it *.ocp.jsonl", target.display()))
}

pub(crate) struct Gate<'d> {
    passed: Side<'d>,
    rejects: Option<Side<'d>>,
    writing: Writing<'d>,
    options: Options,
    /// The documents whose rows wait for flows, in order. Each follows its length plus one, and 0 stands for none.
    held: WaitingBytes,
    underway: Option<MutexGuard<'d, ()>>,
    has_had_input: bool,
    /// Whether any document had a byte, on either side or on none.
    has_had_bytes: bool,
    /// Whether some of the inputs' bytes could not be read, or could not wait for their verdict.
    pub has_missed_bytes: bool,
    /// Counts the lines that have passed from a pipe before their member's checksum.
    pub passed_lines: Arc<PassedLines>,
}

impl<'d> Gate<'d> {
    pub fn open(
        passed: Destination<'d>,
        rejects: Option<Destination<'d>>,
        writing: Writing<'d>,
        options: &Options,
    ) -> io::Result<Self> {
        let mut gate = Self {
            passed: Side::open(passed, "the documents that pass", &writing, options)?,
            rejects: rejects.map(|rejects| Side::open(rejects, "the rejects", &writing, options)).transpose()?,
            writing,
            options: options.clone(),
            held: crate::waiting_bytes("the documents that wait for flows", options),
            underway: None,
            has_had_input: false,
            has_had_bytes: false,
            has_missed_bytes: false,
            passed_lines: Arc::default(),
        };
        gate.each_sink(|_| Ok(()))?;
        Ok(gate)
    }

    fn sides(&self) -> impl Iterator<Item = &Side<'d>> {
        self.rejects.iter().chain([&self.passed])
    }

    /// Lets the sink of the rejects act, and then the other, and passes on what they have to say.
    fn each_sink(&mut self, act: impl Fn(&mut Sink<'d>) -> io::Result<()>) -> io::Result<()> {
        self.rejects.iter_mut().chain([&mut self.passed]).try_for_each(|Side { sink, .. }| {
            let acted = act(sink);
            sink.take_notes().iter().for_each(|note| self.writing.notify.iter().for_each(|notify| notify(note)));
            acted
        })
    }

    /// The bytes that the sinks take, the copy of a document that is streamed, and the held ones, which are not read
    /// back during a check.
    pub fn memory(&self) -> u64 {
        self.sides().map(|side| side.sink.memory()).sum::<u64>() + WaitingBytes::MEMORY * 3 / 2
    }

    /// Whether the bytes of a document that is not ok are wanted.
    pub fn keeps_rejects(&self) -> bool {
        self.rejects.is_some()
    }

    /// Refuses an input that the targets have no place for. A folder may have changed since their form was chosen.
    pub fn admit(&mut self, input: &Input) -> io::Result<()> {
        if std::mem::replace(&mut self.has_had_input, true) && !self.writing.has_several_inputs {
            return Err(refusal("the filter was prepared for one input, and has more"));
        }
        match input.kind() {
            Kind::Journal => self.writing.admit_journal(input.path(), self.sides().filter_map(|side| side.path)),
            _ => Ok(()),
        }
    }

    /// Whether an input is a pipe of documents that may never end, so that none of them can wait for its end.
    pub fn is_endless(&self, input: &Input) -> bool {
        self.writing.is_appending && input.kind() == Kind::Lines && input.size().is_none()
    }

    /// Says whether any document has been read whole and is not written out yet.
    pub fn set_underway(&mut self, is_underway: bool) {
        if is_underway != self.underway.is_some() {
            let lock = self.writing.underway.filter(|_| is_underway);
            self.underway = lock.map(|lock| lock.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    /// Whether the next reject is written out at once, so that the documents before it should be written out first.
    pub fn writes_rejects_at_once(&self) -> bool {
        self.rejects.as_ref().is_some_and(|side| side.sink.is_live())
    }

    /// Keeps a document until its row has waited, when it is [`put`](Self::put) as [`Original::Held`].
    pub fn hold(&mut self, original: Option<Original<'_>>) -> io::Result<()> {
        let held = &mut self.held;
        let mut announce = |length: Option<u64>| held.write_all(&length.map_or(0, |length| length + 1).to_le_bytes());
        match original {
            Some(Original::InMemory(bytes)) => announce(Some(bytes.len() as u64)).and_then(|()| held.write_all(bytes)),
            Some(Original::Copied(copy)) => announce(Some(copy.len())).and_then(|()| copy.copy_to(held)),
            Some(Original::Held) | None => announce(None),
        }
    }

    /// Frees the space of the held documents, once all have been put.
    pub fn forget_held(&mut self) {
        self.held.clear();
    }

    /// Writes a document to its side, if it has one.
    pub fn put(&mut self, row: &Row<'_>, original: Original<'_>) -> io::Result<()> {
        let side = match &mut self.rejects {
            _ if row.passes() => Some(&mut self.passed),
            rejects => rejects.as_mut().filter(|_| row.report.reason() != Some(Reason::Cancelled)),
        };
        let write = |bytes: &mut dyn BufRead, is_empty: bool| {
            self.has_had_bytes |= !is_empty;
            // An empty file is a document. What could not be read is none, and its row names it.
            let side = side.filter(|_| !is_empty || row.report.reason().is_none() && row.document.start.is_none());
            side.map_or(Ok(()), |side| side.put(row, bytes, &self.options))
        };
        match original {
            Original::InMemory(bytes) => write(&mut &*bytes, bytes.is_empty()),
            Original::Copied(copy) => {
                let is_empty = copy.as_slice() == Some(&[]);
                write(copy, is_empty)
            }
            Original::Held => {
                let mut length = [0; 8];
                self.held.read_exact(&mut length)?;
                let Some(length) = u64::from_le_bytes(length).checked_sub(1) else { return Ok(()) };
                let mut bytes = (&mut self.held).take(length);
                write(&mut bytes, length == 0)?;
                each_piece(&mut bytes, |_| Ok(()))
            }
        }
    }

    /// Writes out all documents so far.
    pub fn write_out(&mut self) -> io::Result<()> {
        self.each_sink(Sink::write_out)
    }

    /// Ends both sides, and only then gives the files their names, so that a full disk leaves both as they were.
    ///
    /// A file that exists is replaced only by the whole of some input.
    pub fn commit(mut self) -> io::Result<()> {
        self.each_sink(Sink::finish)?;
        let lack = match self.has_missed_bytes {
            true => Some("not all of the input could be read"),
            false => (!self.has_had_bytes).then_some("the input has no document"),
        };
        let mut replaced = Vec::new();
        for Side { sink, path, .. } in self.rejects.into_iter().chain([self.passed]) {
            match path.filter(|path| !sink.is_live() && path.exists()).zip(lack) {
                Some((path, lack)) => {
                    let note = format!("{} was left as it was, since {lack}", path.display());
                    self.writing.notify.inspect(|notify| notify(&note));
                }
                None => replaced.push(sink),
            }
        }
        Sink::commit_all(replaced)
    }
}

/// Hands on all of `bytes`, without copying them.
fn each_piece(bytes: &mut dyn BufRead, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    while let piece @ [_, ..] = bytes.fill_buf()? {
        let length = piece.len();
        each(piece)?;
        bytes.consume(length);
    }
    Ok(())
}

/// Writes a document without a line break. One that `has_e001` becomes a string, so that it cannot turn valid.
fn write_as_line(bytes: &mut dyn BufRead, has_e001: bool, out: &mut impl Write) -> io::Result<()> {
    if has_e001 { as_string(bytes, out) } else { with_spaces(bytes, out) }
}

/// Writes a well-formed document with a space for each line break. A byte order mark and the file's last line break are
/// no part of the document.
fn with_spaces(bytes: &mut dyn BufRead, out: &mut impl Write) -> io::Result<()> {
    let head = head_of(&mut *bytes, BYTE_ORDER_MARK.len())?;
    // Line breaks wait until it is known whether they are the last.
    let (mut breaks, mut last_two) = (0, [0; 2]);
    let write_spaces = |count: u64, out: &mut dyn Write| (0..count).try_for_each(|_| out.write_all(b" "));
    each_piece(&mut without_mark(&head).chain(bytes), |mut piece| {
        while let &[first, ..] = piece {
            let length = memchr::memchr2(b'\n', b'\r', piece).unwrap_or(piece.len());
            if length == 0 {
                (breaks, last_two) = (breaks + 1, [last_two[1], first]);
            } else {
                write_spaces(breaks, out)?;
                out.write_all(&piece[..length])?;
                (breaks, last_two) = (0, [0; 2]);
            }
            piece = &piece[length.max(1)..];
        }
        Ok(())
    })?;
    write_spaces(breaks - u64::from(last_two[1] == b'\n') - u64::from(last_two == *b"\r\n"), out)
}

/// Writes any bytes as one JSON string.
fn as_string(bytes: &mut dyn BufRead, out: &mut impl Write) -> io::Result<()> {
    let mut text = AnyText::default();
    out.write_all(b"\"")?;
    each_piece(bytes, |piece| text.write(piece, out))?;
    text.finish(out)?;
    out.write_all(b"\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_the_same_wherever_the_pieces_end() {
        let bytes = ["\"é\n😀\\".as_bytes(), b"\xF0\x9F \xFF\xC3"].concat();
        for size in 1..=bytes.len() {
            let mut out = Vec::new();
            as_string(&mut io::BufReader::with_capacity(size, &bytes[..]), &mut out).unwrap();
            assert_eq!(str::from_utf8(&out), Ok(r#""\"é\n😀\\\udcf0\udc9f \udcff\udcc3""#), "{size}");
        }
    }
}

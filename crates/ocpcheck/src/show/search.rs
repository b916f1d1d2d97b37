//! Takes a search through the document's members. A list is split into records, and any other member is streamed.

use super::matcher::{Active, Matcher};
use super::reader::Reader;
use crate::budget::Budget;
use crate::halt::{Halt, Result};
use crate::json::{Extent, Frame, Path, Position, Token};
use crate::pipeline::{MEMORY_PER_BYTE, unexpected};
use crate::rules::{Holder, List};
use strum::VariantArray;

pub(super) struct Search<'r, 'm> {
    pub reader: Reader<'r>,
    pub matcher: Matcher<'m>,
    pub budget: Budget,
}

impl Search<'_, '_> {
    pub fn next(&mut self) -> Result<Frame> {
        self.reader.next(&mut self.matcher.output)
    }

    fn expect(&mut self, expected: Frame) -> Result<()> {
        match self.next()? {
            frame if frame == expected => Ok(()),
            frame => Err(unexpected(frame)),
        }
    }

    pub fn document(&mut self) -> Result<()> {
        let root = self.matcher.root();
        match self.next()? {
            Frame::Root { first: b'{', position } => {
                self.whole(position, &Path::Root, &root, |it| it.members(&root))?
            }
            Frame::Root { .. } => drop(self.streamed(&Path::Root, &root)?),
            frame => return Err(unexpected(frame)),
        }
        // A second document, or an archive's checksum, may show that more should have been searched.
        if self.matcher.has_passed_all() { Ok(()) } else { self.expect(Frame::End) }
    }

    /// Runs `read` over the value that starts at `position`, and writes that value too if a path ends at it.
    fn whole(
        &mut self,
        position: Position,
        path: &Path<'_>,
        active: &Active,
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.matcher.ends_here(active) {
            return read(self);
        }
        self.matcher.output.begin_copy(position.offset);
        let ticket = self.matcher.output.open(path, position)?;
        read(self)?;
        self.matcher.accept(active, &[]);
        self.matcher.output.end_copy(Some(ticket), &self.reader.framer)
    }

    fn members(&mut self, root: &Active) -> Result<()> {
        while !self.matcher.has_passed_all() {
            let first = match self.next()? {
                Frame::Member { first, .. } => first,
                Frame::RootEnd => break,
                frame => return Err(unexpected(frame)),
            };
            let key = self.reader.framer.key().to_vec();
            let (path, active) = (Path::Root.key(&key), self.matcher.member(root, &key));
            if first == b'[' && List::VARIANTS.iter().any(|list| list.name().as_bytes() == key) {
                self.whole(self.reader.framer.position(), &path, &active, |it| it.list(&path, &active))?;
            } else if self.matcher.holder(&active) == Some(Holder::Signal) {
                self.reader.framer.hold();
                match self.next()? {
                    Frame::Value(extent) => self.held(extent, &path, &active)?,
                    frame => return Err(unexpected(frame)),
                }
                self.expect(Frame::MemberEnd)?;
            } else {
                self.streamed(&path, &self.matcher.paths_among(&active))?;
            }
            self.matcher.pass(&active);
        }
        Ok(())
    }

    /// Searches the value that the framer has just held.
    pub fn held(&mut self, Extent { position, length, .. }: Extent, path: &Path<'_>, active: &Active) -> Result<()> {
        let Some(bytes) = self.reader.framer.value() else {
            let what = format!("a value of {length} bytes");
            return Err(Halt::Memory { position: Some(position), what, room: MEMORY_PER_BYTE * length }.into());
        };
        if matches!(bytes[0], b'-' | b'0'..=b'9') {
            self.reader.refuse_cut_number()?;
        }
        self.matcher.search(&bytes[..length], position, path, active)
    }

    /// Searches the next value token by token. Returns false if the end of its array comes instead.
    fn streamed(&mut self, path: &Path<'_>, active: &Active) -> Result<bool> {
        if active.is_empty() {
            return self.reader.skip(0, &mut self.matcher.output);
        }
        // A long string is gone by the time that its token has been read.
        let is_match = self.matcher.ends_here(active);
        if is_match {
            self.matcher.output.begin_copy(self.reader.offset());
        }
        let (token, position) = self.reader.token(&mut self.matcher.output)?;
        let is_value = token != Token::Close;
        let ticket = (is_match && is_value).then(|| self.matcher.output.open(path, position)).transpose()?;
        match token {
            _ if token.opens() && !self.matcher.goes_deeper(active) => {
                self.reader.skip(1, &mut self.matcher.output)?;
            }
            Token::OpenObject => {
                while self.reader.token(&mut self.matcher.output)?.0 == Token::Key {
                    match self.reader.key.take() {
                        Some(key) => self.streamed(&path.key(&key), &self.matcher.member(active, &key))?,
                        None => self.reader.skip(0, &mut self.matcher.output)?,
                    };
                }
            }
            Token::OpenArray => {
                let mut index = 0;
                while self.streamed(&path.index(index), &self.matcher.item(active, index as u64))? {
                    index += 1;
                }
            }
            _ => {}
        }
        if ticket.is_some() {
            self.matcher.accept(active, &[]);
        }
        if is_match {
            self.matcher.output.end_copy(ticket, &self.reader.framer)?;
        }
        Ok(is_value)
    }
}

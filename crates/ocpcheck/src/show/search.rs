//! Takes a search through the document's members. A list is split into records, and any other member is streamed.

use super::ids::Ids;
use super::list::{Progress, Skimmed};
use super::matcher::{Active, Matcher};
use crate::halt::{Halt, Result};
use crate::json::{Extent, Fault, Frame, Interest, Path, Position, Spelling, Token, text};
use crate::reader::{Batches, Damage, Found, MEMORY_PER_BYTE, Reader, Within, unexpected};
use crate::rules::{Holder, List, Member};

pub(super) struct Search<'s, 'r, 'm, 'scope, 'env> {
    pub reader: &'s mut Reader<'r>,
    pub matcher: &'s mut Matcher<'m>,
    pub batches: Batches<'scope, 'env, Ids<'env>>,
    /// The index of the next record in the list that is being read.
    pub index: u64,
}

impl<'r: 'env, 'env> Search<'_, 'r, '_, '_, 'env> {
    /// Searches on past every loss, and puts the damage of the `first` there.
    pub fn run(mut self, first: &mut Option<Damage>) -> Result<()> {
        let allowance = self.reader.feed.framer.allowance;
        while let Err(halt) = self.until_damage() {
            if matches!(*halt, Halt::Write(_) | Halt::Spill { .. } | Halt::Cancelled) {
                return Err(halt);
            }
            // The whole values inside one that is damaged are matches too.
            self.matcher.output.finish(&mut self.reader.feed)?;
            self.reader.feed.framer.allowance = allowance;
            first.get_or_insert(self.reader.recover(halt, |_| Ok(()))?.damage);
        }
        self.matcher.output.flush()
    }

    fn until_damage(&mut self) -> Result<()> {
        let root = self.matcher.root();
        if let Within::List(list) = self.reader.within() {
            let active = self.matcher.member(&root, list.name().as_bytes());
            self.list(list, &active)?;
            self.matcher.pass(&active);
        }
        match self.reader.within() {
            Within::Preamble => match self.next()? {
                Frame::Root { first: b'{', position } => {
                    self.whole(position, &Path::Root, &root, |it| it.members(&root))?
                }
                Frame::Root { .. } => drop(self.streamed(&Path::Root, &root)?),
                frame => return Err(unexpected(frame)),
            },
            Within::Members | Within::List(_) => self.members(&root)?,
            Within::End => {}
        }
        // A second document, or an archive's checksum, may show that more should have been searched.
        if self.matcher.has_passed_all() { Ok(()) } else { self.reader.expect(Frame::End) }
    }

    fn next(&mut self) -> Result<Frame> {
        self.next_with(|_, _| Interest::Nothing)
    }

    /// The next frame. What has been found is flushed before a read, which may wait for long.
    fn next_with(&mut self, mut visit: impl FnMut(Token, Spelling<'_>) -> Interest) -> Result<Frame> {
        loop {
            match self.reader.poll(&mut visit)? {
                Frame::More => self.matcher.output.flush().and_then(|()| self.reader.feed.read())?,
                frame => return Ok(frame),
            }
        }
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
        self.matcher.output.begin_copy(position.offset, &mut self.reader.feed);
        let ticket = self.matcher.output.open(path, position)?;
        read(self)?;
        self.matcher.accept(active, &[]);
        self.matcher.output.end_copy(Some(ticket), &mut self.reader.feed)
    }

    fn members(&mut self, root: &Active) -> Result<()> {
        while !self.matcher.has_passed_all() {
            let first = match self.next()? {
                Frame::Member { first, .. } => first,
                Frame::RootEnd => break,
                frame => return Err(unexpected(frame)),
            };
            let key = self.reader.feed.framer.key().to_vec();
            let (path, active) = (Path::Root.key(&key), self.matcher.member(root, &key));
            if let (Some(Member::List(list)), b'[') = (self.reader.member, first) {
                self.whole(self.reader.feed.framer.position(), &path, &active, |it| {
                    it.index = 0;
                    it.reader.split(list);
                    it.list(list, &active)
                })?;
            } else if self.matcher.holder(&active) == Some(Holder::Signal) {
                self.reader.feed.framer.hold();
                match self.next()? {
                    Frame::Value(extent) => self.held(extent, &path, &active)?,
                    frame => return Err(unexpected(frame)),
                }
                self.reader.expect(Frame::MemberEnd)?;
            } else {
                self.reader.prove(true)?;
                self.streamed(&path, &self.matcher.paths_among(&active))?;
            }
            self.matcher.pass(&active);
            self.matcher.output.flush()?;
        }
        Ok(())
    }

    /// Searches the records of a list. It returns before the list's end if the search has all.
    fn list(&mut self, list: List, active: &Active) -> Result<()> {
        let (path, mut index) = (Path::Root.key(list.name()), self.index);
        let (holder, next_wanted) = (self.matcher.holder(active), self.matcher.next_index(active, index));
        let mut progress = Progress { path: &path, active, holder, index: &mut index, next_wanted };
        let (mut skimmed, allowance) = (Skimmed::default(), self.reader.feed.framer.allowance);
        while !progress.has_all(self.matcher) {
            // The framer need not keep a long record that nobody wants.
            self.reader.feed.framer.allowance = if progress.wants_next() { allowance } else { 0 };
            match self.next()? {
                Frame::Between { is_first } => {
                    let take = |found: Found<'_, Skimmed>, (): &mut ()| {
                        progress.take(found.examined, found.bytes, found.position, self.matcher)?;
                        Ok(!progress.has_all(self.matcher))
                    };
                    self.batches.take(self.reader, is_first, (list, holder), (&mut (), &mut skimmed), take)?;
                }
                Frame::Value(extent) => {
                    let index = *progress.index;
                    if progress.wants_next() {
                        self.held(extent, &path.index(index as usize), &self.matcher.item(active, index))?;
                        progress.next_wanted = self.matcher.next_index(active, index + 1);
                    }
                    *progress.index += 1;
                }
                Frame::MemberEnd => break,
                frame => return Err(unexpected(frame)),
            }
            self.index = *progress.index;
        }
        self.reader.feed.framer.allowance = allowance;
        Ok(())
    }

    /// Searches the value that the framer has just held.
    fn held(&mut self, Extent { position, length, .. }: Extent, path: &Path<'_>, active: &Active) -> Result<()> {
        let Some(bytes) = self.reader.feed.framer.value() else {
            let what = format!("a value of {length} bytes");
            return Err(Halt::Memory { position: Some(position), what, room: MEMORY_PER_BYTE * length }.into());
        };
        self.matcher.search(&bytes[..length], position, path, active)?;
        self.matcher.output.flush()
    }

    /// Searches the next value token by token. Returns false if the end of its array comes instead.
    fn streamed(&mut self, path: &Path<'_>, active: &Active) -> Result<bool> {
        if active.is_empty() {
            return self.skip(0);
        }
        // A long string is gone by the time that its token has been read.
        let is_match = self.matcher.ends_here(active);
        if is_match {
            self.matcher.output.begin_copy(self.reader.feed.framer.offset(), &mut self.reader.feed);
        }
        let (token, position, _) = self.token()?;
        let is_value = token != Token::Close;
        let ticket = (is_match && is_value).then(|| self.matcher.output.open(path, position)).transpose()?;
        match token {
            _ if token.opens() && !self.matcher.goes_deeper(active) => {
                self.skip(1)?;
            }
            Token::OpenObject => {
                while let (Token::Key, _, key) = self.token()? {
                    match key {
                        Some(key) => self.streamed(&path.key(&key), &self.matcher.member(active, &key))?,
                        None => self.skip(0)?,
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
            self.matcher.output.end_copy(ticket, &mut self.reader.feed)?;
        }
        Ok(is_value)
    }

    /// Reads one token of a streamed value. Returns where it starts, and the text of a key that was not too long to keep.
    fn token(&mut self) -> Result<(Token, Position, Option<Vec<u8>>)> {
        let (mut read, mut key, mut may_be_number) = ((Token::Close, 0), None, false);
        self.next_with(|token, Spelling { length, bytes }| {
            read = (token, length as u64);
            match (token, bytes) {
                (Token::Key, Some([_, inside @ .., _])) => key = Some(text::unescape(inside)),
                (Token::Scalar, _) => may_be_number = !matches!(bytes, Some([b't' | b'f' | b'n', ..])),
                _ => {}
            }
            Interest::Pause
        })?;
        let framer = &self.reader.feed.framer;
        // A number may have lost digits if the input ends with it.
        if may_be_number && framer.has_ended() && framer.unread().is_empty() {
            return Err(Halt::Json(Fault::Cut).into());
        }
        let ((token, length), end) = (read, framer.position());
        Ok((token, Position { column: end.column - length, offset: end.offset - length, ..end }, key))
    }

    /// Passes over streamed tokens until `open` more brackets have closed. With none, that is one value, or else the
    /// bracket that ends its array, for which it returns false.
    fn skip(&mut self, open: usize) -> Result<bool> {
        let mut depth = open as isize;
        self.next_with(|token, _| {
            depth += isize::from(token.opens()) - isize::from(token == Token::Close);
            if depth > 0 { Interest::Nothing } else { Interest::Pause }
        })?;
        Ok(depth == 0)
    }
}

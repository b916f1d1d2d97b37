//! Takes a search through the document's members. A list is split into records, and any other member is streamed.

use super::ids::{Skimmed, WantedIds};
use super::matcher::{Active, Matcher};
use crate::halt::{Halt, Result};
use crate::json::{Extent, Fault, Frame, Interest, Path, Position, Spelling, Token, text};
use crate::reader::{Batches, Damage, Found, MEMORY_PER_BYTE, Reader, Within, unexpected};
use crate::rules::{Holder, List, Member};

pub(super) struct Searcher<'s, 'r, 'm, 'scope, 'env> {
    pub reader: &'s mut Reader<'r>,
    pub matcher: &'s mut Matcher<'m>,
    pub batches: Batches<'scope, 'env, WantedIds<'env>>,
    /// The index of the next record in the list that is being read.
    pub index: u64,
}

impl<'r: 'env, 'env> Searcher<'_, 'r, '_, '_, 'env> {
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
                    self.whole(position.offset, &Path::Root, &root, |it| it.members(&root).map(|()| Some(position)))?;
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

    /// Runs `read` over a value that starts at or after `offset`, and writes that value too if a path ends at it. `read`
    /// returns where the value starts, if there is one, and this returns whether there is.
    fn whole(
        &mut self,
        offset: u64,
        path: &Path<'_>,
        active: &Active,
        read: impl FnOnce(&mut Self) -> Result<Option<Position>>,
    ) -> Result<bool> {
        if !self.matcher.ends_here(active) {
            return Ok(read(self)?.is_some());
        }
        self.matcher.output.begin_copy(offset, &mut self.reader.feed);
        let start = read(self)?;
        if let Some(start) = start {
            self.matcher.accept(active, &[]);
            self.matcher.output.wait(path, start, self.reader.feed.framer.offset())?;
        }
        self.matcher.output.end_copy(&mut self.reader.feed).map(|()| start.is_some())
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
                let position = self.reader.feed.framer.position();
                self.whole(position.offset, &path, &active, |it| {
                    it.index = 0;
                    it.reader.split(list);
                    it.list(list, &active).map(|()| Some(position))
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
        let (path, holder) = (Path::Root.key(list.name()), self.matcher.holder(active));
        let (mut skimmed, allowance) = (Skimmed::default(), self.reader.feed.framer.allowance);
        while !self.matcher.has_all_before(self.index, active) {
            let is_wanted = holder.is_some() || self.matcher.next_index(active, self.index) == Some(self.index);
            // The framer need not keep a long record that nobody wants.
            self.reader.feed.framer.allowance = if is_wanted { allowance } else { 0 };
            match self.next()? {
                Frame::Between { is_first } => {
                    let take = |found: Found<'_, Skimmed>, (): &mut ()| {
                        search_batch(self.matcher, &found, self.index, &path, active)?;
                        self.index += found.examined.records.ranges.len() as u64;
                        Ok(!self.matcher.has_all_before(self.index, active))
                    };
                    self.batches.take(self.reader, is_first, (list, holder), (&mut (), &mut skimmed), take)?;
                }
                Frame::Value(extent) => {
                    if is_wanted {
                        self.held(extent, &path.index(self.index as usize), &self.matcher.item(active, self.index))?;
                    }
                    self.index += 1;
                }
                Frame::MemberEnd => break,
                frame => return Err(unexpected(frame)),
            }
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
        // A long string is gone by the time that its token has been read, so the copy starts before it.
        self.whole(self.reader.feed.framer.offset(), path, active, |it| it.tokens(path, active))
    }

    /// Reads the next value, and searches what is in it. Returns where it starts, unless the end of its array comes.
    fn tokens(&mut self, path: &Path<'_>, active: &Active) -> Result<Option<Position>> {
        let (token, position, _) = self.token()?;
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
        Ok((token != Token::Close).then_some(position))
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

/// Searches the wanted records of a batch, of which the first has the index `first` in the list at `path`.
fn search_batch(
    matcher: &mut Matcher<'_>,
    &Found { ref examined, bytes, mut position, .. }: &Found<'_, Skimmed>,
    first: u64,
    path: &Path<'_>,
    active: &Active,
) -> Result<()> {
    let mut holders = examined.holders.iter().map(|&index| first + index as u64).peekable();
    let (mut next, mut at, end) = (first, 0, first + examined.records.ranges.len() as u64);
    while let Some(index) = matcher.next_index(active, next).into_iter().chain(holders.peek().copied()).min()
        && index < end
    {
        holders.next_if_eq(&index);
        let record = examined.records.ranges[(index - first) as usize].clone();
        (position, at, next) = (position.after(&bytes[at..record.start]), record.start, index + 1);
        matcher.search(&bytes[record], position, &path.index(index as usize), &matcher.item(active, index))?;
    }
    matcher.output.flush()
}

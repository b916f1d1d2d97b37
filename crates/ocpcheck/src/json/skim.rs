//! Passes over a whole array or object whose contents nobody wants, several times as fast as token by token.
//! It places no fault: where it gives up, [`Syntax`](super::Syntax) or a tape decides.

use super::token::{self, StringEnd, equal_bytes};

/// A skim gives up at a container that stands inside this many.
pub(super) const DEEPEST: usize = u64::BITS as usize - 1;

/// The next bytes. One check that they are there serves a whole token, so a skim gives up near the end of its input.
type Ahead = [u8; 32];

/// A key with its colon and the white space before them, as it stood in the previous item of an array of objects.
/// Comparing that is quicker than reading the key, and the processor need not wait to learn where it ends.
#[derive(Clone, Copy)]
struct Head {
    bytes: Ahead,
    length: u8,
}

/// How many of an item's first keys a skim remembers.
const HEADS: usize = 16;

impl Head {
    const NEVER: Self = Self { bytes: [0; size_of::<Ahead>()], length: u8::MAX };

    #[inline(always)]
    fn starts(&self, ahead: &Ahead) -> bool {
        let same = |half: usize| equal_bytes(&self.bytes.as_chunks().0[half], &ahead.as_chunks().0[half]);
        (same(0) | same(1) << 16).trailing_ones() >= self.length.into()
    }
}

/// What a skim has passed over.
#[derive(Default)]
pub(crate) struct Skim {
    /// The number of bytes.
    pub length: usize,
    /// The number of values and keys.
    pub(super) tokens: usize,
    pub(super) has_line_break: bool,
}

impl Skim {
    /// Reads the array or object that starts `bytes`. The error is the index at which it gave up, as it does at a key
    /// that may be the `avoided` one.
    #[inline(never)]
    pub fn over(bytes: &[u8], avoided: Option<&[u8]>) -> Result<Self, usize> {
        let (mut skim, mut rest) = (Self::default(), bytes);
        let is_whole = skim.container(&mut rest, avoided).is_some();
        skim.length = bytes.len() - rest.len();
        if is_whole { Ok(skim) } else { Err(skim.length) }
    }

    #[inline(always)]
    fn container(&mut self, rest: &mut &[u8], avoided: Option<&[u8]>) -> Option<()> {
        // After a leading one, a bit for each open container, which is set for an object.
        let mut open = 1u64;
        // Made for the first object in an array. `keys` counts those since the latest one began.
        let (mut heads, mut keys) = (None, 0);
        loop {
            self.tokens += 1;
            let ahead = self.approach(rest)?;
            let mut wants_member = false;
            match ahead[0] {
                b'"' => string(rest).map(drop)?,
                b'{' | b'[' if open >> DEEPEST != 0 => return None,
                bracket @ (b'{' | b'[') => {
                    if bracket == b'{' && open & 1 == 0 {
                        #[expect(clippy::unnecessary_lazy_evaluations, reason = "they are many bytes to write")]
                        heads.get_or_insert_with(|| [Head::NEVER; HEADS]);
                        keys = 0;
                    }
                    (*rest, open) = (&rest[1..], open << 1 | u64::from(bracket == b'{'));
                    wants_member = !matches!(self.approach(rest)?[0], b'}' | b']');
                }
                _ => scalar(rest, ahead)?,
            }
            while !wants_member {
                match (self.approach(rest)?[0], open & 1) {
                    (b',', _) => wants_member = true,
                    (b'}', 1) | (b']', 0) => open >>= 1,
                    _ => return None,
                }
                *rest = &rest[1..];
                if open == 1 {
                    return Some(());
                }
            }
            if open & 1 == 1 {
                let (before, ahead) = (rest.len(), rest.first_chunk()?);
                match heads.as_mut().and_then(|heads| heads.get_mut(keys)) {
                    Some(head) if head.starts(ahead) => *rest = &rest[head.length.into()..],
                    head => {
                        self.key(rest, avoided)?;
                        if let Some(head) = head {
                            *head = Head { bytes: *ahead, length: (before - rest.len()).try_into().unwrap_or(u8::MAX) };
                        }
                    }
                }
                (keys, self.tokens) = (keys + 1, self.tokens + 1);
            }
        }
    }

    /// Reads a key and its colon.
    #[inline(always)]
    fn key(&mut self, rest: &mut &[u8], avoided: Option<&[u8]>) -> Option<()> {
        (self.approach(rest)?[0] == b'"').then_some(())?;
        let (key, has_escapes) = (*rest, string(rest)?);
        if avoided.is_some_and(|avoided| has_escapes || is_spelled(&key[..key.len() - rest.len()], avoided)) {
            return None;
        }
        (self.approach(rest)?[0] == b':').then(|| *rest = &rest[1..])
    }

    /// Skips white space, and returns the bytes after it.
    #[inline(always)]
    fn approach<'b>(&mut self, rest: &mut &'b [u8]) -> Option<&'b Ahead> {
        loop {
            let ahead: &Ahead = rest.first_chunk()?;
            match ahead[0] {
                b'!'.. => return Some(ahead),
                b' ' => {}
                byte if token::is_space(byte) => self.has_line_break |= byte == b'\n',
                _ => return None,
            }
            *rest = &rest[1..];
        }
    }
}

/// Reads the rest of a string. Returns the index after it, and whether it has escapes.
#[inline(never)]
fn string_by_grammar(bytes: &[u8]) -> Option<(usize, bool)> {
    let StringEnd::Closed { end, has_escapes } = token::string(bytes, 0) else { return None };
    Some((end, has_escapes))
}

#[inline(always)]
fn is_spelled(quoted: &[u8], text: &[u8]) -> bool {
    quoted.len() == text.len() + 2 && quoted[1..].starts_with(text)
}

/// Passes over a string, and returns whether it has escapes.
#[inline(always)]
fn string(rest: &mut &[u8]) -> Option<bool> {
    let mut inside = &rest[1..];
    let plain = loop {
        match token::stops_in(inside.first_chunk()?) as u16 {
            0 => inside = &inside[16..],
            stops => break stops.trailing_zeros() as usize,
        }
    };
    if inside[plain] == b'"' {
        *rest = &inside[plain + 1..];
        return Some(false);
    }
    let (end, has_escapes) = string_by_grammar(inside)?;
    *rest = &inside[end..];
    Some(has_escapes)
}

/// Passes over a number or a word. What follows shows whether it really ends there.
#[inline(always)]
fn scalar(rest: &mut &[u8], ahead: &Ahead) -> Option<()> {
    #[inline(never)]
    fn by_grammar(bytes: &[u8]) -> Option<usize> {
        token::bare_scalar(bytes, 0)
    }
    let digits = token::leading_digits(ahead.first_chunk()?);
    *rest = match ahead[0] {
        b'1'..=b'9' if matches!(ahead[digits], b',' | b']' | b'}') => &rest[digits..],
        b'a'.. => &rest[token::literal_length(ahead)?..],
        _ => &rest[by_grammar(rest)?..],
    };
    Some(())
}

#[cfg(test)]
mod tests;

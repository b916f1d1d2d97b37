//! The rules for the top-level `ext` and unknown members. Those may have any size, so they are met token by token.

use super::{Check, violations};
use crate::finding::Code;
use crate::json::{Interest, Path, Spelling, Token, text};
use crate::limits::METADATA;
use crate::schema::{ExtScope, Observer, Versions};
use hashbrown::HashSet;

/// What remembering a key takes besides its text: the allocation, and a slot in a table that is growing.
const BYTES_PER_KEY: usize = 96;

/// An array or an object that is open.
#[derive(Default)]
struct OpenValue {
    within: ExtScope,
    /// In an array, how many items have begun.
    items: Option<usize>,
    /// In an object, the key in hand; and in strict mode those so far.
    key: Vec<u8>,
    keys: HashSet<Box<[u8]>>,
    /// The memory that `key` and `keys` take.
    key_bytes: usize,
    keys_bytes: usize,
}

/// Checks the streamed members of one document, and remembers the keys that those rules need.
pub(crate) struct Streamed {
    /// The open arrays and objects. The document is the first.
    levels: Vec<OpenValue>,
    /// How many more arrays and objects are open, in which no rule can find anything.
    unwatched: usize,
    /// Whether X006 is reported.
    minds_repeats: bool,
    /// What the keys of all levels take, and the most that they have taken.
    bytes: usize,
    peak: usize,
    /// Once the peak is past this, keys are only measured, so that the budget which would hold them can be named.
    allowance: usize,
}

impl Streamed {
    pub fn new(check: &Check<'_>) -> Self {
        let (levels, minds_repeats) = (vec![OpenValue::default()], check.admits(Code::X006.bucket()));
        Self { levels, unwatched: 0, minds_repeats, bytes: 0, peak: 0, allowance: 0 }
    }

    /// Begins a top-level member, whose keys may take `allowance` bytes together with those of the earlier ones.
    /// Returns false if the reading should end.
    pub fn begin(&mut self, key: &[u8], allowance: usize, check: &mut Check<'_>) -> bool {
        (self.peak, self.allowance) = (self.bytes, allowance);
        self.key(key.len(), |out| key.clone_into(out), check);
        !check.has_halted()
    }

    /// What the keys take, if that is more than the allowance. The member has then not been checked.
    pub fn excess(&self) -> Option<usize> {
        Some(self.peak).filter(|&peak| peak > self.allowance)
    }

    /// Checks the next token, and asks for a pause if the reading should end.
    #[inline(always)]
    pub fn visit(&mut self, token: Token, spelling: Spelling<'_>, check: &mut Check<'_>) -> Interest {
        if self.unwatched == 0 {
            return self.watched(token, spelling, check);
        }
        self.unwatched += usize::from(token.opens());
        self.unwatched -= usize::from(token == Token::Close);
        Interest::Nothing
    }

    #[inline(never)]
    fn watched(&mut self, token: Token, spelling: Spelling<'_>, check: &mut Check<'_>) -> Interest {
        let mut interest = Interest::Tokens;
        let inside = spelling.bytes.and_then(|bytes| bytes.get(1..bytes.len() - 1));
        match token {
            Token::Key => self.key(spelling.length, |out| text::unescape_into(inside.unwrap_or_default(), out), check),
            Token::Close => self.bytes -= self.levels.pop().map_or(0, |level| level.key_bytes + level.keys_bytes),
            Token::OpenArray | Token::OpenObject => match self.begin_value() {
                ExtScope::Payload if !check.options.strict => (self.unwatched, interest) = (1, Interest::Nothing),
                within => {
                    let items = (token == Token::OpenArray).then_some(0);
                    self.levels.push(OpenValue { within, items, ..OpenValue::default() });
                    if within == ExtScope::Document && !check.options.strict {
                        interest = Interest::Key(b"ext");
                    }
                }
            },
            Token::Text | Token::Scalar => {
                self.begin_value();
                // An escaped surrogate pair is the longest spelling of one code point.
                let is_long = || {
                    spelling.length > 12 * METADATA + 2 || inside.is_some_and(|it| text::is_long(&text::unescape(it)))
                };
                if token == Token::Text
                    && spelling.length > METADATA
                    && check.options.strict
                    && self.excess().is_none()
                    && is_long()
                {
                    with_path(&self.levels, &Path::Root, &mut |path| check.long_text(Versions::ALL, path));
                }
            }
        }
        if check.has_halted() { Interest::Pause } else { interest }
    }

    fn innermost(&mut self) -> &mut OpenValue {
        self.levels.last_mut().expect("the document stays open")
    }

    /// Notes that a value begins, and returns where it stands.
    fn begin_value(&mut self) -> ExtScope {
        let level = self.innermost();
        level.items = level.items.map(|items| items + 1);
        if level.items.is_some() { level.within.item() } else { level.within.member(&level.key) }
    }

    /// Checks a key. `write` gives the key, which has at most `length` bytes.
    #[inline]
    fn key(&mut self, length: usize, write: impl FnOnce(&mut Vec<u8>), check: &mut Check<'_>) {
        let remembered = if self.minds_repeats { length + BYTES_PER_KEY } else { 0 };
        let level = self.innermost();
        let grown = length.saturating_sub(level.key_bytes);
        (level.key_bytes, level.keys_bytes) = (level.key_bytes + grown, level.keys_bytes + remembered);
        self.bytes += grown + remembered;
        self.peak = self.peak.max(self.bytes);
        if self.excess().is_some() {
            return;
        }
        let level = self.innermost();
        write(&mut level.key);
        let is_repeated = remembered > 0 && !level.keys.insert(level.key.as_slice().into());
        if is_repeated {
            level.keys_bytes -= remembered;
            self.bytes -= remembered;
        }
        let level = &self.levels[self.levels.len() - 1];
        if level.within == ExtScope::Ext && violations::retired(&level.key).is_some() {
            with_path(&self.levels, &Path::Root, &mut |path| check.extension(&level.key, path));
        }
        if is_repeated {
            with_path(&self.levels, &Path::Root, &mut |path| check.repeated_key(&level.key, path));
        }
    }
}

/// Lends the path to the value in hand.
fn with_path(levels: &[OpenValue], path: &Path<'_>, then: &mut dyn FnMut(&Path<'_>)) {
    match levels {
        [] => then(path),
        [OpenValue { items: Some(items), .. }, inner @ ..] => with_path(inner, &path.index(items - 1), then),
        [level, inner @ ..] => with_path(inner, &path.key(&level.key), then),
    }
}

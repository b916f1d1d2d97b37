//! Finds where a run of whole array items ends, without parsing them.
//!
//! A cut is only a proposal. It is proved when the items parse as an array of their own: if they started between two
//! items of the real array, they then end between two.

use super::is_space;

/// Where the last whole item ends, if `items` starts between two items.
pub(crate) fn scan(items: &[u8]) -> Option<usize> {
    follow(items, 0).0
}

/// Like [`scan`], but looks only at the tail, from a `},{"` at least `margin` bytes before the end.
///
/// That pattern may belong to a nested array. The margin gives such an array room to show its closing bracket.
pub(crate) fn guess(items: &[u8], mut margin: usize) -> Option<usize> {
    while margin < items.len() / 2 {
        let head = &items[..items.len() - margin];
        let start = memchr::memrchr_iter(b'{', head).find(|&at| looks_like_an_item(items, at))?;
        match follow(items, start) {
            (cut, false) => return cut.or(memchr::memrchr(b',', &items[..start])),
            (_, true) => margin = 2 * (items.len() - start),
        }
    }
    None
}

fn looks_like_an_item(items: &[u8], brace: usize) -> bool {
    let mut before = items[..brace].iter().rev().filter(|&&byte| !is_space(byte));
    let mut after = items[brace + 1..].iter().filter(|&&byte| !is_space(byte));
    // A letter after the quote shows that it opens a key, and does not close a string that ends in `},{`.
    (before.next(), before.next(), after.next()) == (Some(&b','), Some(&b'}'), Some(&b'"'))
        && after.next().is_some_and(u8::is_ascii_alphabetic)
}

/// The end of the last whole item from `at` on, and whether the array closes there.
fn follow(items: &[u8], mut at: usize) -> (Option<usize>, bool) {
    let (mut depth, mut cut) = (0usize, None);
    while let Some(&byte) = items.get(at) {
        match byte {
            b'"' => at = closing_quote(items, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 0 => return (Some(at), true),
            b'}' | b']' => {
                depth -= 1;
                if depth == 0 {
                    cut = Some(at + 1);
                }
            }
            b',' if depth == 0 => cut = Some(at),
            _ => {}
        }
        at += 1;
    }
    (cut, false)
}

/// The index of the quote that closes the string opened at `opening`, or the length of `bytes` if it stays open.
pub(crate) fn closing_quote(bytes: &[u8], opening: usize) -> usize {
    let mut at = opening + 1;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found;
        if bytes[at] == b'"' {
            return at;
        }
        at += 2;
    }
    bytes.len()
}

/// The length of the value that starts `bytes`, if it is a string, array or object that ends within them.
pub(crate) fn value_length(bytes: &[u8]) -> Option<usize> {
    let last = match bytes.first()? {
        b'"' => closing_quote(bytes, 0),
        b'{' | b'[' => match follow(bytes, 1) {
            (Some(closing), true) => closing,
            _ => return None,
        },
        _ => return None,
    };
    (last < bytes.len()).then_some(last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scan_sees_through_strings_and_nesting() {
        let whole = r#"{"a":"}\",{"},[1,{}],7"#;
        assert_eq!(scan(format!(r#"{whole},{{"b":["#).as_bytes()), Some(whole.len()));
        assert_eq!(scan(format!("{whole}],1,2").as_bytes()), Some(whole.len()));
        assert_eq!(scan(br#"{"a":[{},"#), None);
    }

    #[test]
    fn guess_steps_out_of_a_nested_array() {
        let whole = [r#"{"id":[{"a":1},{"b":2},{"c":3}]}"#; 40].join(",");
        let items = format!(r#"{whole},{{"id""#);
        for margin in 1..100 {
            assert_eq!(guess(items.as_bytes(), margin), Some(whole.len()), "margin {margin}");
        }
    }
}

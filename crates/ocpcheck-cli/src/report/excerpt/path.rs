//! Reads a finding's path back into keys and indices.

use std::str::Chars;

#[derive(PartialEq)]
pub enum Step {
    Key(String),
    Index(u64),
}

/// The steps of `$['nodes'][3]`, up to where a long path is cut or a key holds a lone surrogate.
pub fn steps(path: &str) -> Vec<Step> {
    let mut rest = path.trim_start_matches('$').chars();
    std::iter::from_fn(|| step(&mut rest)).collect()
}

fn step(rest: &mut Chars<'_>) -> Option<Step> {
    rest.next().filter(|&bracket| bracket == '[')?;
    if !rest.as_str().starts_with(['\'', '"']) {
        return rest.take_while(|&digit| digit != ']').collect::<String>().parse().ok().map(Step::Index);
    }
    let (quote, mut key) = (rest.next()?, String::new());
    loop {
        match rest.next()? {
            '\\' => key.push(escaped(rest)?),
            scalar if scalar == quote => return rest.next().map(|_| Step::Key(key)),
            scalar => key.push(scalar),
        }
    }
}

/// The character that Python's `repr` spells with a backslash and what follows it.
fn escaped(rest: &mut Chars<'_>) -> Option<char> {
    let digits = match rest.next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        't' => return Some('\t'),
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        itself => return Some(itself),
    };
    char::from_u32(u32::from_str_radix(&rest.take(digits).collect::<String>(), 16).ok()?)
}

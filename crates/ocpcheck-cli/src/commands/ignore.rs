//! The value of `--ignore`.

use super::explain::code;
use ocpcheck::{Code, Options, Pattern};

/// The codes of one `--ignore`, each with a pattern or whole.
#[derive(Clone)]
pub struct Ignored(Vec<(Code, Option<Pattern>)>);

impl Ignored {
    pub fn parse(text: &str) -> Result<Self, String> {
        items(text).map(item).collect::<Result<_, _>>().map(Self)
    }

    pub fn add_to(&self, options: &mut Options) {
        for (code, pattern) in &self.0 {
            match pattern {
                Some(pattern) => options.ignore_patterns.push((*code, pattern.clone())),
                None => options.ignore.push(*code),
            }
        }
    }
}

/// Splits at the commas outside quoted keys.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut is_escaped) = (None, false);
    text.split(move |scalar| {
        match (quote, scalar) {
            _ if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) if open == scalar => quote = None,
            (None, '\'' | '"') => quote = Some(scalar),
            _ => {}
        }
        quote.is_none() && scalar == ','
    })
}

fn item(text: &str) -> Result<(Code, Option<Pattern>), String> {
    let (name, pattern) = text.split_once(':').unwrap_or((text, "*"));
    let code =
        code(name).map_err(|error| format!("{error}. Give CODE or CODE:PATTERN, such as 'E010:events[*].at'"))?;
    match pattern.trim() {
        _ if code == Code::E001 => Err("E001 cannot be ignored: it means that the document was not checked".into()),
        "*" => Ok((code, None)),
        pattern => Ok((code, Some(pattern.parse::<Pattern>().map_err(|error| error.to_string())?))),
    }
}

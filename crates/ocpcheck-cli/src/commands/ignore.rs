//! The value of `--ignore`.

use ocpcheck::{Options, ParsePatternError};

/// The comma-separated items of one `--ignore`.
#[derive(Clone)]
pub struct Ignored(Vec<ocpcheck::Ignored>);

impl Ignored {
    pub fn parse(text: &str) -> Result<Self, ParsePatternError> {
        items(text).map(str::parse).collect::<Result<_, _>>().map(Self)
    }

    pub fn add_to(&self, options: &mut Options) {
        options.ignore.extend_from_slice(&self.0);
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

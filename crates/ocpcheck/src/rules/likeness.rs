//! Tells an OCP document from other JSON by its first bytes, for a file whose name does not say.

use super::List;
use crate::json::cursor::value_end;
use crate::json::token::skip_space;
use crate::json::{BYTE_ORDER_MARK, Cursor};
use std::borrow::Cow;
use strum::VariantArray;

/// The members that show a run, and those that show a flow. A report of ocpcheck's has `ocp` and `flow` too.
const SIGNS: [&[&str]; 2] = [&["ocp", "nodes"], &["ocp", "flow", "privacy"]];

/// Whether JSON that starts with `head` is meant as a document, valid or not.
///
/// Sorted keys put long lists before `ocp`. So a list that is still open counts too, if its first record has the members
/// that every version requires.
pub fn starts_as_document(head: &[u8]) -> bool {
    let head = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head);
    let (keys, open) = keys(head, skip_space(head, 0));
    if SIGNS.iter().any(|names| names.iter().all(|name| has(&keys, name))) {
        return true;
    }
    let list = List::VARIANTS.iter().find(|list| keys.last().is_some_and(|key| **key == *list.name().as_bytes()));
    let Some((list, open)) = list.zip(open) else { return false };
    let (mut items, (shape, versions)) = (Cursor::at_opening(head, open), list.schema());
    let of_first = if items.next_item() == Some(true) { self::keys(head, items.at).0 } else { Vec::new() };
    let fields = shape.slots().map(|slot| shape.field(slot));
    let mut required = fields.filter(|field| field.required && versions.iter().all(|it| field.versions.contains(it)));
    required.all(|field| has(&of_first, field.name))
}

fn has(keys: &[Cow<'_, [u8]>], name: &str) -> bool {
    keys.iter().any(|key| **key == *name.as_bytes())
}

/// The keys of the object at `start`, as far as they can be read, and where the last value starts if it has no end.
fn keys(bytes: &[u8], start: usize) -> (Vec<Cow<'_, [u8]>>, Option<usize>) {
    let (mut keys, mut open) = (Vec::new(), None);
    Cursor::at_opening(bytes, start).members(|key, at| {
        keys.push(key.text());
        let end = value_end(bytes, at);
        open = end.is_none().then_some(at);
        end
    });
    (keys, open)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_top_level_and_an_open_list_count() {
        let documents = [
            "\u{feff} \r\n{ \"nodes\" : 3, \"\\u006fcp\": null",
            r#"{"ocp":"0.3","x":NaN,"nodes":[{"#,
            r#"{"flow":{},"kind":"flow","ocp":"0.4","privacy":{}}"#,
            r#"{"attempts":[],"edges":[{"from":"a","to":"b"},{"fr"#,
            r#"{"events":[ {"at":1,"type":2,"detail":"so long that it is c"#,
        ];
        documents.iter().for_each(|json| assert!(starts_as_document(json.as_bytes()), "{json}"));
        let others = [
            "",
            r#"{"name":"kiln","nodes":3}"#,
            r#"{"type":"document","ocp":"0.4","kind":"flow","flow":{}}"#,
            r#"{"x":{"ocp":"0.3","nodes":[]}}"#,
            r#"[{"ocp":"0.3","nodes":[]}]"#,
            r#"{"x":"\"ocp\":1,\"nodes\":1"}"#,
            r#"{"edges":[{"from":"a","to":"b"}],"x":["#,
            r#"{"nodes":[{"id":"a"},{"id":"b","kind":"impl"},"#,
            r#"{"nodes":{"id":"a","kind":"impl","#,
            r#"{"nodes":["#,
        ];
        others.iter().for_each(|json| assert!(!starts_as_document(json.as_bytes()), "{json}"));
    }
}

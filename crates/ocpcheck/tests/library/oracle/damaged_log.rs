//! Generates logs whose records hold look-alikes, and damages them in the ways that logs get damaged.

use super::Choices;
use serde_json::{Value, json};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    RecordALine,
    Indented,
    OneLine,
}

/// A record, or a member other than a list.
#[derive(Clone, Debug)]
pub struct Part {
    pub member: &'static str,
    pub is_record: bool,
    /// The bytes of the value.
    pub bytes: Range<usize>,
    /// The bytes from the member's key up to its value, or to its first record.
    pub head: Range<usize>,
}

pub struct Log {
    pub layout: Layout,
    pub text: Vec<u8>,
    pub parts: Vec<Part>,
}

/// One place of damage: some bytes of the log give way to others.
#[derive(Clone, Debug)]
pub struct Place {
    pub bytes: Range<usize>,
    pub with: Vec<u8>,
    /// Whether an archive tells of a gap after the new bytes.
    pub is_gap: bool,
    /// Whether it leaves an inner array open.
    pub is_in_array: bool,
}

fn record(list: &str, name: &str, index: usize) -> Value {
    let id = |kind: &str| format!("{name}{kind}{index}");
    match list {
        "groups" => json!({"id": id("g"), "title": "a [{ \"group\" }]"}),
        "nodes" => json!({"id": id("n"), "kind": "impl", "group": "g0"}),
        "edges" => json!({"from": id("n"), "to": format!("n{}", index + 1), "kind": "dep", "tier": "reported"}),
        "attempts" => json!({"id": id("a"), "node": "n0", "status": "working", "model": {"id": "copy"}}),
        _ => {
            json!({"at": format!("2026-03-01T09:{:02}:{:02}Z", index / 60, index % 60), "type": "note", "node": "n1", "detail": id("e")})
        }
    }
}

/// An `ext` with copies of the list's records, or of whole lists.
fn look_alikes(list: &str, kind: usize) -> Option<Value> {
    let copies = |list| Value::from_iter((0..3).map(|index| record(list, "copy", index)));
    let value = match kind {
        0 => record(list, "copy", 0),
        1 => copies(list),
        2 => json!({"events": copies("events"), "edges": copies("edges"), "run": {"id": "copy"}, "n": 1}),
        3 => json!(copies(list).to_string()),
        _ => return None,
    };
    Some(json!({"dev.example.copies": value}))
}

impl Log {
    /// A log whose only errors are planted: a `title` that is no string, and an event that names no node.
    pub fn new(choices: &mut Choices<'_>) -> Self {
        let (layout, is_sorted) =
            (choices.pick(&[Layout::RecordALine, Layout::Indented, Layout::OneLine]), choices.one_in(2));
        let (count, step, is_spaced) =
            (choices.pick(&[4, 4, 12, 12, 12, 30, 30, 30, 30, 30, 80, 300]), 1 + choices.below(7), choices.one_in(2));
        let mut members = vec![
            ("ocp", json!("0.3")),
            ("producer", json!({"name": "test", "capabilities": {}})),
            ("privacy", json!({"profile": "full"})),
            ("run", json!({"id": "r1", "ext": look_alikes("nodes", choices.below(2)), "title": "a run"})),
        ];
        members.extend(choices.one_in(2).then(|| ("ext", json!({"dev.example.note": {"items": [1, 2]}}))));
        for (list, count) in
            [("groups", 3), ("nodes", count + 1), ("edges", count), ("attempts", count / 2), ("events", 2 * count)]
        {
            let records = (0..count).map(|index| {
                let mut record = record(list, "", index);
                if let Some(ext) = look_alikes(list, index * step % 9) {
                    record["ext"] = ext;
                }
                match (list, index % 11) {
                    ("nodes", 2) => record["title"] = json!(7),
                    ("events", 3) => record["node"] = json!("nobody"),
                    _ => {}
                }
                record
            });
            members.push((list, records.collect()));
        }
        if is_sorted {
            members.sort_by_key(|&(name, _)| name);
            members.iter_mut().for_each(|(_, value)| value.sort_all_objects());
        }

        let line = |depth: usize| match layout {
            Layout::RecordALine => "\n".into(),
            Layout::Indented => format!("\n{}", "  ".repeat(depth)),
            Layout::OneLine => if is_spaced { " " } else { "" }.to_owned(),
        };
        let spell = |value: &Value, depth| match layout {
            Layout::Indented => format!("{value:#}").replace('\n', &line(depth)),
            _ => value.to_string(),
        };
        let (mut text, mut parts) = (String::from("{"), Vec::new());
        for (number, &(member, ref value)) in members.iter().enumerate() {
            text += &format!("{}{}", if number > 0 { "," } else { "" }, line(1));
            let start = text.len();
            text += &format!(
                "\"{member}\":{}{}",
                if is_spaced { " " } else { "" },
                if value.is_array() { "[" } else { "" }
            );
            let (head, is_record) = (start..text.len(), value.is_array());
            for (index, item) in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().enumerate()
            {
                if is_record {
                    text += &format!("{}{}", if index > 0 { "," } else { "" }, line(2));
                }
                let start = text.len();
                text += &spell(item, 1 + usize::from(is_record));
                parts.push(Part { member, is_record, bytes: start..text.len(), head: head.clone() });
            }
            if is_record {
                text += &format!("{}]", line(1));
            }
        }
        text += &format!("{}}}\n", line(0));
        Self { layout, text: text.into(), parts }
    }

    /// Some places of damage, in order. No two touch the same record or neighbours.
    pub fn places(&self, choices: &mut Choices<'_>) -> Vec<Place> {
        let mut places: Vec<Place> = Vec::new();
        for _ in 0..=choices.below(5) {
            let number = wide(choices, self.parts.len());
            let members = Vec::from_iter(
                (0..self.parts.len()).filter(|&it| self.parts[it].bytes.start < self.parts[it].head.end + 8),
            );
            let number = if choices.one_in(5) { members[number % members.len()] } else { number };
            let place = self.place(number, choices);
            let around = |place: &Place| {
                let first = self.parts.partition_point(|part| part.bytes.end < place.bytes.start);
                first..self.parts.partition_point(|part| part.bytes.start <= place.bytes.end).max(first) + 1
            };
            let (new, mut others) = (around(&place), places.iter().map(around));
            // A document whose first name is damaged is a mere banner to one that starts anew.
            let restarts = |place: &Place| place.with.len() > self.text.len();
            let is_at_first = |place: &Place| place.bytes.start < self.parts[0].head.end && !place.bytes.is_empty();
            let all = || places.iter().chain([&place]);
            if !(all().any(restarts) && all().any(is_at_first))
                && others.all(|other| other.end < new.start || new.end < other.start)
            {
                places.push(place);
            }
        }
        places.sort_by_key(|place| place.bytes.start);
        places
    }

    fn place(&self, number: usize, choices: &mut Choices<'_>) -> Place {
        let Part { bytes: Range { start, end }, is_record, ref head, member } = self.parts[number];
        let next =
            self.parts.get(number + 1).filter(|next| is_record && next.member == member).map(|next| next.bytes.start);
        let inside = start + 1 + wide(choices, end - start - 1);
        // Tears at a bracket, a comma or a colon are the hard ones.
        let joint = (inside..end)
            .find(|&at| b"[{,:}".contains(&self.text[at - 1]))
            .filter(|_| choices.one_in(2))
            .unwrap_or(inside);
        let is_object = self.text[start] == b'{';
        let strays: [&[u8]; 6] = [
            b"INFO started { [3/7]\n",
            b"12:00:01 \x1b[32mok\x1b[0m it's \"done\n",
            b"{\"level\":\"info\",\"msg\":\"tick\"}\n",
            b"{'loss': 0.5, 'steps': [1, 2]}\n",
            b"DEBUG sending {\"at\":\"2026-03-01T09:00:00Z\",\"type\":\"note\",\"detail\":\"copy\"}\n",
            b"\0\0\0\0\0\0\0\0",
        ];
        let (stray, new_line): (_, &[u8]) = (choices.pick(&strays), if choices.one_in(2) { b"\n" } else { b"" });
        let rest = self.text.len();
        let (bytes, with): (_, Vec<u8>) = match (choices.below(16), next) {
            (0 | 1, _) if is_object => {
                let flaws: [&[u8]; 5] =
                    [br#""x":NaN,"#, br#""x":"\q","#, b"\"x\":\"\xFF\",", br#""x":[1,],"#, b"/* c */"];
                (start + 1..start + 1, choices.pick(&flaws).into())
            }
            (2..=4, Some(next)) => (joint..next, new_line.into()),
            // A torn last member is closed by the document's own brace, which no reader can tell.
            (5 | 6, _) if is_record || number + 1 < self.parts.len() => (joint..end, Vec::new()),
            (7, _) => (inside..(inside + 1 + choices.below(200)).min(rest), vec![0; 1 + choices.below(200)]),
            (8, Some(next)) => (next..next, stray.into()),
            (9, _) => (end..end, [new_line, stray].concat()),
            (10, Some(_)) => (end..end + 1, choices.pick(&["", ",,"]).into()),
            (10, None) => (end..end, ",".into()),
            (11, _) => (joint..joint, stray.into()),
            (12, _) if choices.one_in(2) => (0..0, stray.into()),
            (12, _) => choices.pick(&[(head.start + 2..head.start + 3, vec![0]), (head.end - 1..head.end, Vec::new())]),
            (13, _) => (joint..rest, vec![0; choices.pick(&[0, 0, 50])]),
            (14, _) => {
                let other = String::from_utf8_lossy(&self.text)
                    .replace("\"n1\"", "\"copy\"")
                    .replace("\"id\":", "\"copy\":1,\"id\":");
                (joint..rest, [new_line, other.as_bytes()].concat())
            }
            (_, next) => return self.with_bytes(joint..next.unwrap_or(end), Vec::new(), start, true),
        };
        self.with_bytes(bytes, with, start, false)
    }

    fn with_bytes(&self, bytes: Range<usize>, with: Vec<u8>, start: usize, is_gap: bool) -> Place {
        let before = self.text.get(start..bytes.start).unwrap_or_default();
        let count = |bracket| before.iter().filter(|&&byte| byte == bracket).count();
        Place { is_in_array: count(b'[') > count(b']'), bytes, with, is_gap }
    }

    /// The damaged text, and the offsets of its gaps.
    pub fn damaged(&self, places: &[Place]) -> (Vec<u8>, Vec<usize>) {
        let (mut text, mut gaps, mut at) = (Vec::new(), Vec::new(), 0);
        for place in places {
            text.extend(self.text[at..place.bytes.start].iter().chain(&place.with));
            gaps.extend(place.is_gap.then_some(text.len()));
            at = place.bytes.end;
        }
        text.extend(&self.text[at..]);
        (text, gaps)
    }
}

/// A number below a bound that may pass 256.
fn wide(choices: &mut Choices<'_>, bound: usize) -> usize {
    (choices.below(256) << 8 | choices.below(256)) % bound.max(1)
}

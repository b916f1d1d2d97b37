//! What is said about a rule: by `explain`, in docs/rules.md, and in its fixtures.

use crate::finding::{Bucket, Code, Condition};
use crate::schema::Version;

/// The text of one rule. It stands beside the rule's check.
pub(super) struct Rule {
    pub since: Version,
    pub summary: &'static str,
    pub mend: &'static str,
    /// An example: top-level members, to which [`DEFAULTS`] are added; or whole lines, if the first is no member.
    /// `«wrong|right»` marks where the failing and the fixed example differ. Empty if the code cannot occur.
    pub example: &'static [&'static str],
}

/// The members after `ocp` that an example has unless it gives its own. A flow document has only the first two.
const DEFAULTS: [&str; 4] = [
    r#""producer": {"name": "example", "capabilities": {}}"#,
    r#""privacy": {"profile": "metadata_only"}"#,
    r#""run": {"id": "r1"}"#,
    r#""nodes": [{"id": "build", "kind": "impl"}, {"id": "check", "kind": "test"}]"#,
];

/// An attempt at each of the default nodes.
pub(super) const ATTEMPTS: &str = r#""attempts": [
    {"id": "build.1", "node": "build", "status": "working"},
    {"id": "check.1", "node": "check", "status": "working"}
  ]"#;

/// Makes an example a flow document.
pub(super) const FLOW_KIND: &str = r#""kind": "flow""#;

/// The `flow` of an example, given one more member, or its `inputs` and its `objective`.
macro_rules! flow {
    ($more:literal) => {
        flow!(r#""inputs": {"ref": "tasks.jsonl"}, "objective": {"kind": "cost_per_accepted"}"#, $more)
    };
    ($inputs:literal, $objective:literal) => {
        concat!(
            r#""flow": {
    "id": "f1", "version": 1, "configuration": {"workflow": {"ref": "solo"}, "settings": {"implement": {}}},
    "acceptance_rule": {"name": "done", "definition": "the tests pass"},
    "#,
            $inputs,
            ",\n    ",
            $objective,
            "\n  }"
        )
    };
}
pub(super) use flow;

impl Rule {
    fn example(&self, fixed: bool) -> Option<String> {
        let text = if self.example.first()?.starts_with('"') {
            let ocp = format!(r#""ocp": "{}""#, self.since.max(Version::V0_3));
            let mut members = vec![&*ocp];
            members.extend(&DEFAULTS[..if self.example.contains(&FLOW_KIND) { 2 } else { DEFAULTS.len() }]);
            for &given in self.example {
                match members.iter_mut().find(|default| default.split(':').next() == given.split(':').next()) {
                    Some(default) => *default = given,
                    None => members.push(given),
                }
            }
            format!("{{\n  {}\n}}\n", members.join(",\n  "))
        } else {
            self.example.join("\n") + "\n"
        };
        let choose = |(index, part): (usize, &str)| match part.split_once('|').filter(|_| index % 2 == 1) {
            Some((wrong, right)) => (if fixed { right } else { wrong }).to_owned(),
            None => part.to_owned(),
        };
        Some(text.split(['«', '»']).enumerate().map(choose).collect())
    }
}

impl Code {
    /// The first version to which the rule applies.
    pub fn since(self) -> Version {
        self.rule().since
    }

    /// The rule in a sentence or two. Names stand in backticks.
    pub fn summary(self) -> &'static str {
        self.rule().summary
    }

    /// How to mend a breach.
    pub fn mend(self) -> &'static str {
        self.rule().mend
    }

    /// A document that breaks the rule, or one on each line for a rule across documents.
    /// `None` if ocpcheck never reports the code.
    pub fn failing_example(self) -> Option<String> {
        self.rule().example(false)
    }

    /// The [`failing_example`](Self::failing_example), mended.
    pub fn fixed_example(self) -> Option<String> {
        self.rule().example(true)
    }

    /// The bucket for findings that hold wherever the rule applies.
    pub(crate) fn bucket(self) -> Bucket {
        self.when(Condition::ALWAYS)
    }

    /// The bucket for findings that also depend on what `ocp`, `producer` or `privacy` say.
    pub(crate) fn when(self, condition: Condition) -> Bucket {
        Bucket { code: self, condition: condition & Condition::since(self.since()) }
    }
}

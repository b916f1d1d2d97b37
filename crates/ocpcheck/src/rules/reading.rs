//! Reading the document: its lines if it is a journal, its version, its kind, and its members other than the lists.

use super::identity::Identity;
use super::pedantic::{self, RunFacts};
use super::remembered::Remembered;
use super::rule::Rule;
use super::{Capabilities, Check, Element, FlowFacts, Member, Membership, RunOfFlow, cost, flow, producer, run};
use crate::finding::{Breach, Code, Collector, Condition, Constraint, DocumentKind, Producer};
use crate::halt::Result;
use crate::index::Index;
use crate::json::canonical::Output;
use crate::json::{Json, Kind, Path, Position, Value};
use crate::schema::Version::{V0_1, V0_3, V0_4};
use crate::schema::document::{DOCUMENT, PRIVACY};
use crate::schema::{Fields, Taped, Type, Version, Versions, Visibility, Walker, shown};
use serde::{Deserialize, Serialize};

pub(super) static E001: Rule = Rule {
    since: V0_1,
    summary: "The input can be read, and is one well-formed JSON value in UTF-8.",
    mend: "Go to the line and column of the finding; the message names the cause. If the input ends early, the \
           producer was cut off or is still writing.",
    example: &[r#""nodes": [{"id": "build", "kind": "impl"}«,|»]"#],
};

pub(super) static E002: Rule = Rule {
    since: V0_1,
    summary: "The document is a JSON object.",
    mend: "Write one object for each run. Several runs go in several files, or one on each line of a `.jsonl` file.",
    example: &[
        "«[|»{",
        r#"  "ocp": "0.1", "producer": {"name": "example"}, "privacy": {"profile": "full"},"#,
        r#"  "run": {"id": "r1"}, "nodes": []"#,
        "}«]|»",
    ],
};

pub(super) static E003: Rule = Rule {
    since: V0_1,
    summary: "`ocp` is one of the strings `0.1`, `0.2`, `0.3` and `0.4`. Otherwise the schema is skipped, but the other rules still run.",
    mend: "Write the version as a string, with two numbers and no more.",
    example: &[r#""ocp": «0.3|"0.3"»"#],
};

// X013 to X015 are the errors in the lines of a journal, by which its assembled document loses data without showing it.
// `journal/` finds them as it reads the lines.

const HEADER_LINE: &str =
    r#"{"ocp": "0.3", "producer": {"name": "example", "capabilities": {}}, "privacy": {"profile": "metadata_only"}}"#;
const RUN_LINE: &str = r#"{"run": {"id": "r1"}, "nodes": [{"id": "build", "kind": "impl"}]}"#;

pub(super) static X013: Rule = Rule {
    since: V0_1,
    summary: "Each line of a journal has one of OCP's top-level members, or is `{}`. A `kind` counts only if it is \
              `run` or `flow`. What a stray line holds is not checked, and the next such line may replace it.",
    mend: "Put the record in its list, and check how the list's name is spelled. Put data of your own in `ext`.",
    example: &[HEADER_LINE, RUN_LINE, r#"{"«node|nodes»": [{"id": "check", "kind": "test"}]}"#],
};

pub(super) static X014: Rule = Rule {
    since: V0_1,
    summary: "`run.id` does not change within a journal. If it does, the records of two runs are merged under the last id.",
    mend: "Give each run a journal of its own. To resume a run, write its old id.",
    example: &[HEADER_LINE, RUN_LINE, r#"{"run": {"id": "«r2|r1»"}, "nodes": [{"id": "check", "kind": "test"}]}"#],
};

pub(super) static X015: Rule = Rule {
    since: V0_1,
    summary: "In a journal, a terminal attempt does not become `queued` or `working`, and a `failed` one stays `failed`. \
              Otherwise a retry has reused its id, and its outcome and cost vanish from the document.",
    mend: "Give each retry a new id.",
    example: &[
        HEADER_LINE,
        RUN_LINE,
        r#"{"attempts": [{"id": "build.1", "node": "build", "status": "failed", "outcome": {"result": "failed"}}]}"#,
        r#"{"attempts": [{"id": "build.«1|2»", "node": "build", "status": "done", "outcome": {"result": "done"}}]}"#,
    ],
};

/// Ends the message of an E003, lest a short report pass for a document with few faults.
const SCHEMA_SKIPPED: &str = "without a known version, the schema was not checked";

/// What a document leaves for the rules across documents.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Comparable {
    pub membership: Option<Membership>,
    pub run: Option<Box<RunOfFlow>>,
    pub flow: Option<Box<FlowFacts>>,
    /// Whether the members so far are a flow's. It outlasts a failed check, since that flow's runs cannot be compared.
    pub looks_like_flow: bool,
}

impl Comparable {
    /// What a document leaves whose check has failed.
    pub fn without_facts(&self) -> Self {
        Self { looks_like_flow: self.looks_like_flow, ..Self::default() }
    }

    /// Where the findings across documents will stand.
    pub fn positions(&mut self) -> impl Iterator<Item = &mut Position> {
        let membership = self.membership.iter_mut().map(|membership| &mut membership.position);
        membership.chain(self.run.iter_mut().map(|run| &mut run.position))
    }
}

/// What the top-level members have said so far.
#[derive(Default)]
pub(crate) struct Declared {
    /// The value of `ocp` as JSON, unless it is hidden.
    pub ocp: Option<String>,
    pub version: Option<Version>,
    pub capabilities: Capabilities,
    pub comparable: Comparable,
    pub identity: Identity,
    /// Whether the root value is an object, so that there is a document to have an identity.
    pub is_object: bool,
    /// Whether `kind` says so. It may come after the members that the next two fields speak of.
    is_flow: bool,
    flow_has_configuration: bool,
    /// The members of a run that have come and have not been reported as forbidden.
    run_members: Vec<(&'static str, Position)>,
    /// What the pedantic rules keep of `run`.
    run: Option<Box<RunFacts>>,
}

impl Declared {
    /// Checks a member that is held whole. Returns what it settles about the document.
    pub fn read(&mut self, member: Member, value: Value<'_>, position: Position, check: &mut Check<'_>) -> Condition {
        let (path, field) = (Path::Root.key(member.name()), member.field());
        let versions = check.versions & field.versions;
        check.only_if(Condition::ruled_by(field.versions), |check| {
            Walker::new(check, Type::Object(&DOCUMENT), versions).check(&field.of, value, &path);
        });
        match member {
            Member::Ocp => self.read_version(value, &path, check),
            Member::Kind => {
                (self.is_flow, self.comparable.looks_like_flow) = (value.is("flow"), value.is("flow"));
                Condition::of_kind(match value.text() {
                    Some(b"run") => DocumentKind::Run,
                    Some(b"flow") => DocumentKind::Flow,
                    _ => DocumentKind::Unknown,
                })
            }
            Member::Flow => {
                self.identity.note_flow(value);
                self.flow_has_configuration = value.get("configuration").is_some();
                let facts = check.only_if(Condition::FLOW_DOCUMENT, |check| flow::check(value, &path, check));
                self.comparable.flow = facts.flatten().map(Box::new);
                Condition::ALWAYS
            }
            Member::Producer | Member::Privacy | Member::Run => {
                let shape = member.header_shape().expect("these are the header");
                self.read_header(member, value, &Taped::of(shape, value), position, None, check)
            }
            Member::Ext | Member::List(_) => unreachable!("these may have any size, and are never held"),
        }
    }

    /// Runs the rules of a member of the header, whose schema has been checked. Returns what it settles.
    pub(super) fn read_header<'t, F: Fields<'t>>(
        &mut self,
        member: Member,
        value: F::Value,
        fields: &F,
        position: Position,
        remembered: Option<&mut Remembered>,
        check: &mut Check<'_>,
    ) -> Condition {
        let path = &Path::Root.key(member.name());
        match member {
            Member::Producer if value.is_object() => {
                self.identity.note_producer(fields);
                producer::check(fields, position, &mut self.capabilities, path, remembered, check)
            }
            Member::Producer => {
                self.identity.forget_producer();
                Condition::produced_by(Producer::Other)
            }
            Member::Privacy => match fields.get(const { PRIVACY.slot("profile") }) {
                Some(profile) if profile.is("metadata_only") => Condition::METADATA_ONLY,
                _ => !Condition::METADATA_ONLY,
            },
            _ => {
                self.identity.note_run(fields);
                if !(check.versions & Versions::since(V0_3)).is_empty() {
                    run::note_elements(fields, &mut self.capabilities);
                    self.comparable.membership = Membership::of(fields, position, check.options.strict);
                }
                check.only_if(!Condition::FLOW_DOCUMENT, |check| {
                    check.only_if(Condition::since(V0_3), |check| run::check(fields, path, remembered, check));
                    let of_flow = check.only_if(Condition::since(V0_4), |_| RunOfFlow::of(fields, position));
                    self.comparable.run = of_flow.flatten().map(Box::new);
                    let is_pedantic = check.options.pedantic;
                    self.run =
                        is_pedantic.then(|| Box::new(value.on_tape(|run| pedantic::run(run, position, path, check))));
                });
                cost::simulation(fields, check)
            }
        }
    }

    /// Notes that a member begins at `position`. Call [`settle`](Self::settle) next.
    pub fn begin(&mut self, member: Member, position: Position) {
        match member {
            Member::Flow => self.comparable.looks_like_flow = true,
            Member::Run | Member::List(_) => {
                self.comparable.looks_like_flow = false;
                // A journal may have a member many times.
                self.run_members.retain(|&(earlier, _)| earlier != member.name());
                self.run_members.push((member.name(), position));
            }
            _ => {}
        }
    }

    /// Reports what two members bring about together, whichever came first.
    pub fn settle(&mut self, findings: &mut Collector<'_>) {
        if self.is_flow {
            self.settle_as_flow(findings);
        }
        self.capabilities.report(findings);
    }

    /// Notes the elements of a flow document, and reports the members that it may not have.
    fn settle_as_flow(&mut self, findings: &mut Collector<'_>) {
        self.capabilities.note(Element::Flow);
        if self.flow_has_configuration {
            self.capabilities.note(Element::Configuration);
        }
        let bucket = Code::E010.when(Condition::declared(Versions::since(V0_4)) & Condition::FLOW_DOCUMENT);
        for (name, position) in self.run_members.drain(..) {
            let breach = Breach { bucket, constraint: Constraint::Keyword("not"), path: &Path::Root.key(name) };
            let message = format_args!("expected no '{name}' in a document whose kind is 'flow'");
            findings.add(position.into(), breach, message);
        }
    }

    /// Drops what the document's version and kind rule out. One that is cut off may not have settled those yet.
    pub fn confirm(&mut self, findings: &Collector<'_>) {
        let [is_from_0_4, is_flow] =
            [Condition::since(V0_4), Condition::FLOW_DOCUMENT].map(|it| findings.is_certain(it));
        self.identity.confirm(is_from_0_4, is_flow);
        self.comparable.membership.take_if(|_| !findings.is_certain(Condition::since(V0_3)));
        self.comparable.run.take_if(|_| !is_from_0_4 || is_flow);
        self.comparable.flow.take_if(|_| !is_flow);
    }

    /// Tells the index what `run` says of ids, once the reading has ended.
    pub fn commit_run(&mut self, index: &mut Index<'_>) -> Result<()> {
        self.run.take().map_or(Ok(()), |run| run.commit(index))
    }

    fn read_version(&mut self, value: Value<'_>, path: &Path<'_>, check: &mut Check<'_>) -> Condition {
        let text = value.text().unwrap_or_default();
        self.version = Version::named(text);
        self.ocp = self.version.map(|version| ["\"", version.as_str(), "\""].concat()).or_else(|| as_json(value));
        let (found, expected) = (shown("ocp", value), check.options.expect_ocp);
        if self.version.is_none() {
            let lacks_quotes = value.number().and_then(|_| Version::named(found.to_string().as_bytes()));
            let fault = match (expected, lacks_quotes) {
                (_, Some(meant)) if expected.is_none_or(|it| it == meant) => {
                    format!("the version needs quotes: write \"{meant}\"")
                }
                (Some(expected), _) => format!("expected the string '{expected}', found {found}"),
                (None, _) => {
                    let known = Version::ALL.map(|version| format!("'{version}'")).join(", ");
                    format!("expected one of the strings {known}; found {found}")
                }
            };
            check.report(Code::E003, path, format_args!("{fault} ({SCHEMA_SKIPPED})"));
        } else if let Some(expected) = expected.filter(|&expected| self.version != Some(expected)) {
            check.report(Code::E003, path, format_args!("expected version '{expected}', found {found}"));
        }
        match self.version {
            Some(version) => Condition::declared(Versions::only(version)),
            None => Condition::unknown(Version::ruling(text)),
        }
    }

    /// Reports a member that the whole document lacks. Returns what that settles.
    pub fn miss(member: Member, check: &mut Check<'_>) -> Condition {
        let name = member.name();
        if member == Member::Ocp {
            let message = format_args!("the version, 'ocp', is missing ({SCHEMA_SKIPPED})");
            check.report(Code::E003, &Path::Root.key(name), message);
        } else if member.field().required {
            let bucket = Code::E010.when(Condition::declared(member.field().versions) & required_in(name));
            let breach = Breach { bucket, constraint: Constraint::Required(name), path: &Path::Root };
            check.report_breach(breach, format_args!("the required member '{name}' is missing"));
        }
        match member {
            Member::Ocp => Condition::unknown(V0_1),
            Member::Kind => Condition::of_kind(DocumentKind::Run),
            Member::Run => Condition::simulated(false),
            Member::Producer => Condition::produced_by(Producer::Other),
            Member::Privacy => !Condition::METADATA_ONLY,
            _ => Condition::ALWAYS,
        }
    }

    pub fn report_not_an_object(first: u8, check: &mut Check<'_>) {
        let found = if first == b'[' { "an array" } else { "a single value" };
        check.report(Code::E002, &Path::Root, format_args!("expected the document to be an object, found {found}"));
    }
}

fn json_text(text: &[u8]) -> String {
    let mut json = Vec::new();
    json.text(text);
    String::from_utf8_lossy(&json).into()
}

/// The value of `ocp` as JSON that any parser takes, if it may be shown. A long or infinite number becomes a string.
fn as_json(value: Value<'_>) -> Option<String> {
    match value.kind() {
        Kind::Text(text) => Visibility::at("ocp").shows_text(text).then(|| json_text(text)),
        Kind::Bool(_) | Kind::Number(_) => {
            let scalar = shown("ocp", value).to_string();
            Some(if scalar.ends_with('…') || scalar.ends_with("Infinity") {
                json_text(scalar.as_bytes())
            } else {
                scalar
            })
        }
        _ => None,
    }
}

/// The cases in which a member that the schema marks as required really is.
fn required_in(member: &str) -> Condition {
    match member {
        "run" | "nodes" => Condition::of_kind(DocumentKind::Run),
        "flow" => Condition::FLOW_DOCUMENT,
        _ => Condition::ALWAYS,
    }
}

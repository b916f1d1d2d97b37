//! Compares each run with the flows that it names (E218, W219, W220, X016).
//!
//! Flows may share an id and a version, and each rule is satisfied by any one of them. So the flows of one name are
//! kept as one set of facts, in a table that may be on disk.

use super::amend::describe;
use super::table::SpillingTable;
use crate::halt::Result;
use crate::json::Path;
use crate::rules::{FlowFacts, FlowName, JudgedScore, Range, RunOfFlow};
use crate::schema::Visibility;
use crate::spill::{Pack, Unpacker};
use crate::{Code, Finding, Options, Reason, Report, Status};
use std::fmt;

const CODES: [Code; 4] = [Code::E218, Code::W219, Code::W220, Code::X016];

/// What a key of the table says of the flows of one name.
#[derive(Clone, Copy)]
enum Fact {
    /// A flow has this name.
    Exists,
    /// A flow of this name has this digest.
    Digest,
    /// A flow of this name lists no input ids, and so admits any task.
    AnyInput,
    /// A flow of this name has this input id.
    Input,
    /// A flow of this name has this judge.
    Judge,
    /// The value is one of a judge's ranges. The key numbers them from 0.
    Range,
    /// The value counts the runs that were compared while a later flow could change their findings.
    OpenRuns,
}

/// The keys of the facts about one name.
struct FactKeys(Vec<u8>);

impl FactKeys {
    fn of(name: &FlowName) -> Self {
        let mut prefix = Vec::new();
        prefix.pack_bytes(&name.id);
        prefix.pack_bytes(&name.version);
        Self(prefix)
    }

    fn key(&self, fact: Fact, text: &[u8]) -> Vec<u8> {
        [&self.0[..], &[fact as u8], text].concat()
    }

    fn range(&self, judge: &[u8], number: usize) -> Vec<u8> {
        self.key(Fact::Range, &[&number.to_le_bytes(), judge].concat())
    }
}

/// Compares runs with the flow documents that they name (E218, W219, W220, X016).
///
/// A run is compared with the flows that have been added by then. So add every flow first, or keep back each report
/// for which [`could_change`](Self::could_change) is true.
///
/// ```
/// use ocpcheck::{Code, Flows, Validator};
///
/// let head = r#""ocp": "0.4", "producer": {"name": "me", "capabilities": {}}, "privacy": {"profile": "full"}"#;
/// let flow = format!(r#"{{{head}, "kind": "flow", "flow": {{"id": "f", "version": 1, "configuration": {{}},
///     "inputs": {{"ref": "tasks.jsonl", "ids": ["t1"]}}, "objective": {{"kind": "cost_per_accepted"}},
///     "acceptance_rule": {{"name": "done", "definition": "the tests pass"}}}}}}"#);
/// let run = format!(r#"{{{head}, "nodes": [],
///     "run": {{"id": "r", "flow": {{"id": "f", "version": 1}}, "task": {{"id": "t2"}}, "configuration": {{}}}}}}"#);
/// let validator = Validator::default();
/// let mut flows = Flows::new(validator.options());
/// flows.add(&mut validator.validate(flow.as_bytes()));
/// let mut report = validator.validate(run.as_bytes());
/// flows.compare(&mut report);
/// assert_eq!(report.counts().collect::<Vec<_>>(), [(Code::E218, 1)]);
/// ```
pub struct Flows {
    facts: SpillingTable,
    /// Why a fact could not be kept. From then on, no run can be compared.
    failure: Option<String>,
    /// Why a flow that was given could not be checked. Its name is unknown, so it may be any flow that is missing.
    lost_flow: Option<Reason>,
    has_flows: bool,
    /// Whether the options report any of [`CODES`].
    is_wanted: bool,
}

impl Flows {
    /// Starts with no flow.
    pub fn new(options: &Options) -> Self {
        let facts = SpillingTable::new(options.allowed().0 / 4, options.temp_dir.clone());
        let is_wanted = CODES.into_iter().any(|code| options.reports(code));
        Self { facts, failure: None, lost_flow: None, has_flows: false, is_wanted }
    }

    /// Takes in the report's document if it is a flow, with or without errors. If runs that it concerns have been
    /// compared already, [`Report::uncompared_runs`] then says how many. After a flow that is damaged or unchecked,
    /// each run whose flow is missing becomes unchecked.
    ///
    /// Flows that outgrow their part of [`Options::max_memory`] spill to [`Options::temp_dir`]. If that folder is
    /// missing or full, each run that names a flow becomes unchecked from then on.
    pub fn add(&mut self, report: &mut Report) {
        if report.declared.comparable.looks_like_flow {
            self.note_if_lost(report);
        }
        let Some(flow) = report.declared.comparable.flow.take().filter(|_| self.is_wanted) else { return };
        self.has_flows = true;
        match self.keep(&flow) {
            Ok(runs) => report.uncompared_runs = runs,
            Err(halt) => drop(report.refuse(self.failure.insert(describe(&halt)))),
        }
    }

    /// Takes the report's document for a flow, and notes if its check ended without the facts that runs need.
    #[doc(hidden)]
    pub fn note_if_lost(&mut self, report: &Report) {
        let is_unread = report.status() == Status::Stopped || report.counts().any(|(code, _)| code == Code::E001);
        if is_unread && !report.has_flow() {
            self.lost_flow.get_or_insert(report.reason().unwrap_or(Reason::Unreadable));
        }
    }

    /// Whether the report is that of a run whose findings a flow that has not been added could change.
    #[doc(hidden)]
    pub fn could_change(&self, report: &Report) -> bool {
        let run = report.declared.comparable.run.as_deref().filter(|_| self.is_wanted);
        run.is_some_and(|run| self.judge(run, &mut |_, _, _| {}).unwrap_or(true))
    }

    /// Adds to the report of a run what comparing it finds, and returns the findings added, for a live report.
    pub fn compare(&mut self, report: &mut Report) -> Vec<Finding> {
        let Some(run) = report.declared.comparable.run.take().filter(|_| self.is_wanted) else { return Vec::new() };
        if let Some(failure) = &self.failure {
            return report.refuse(failure);
        }
        if let Some(reason) = self.lost_flow
            && matches!(self.facts.get(&FactKeys::of(&run.flow).key(Fact::Exists, b"")), Ok(None))
        {
            let message =
                format!("cannot be compared with {}, since a flow that was given could not be checked", run.flow);
            return report.leave_unchecked(reason, None, &message);
        }
        report.amend(|findings| {
            let mut add = |code: Code, path: &Path<'_>, message: fmt::Arguments<'_>| {
                findings.add(run.position.into(), code.bucket().at(path), message);
            };
            if self.judge(&run, &mut add)? { self.note_open_run(&run.flow) } else { Ok(()) }
        })
    }

    /// The bytes that the flows take, which the caller leases from the budget.
    #[doc(hidden)]
    pub fn memory(&self) -> u64 {
        self.facts.memory() as u64
    }

    /// Keeps a flow's facts. Returns how many earlier runs it concerns, which is none if it says nothing new.
    fn keep(&mut self, flow: &FlowFacts) -> Result<u64> {
        let keys = FactKeys::of(&flow.name);
        // The digest covers the inputs and the judges, but it is too short to vouch for them.
        let mut is_new = self.facts.set(&keys.key(Fact::Exists, b""), b"")?;
        is_new |= self.facts.set(&keys.key(Fact::Digest, flow.digest.as_bytes()), b"")?;
        is_new |= flow.inputs.is_none() && self.facts.set(&keys.key(Fact::AnyInput, b""), b"")?;
        let mut inputs = Unpacker(flow.inputs.as_deref().unwrap_or_default());
        while !inputs.is_empty() {
            is_new |= self.facts.set(&keys.key(Fact::Input, inputs.bytes()), b"")?;
        }
        for (judge, range) in &flow.judges {
            is_new |= self.facts.set(&keys.key(Fact::Judge, judge), b"")?;
            let Some(Range(ends)) = range else { continue };
            let known = self.ranges(&keys, judge)?;
            if known.iter().all(|Range(known)| known != ends) {
                is_new |= self.facts.set(&keys.range(judge, known.len()), ends.map(f64::to_le_bytes).as_flattened())?;
            }
        }
        let runs = if is_new { self.open_runs(&keys)? } else { 0 };
        if runs > 0 {
            self.facts.set(&keys.key(Fact::OpenRuns, b""), &0_u64.to_le_bytes())?;
        }
        Ok(runs)
    }

    fn open_runs(&self, keys: &FactKeys) -> Result<u64> {
        let count = self.facts.get(&keys.key(Fact::OpenRuns, b""))?;
        Ok(count.and_then(|count| count.try_into().ok()).map_or(0, u64::from_le_bytes))
    }

    fn note_open_run(&mut self, name: &FlowName) -> Result<()> {
        let keys = FactKeys::of(name);
        self.facts.set(&keys.key(Fact::OpenRuns, b""), &(self.open_runs(&keys)? + 1).to_le_bytes()).map(drop)
    }

    fn ranges(&self, keys: &FactKeys, judge: &[u8]) -> Result<Vec<Range>> {
        let mut ranges = Vec::new();
        while let Some(ends) = self.facts.get(&keys.range(judge, ranges.len()))? {
            ranges.push(Range([0, 1].map(|end| f64::from_le_bytes(ends.as_chunks().0[end]))));
        }
        Ok(ranges)
    }

    /// Reports how a run departs from its flows. Returns whether one more flow could change that.
    fn judge(&self, run: &RunOfFlow, report: &mut dyn FnMut(Code, &Path<'_>, fmt::Arguments<'_>)) -> Result<bool> {
        let (keys, flow, path) = (FactKeys::of(&run.flow), &run.flow, Path::Root.key("run"));
        let holds = |fact, text: Option<&[u8]>| {
            text.map_or(Ok(false), |text| self.facts.get(&keys.key(fact, text)).map(|it| it.is_some()))
        };
        if !holds(Fact::Exists, Some(b""))? {
            if self.has_flows {
                report(Code::X016, &path.key("flow"), format_args!("{flow} is not among the flows that were given"));
            }
            return Ok(true);
        }
        let mut is_open = false;
        let shown = |place: Visibility, value: &Option<Box<[u8]>>| {
            value.as_deref().map_or("missing".into(), |it| place.show_brief(it))
        };
        if run.digest.is_some() && !holds(Fact::Digest, run.digest.as_deref())? {
            let found = shown(Visibility::at("run.flow.digest"), &run.digest);
            let message = format_args!("expected the computed digest of {flow}; found {found}");
            report(Code::E218, &path.key("flow").key("digest"), message);
            is_open = true;
        }
        if !holds(Fact::Input, run.task.as_deref())? && !holds(Fact::AnyInput, Some(b""))? {
            let task = shown(Visibility::at("run.task.id"), &run.task);
            let message = format_args!("expected one of the inputs of {flow}, but the task's id is {task}");
            report(Code::E218, &path.key("task").key("id"), message);
            is_open = true;
        }
        let signals = path.key("signals");
        for JudgedScore { signal, judge, value } in &run.scores {
            let path = signals.index(*signal);
            if !holds(Fact::Judge, judge.as_deref())? {
                // Only in a judged score is this a reference, and it may as well be a path or a URL.
                let judge = shown(Visibility::WORD, judge);
                let message = format_args!("expected a judge of {flow}, but the source's 'ref' is {judge}");
                report(Code::W219, &path.key("source"), message);
                is_open = true;
            } else if let Some((judge, (score, value))) = judge.as_deref().zip(value.as_ref()) {
                let ranges = self.ranges(&keys, judge)?;
                let is_inside = ranges.iter().any(|range| range.holds(*score));
                // The lowest range, so that the message does not depend on the order of the flows.
                let shown =
                    ranges.iter().min_by(|left, right| left.0.partial_cmp(&right.0).expect("the ends are numbers"));
                if let Some(range) = shown.filter(|_| !is_inside) {
                    let message =
                        format_args!("expected a score {range}, the range of its judge in {flow}; found {value}");
                    report(Code::W220, &path.key("value"), message);
                }
                is_open |= !is_inside;
            }
        }
        Ok(is_open)
    }
}

impl fmt::Debug for Flows {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Flows").field("memory", &self.memory()).finish_non_exhaustive()
    }
}

//! What is known of a document so far.

use super::batch::{Record, Shared, Tools, disagreement};
use crate::finding::{Blamed, Code, Collector, Condition, Place};
use crate::halt::{Flaw, Halt, Result};
use crate::index::{Index, Resolved};
use crate::json::{Frame, Parser, Path, Position, Raw};
use crate::options::Options;
use crate::reader::{Damage, Items, Reader};
use crate::report::{Ending, Lost, Pending, Report, Stats};
use crate::rules::{
    Check, Clock, Declared, Early, Element, Facts, List, Lists, Member, MemberSet, RuleOptions, Streamed,
};
use crate::schema::Version;
use strum::VariantArray;

/// What a record turns out to mean once the records before it are known.
pub(super) enum Late {
    /// The record is an event that is earlier than the one before it.
    Early(Early),
    /// The record is the first to have an element that the producer's capabilities deny.
    Contains(Element),
    /// An earlier record has the same id.
    Duplicate,
}

/// The start of the root value.
#[derive(Clone, Copy)]
pub(crate) struct Root {
    pub first: u8,
    pub position: Position,
}

pub(crate) struct Document<'d> {
    pub rules: &'d RuleOptions,
    pub findings: Collector<'d>,
    pub root: Option<Root>,
    /// OCP's members that have been read to their end, and the lists that have begun.
    pub members: MemberSet,
    pub declared: Box<Declared>,
    pub lists: Lists,
    /// The index of the next record in the list that is being read.
    pub next_index: u64,
    pub clock: Clock,
    pub records: u64,
    /// How many of the records the scanner has accepted.
    pub scanned: u64,
    /// Whether the document may still get records and members after its end, so that it is checked as partial.
    pub may_grow: bool,
    /// Whether a reference dangles for certain although its list may grow.
    has_all_ids: bool,
    /// Why members could not be read as OCP's. Each halt matters only if the version turns out to have its member.
    conditional_halts: Vec<(Condition, Box<Halt>)>,
    /// The first damage, and how much all of it has cost.
    pub damage: Option<Box<Damage>>,
    lost: Lost,
    /// The lists that stay open after their closing bracket, since they may have lost records or may get more.
    open_lists: Vec<List>,
    /// Whether a member may have been lost.
    may_lack_members: bool,
}

impl<'d> Document<'d> {
    pub fn new(rules: &'d RuleOptions, findings: Collector<'d>) -> Self {
        Self {
            rules,
            findings,
            root: None,
            members: MemberSet::NONE,
            declared: Box::default(),
            lists: Lists::default(),
            next_index: 0,
            clock: Clock::default(),
            records: 0,
            scanned: 0,
            may_grow: false,
            has_all_ids: false,
            conditional_halts: Vec::new(),
            damage: None,
            lost: Lost::default(),
            open_lists: Vec::new(),
            may_lack_members: false,
        }
    }

    /// Says that the document may still grow. If it `has_all_ids`, no later record defines an id that an earlier one names.
    pub fn leave_open(&mut self, has_all_ids: bool) {
        (self.open_lists, self.may_grow, self.has_all_ids) = (List::VARIANTS.into(), true, has_all_ids);
    }

    /// Runs rules whose findings stand at `position`, outside the lists' records.
    pub fn check<T>(&mut self, position: Position, rules: impl FnOnce(&mut Check<'_>, &mut Declared) -> T) -> T {
        let filter = self.findings.filter();
        rules(&mut Check::new(&mut self.findings.at(position.into()), filter, self.rules), &mut self.declared)
    }

    /// Checks a member on a tape, and returns what it settles. Its key is at `position`, and its `value` at `offset`.
    pub fn check_held(
        &mut self,
        member: Member,
        position: Position,
        value: &[u8],
        offset: u64,
        parser: &mut Parser,
    ) -> Result<Condition> {
        let fact = parser.parse(value, |value| {
            self.check(position, |check, declared| declared.read(member, value, position, check))
        });
        fact.ok_or_else(|| disagreement(offset))
    }

    /// Checks the member that the `reader` has just begun, token by token. Its findings hold in the cases of `scope`.
    /// Returns the frame that ended the reading, if any, and the size of its keys if they pass the `allowance`.
    pub fn check_streamed(
        &mut self,
        reader: &mut Reader<'_>,
        scope: Condition,
        position: Position,
        streamed: &mut Option<Streamed>,
        allowance: usize,
    ) -> (Option<Result<Frame>>, Option<usize>) {
        let usual = std::mem::replace(&mut reader.feed.framer.allowance, allowance);
        let checked = self.check(position, |check, _| {
            let streamed = streamed.get_or_insert_with(|| Streamed::new(check));
            check.confine(scope);
            let goes_on = streamed.begin(reader.feed.framer.key(), allowance, check);
            let read = goes_on.then(|| reader.next_with(|token, spelling| streamed.visit(token, spelling, check)));
            (read, streamed.excess())
        });
        reader.feed.framer.allowance = usual;
        checked
    }

    /// Checks the one record of these `items` by itself, and leaves its `facts` out of the index.
    pub fn check_record(
        &mut self,
        items: &Items<'_>,
        list: List,
        place: Place<'_>,
        tools: &mut Tools,
        shared: &Shared<'_>,
        facts: &mut Facts,
    ) -> Result<()> {
        facts.reset(shared.ids);
        let (record, filter) = (Record { items, list, start: 0, index: 0 }, self.findings.filter());
        record.check_into(&mut self.findings.at(place), filter, tools, shared, facts)?;
        for (_, late) in self.late_facts(facts) {
            self.report_late(&late, list, Raw::object(&items.bytes[..items.length]), place);
        }
        Ok(())
    }

    /// Compares the next records, of which these are the `facts`, with those before them. Ids are left to the index.
    pub(super) fn late_facts(&mut self, facts: &Facts) -> Vec<(u32, Late)> {
        let mut late = Vec::from_iter(self.clock.advance(facts).map(|early| (early.record, Late::Early(early))));
        for &(record, element) in &facts.elements.firsts {
            match self.declared.capabilities.denies(element) {
                true => late.push((record, Late::Contains(element))),
                false => self.declared.capabilities.note(element),
            }
        }
        late
    }

    /// Reports what has turned out about the `record` at `place`.
    pub(super) fn report_late(&mut self, late: &Late, list: List, record: Raw<'_>, place: Place<'_>) {
        match *late {
            Late::Early(early) => early.report(record, place, &mut self.findings),
            Late::Contains(element) => {
                self.declared.capabilities.note(element);
                self.declared.capabilities.report(&mut self.findings);
            }
            Late::Duplicate => list.report_duplicate(place, &mut self.findings),
        }
    }

    /// Takes in what a top-level member settles.
    pub fn learn(&mut self, fact: Condition) {
        self.findings.learn(fact);
        self.declared.settle(&mut self.findings);
    }

    /// Fails if the reading should end.
    pub fn proceed(&mut self) -> Result<()> {
        self.findings.proceed()?;
        let certain = self.conditional_halts.iter().position(|&(cases, _)| self.findings.is_certain(cases));
        certain.map_or(Ok(()), |index| Err(self.conditional_halts.remove(index).1))
    }

    /// Has the reading end once these `cases` are certain, unless an earlier halt waits for them.
    pub fn halt_if(&mut self, cases: Condition, halt: Box<Halt>) {
        if self.conditional_halts.iter().all(|&(earlier, _)| earlier != cases) {
            self.conditional_halts.push((cases, halt));
        }
    }

    /// Takes the reader past the damage that a `halt` stands for, with an E001. Fails with any other halt.
    pub fn recover(&mut self, reader: &mut Reader<'_>, halt: Box<Halt>, fails_fast: bool) -> Result<()> {
        let stretch = reader.recover(halt, |damage| {
            self.note_damage(damage.position, &damage.message);
            self.damage.get_or_insert_with(|| damage.clone().into());
            if fails_fast { Err(Halt::Stopped.into()) } else { self.findings.proceed() }
        })?;
        self.note_loss(stretch.bytes.end - stretch.bytes.start, stretch.spoils);
        self.may_lack_members |= stretch.hides_members;
        Ok(())
    }

    pub fn note_damage(&mut self, position: Position, message: impl std::fmt::Display) {
        self.findings.add(position.into(), Code::E001.bucket().at(&Path::Root), message);
        self.lost.stretches += 1;
    }

    /// Notes that so many bytes are lost, with which a list may have lost records.
    pub fn note_loss(&mut self, length: u64, spoils: Option<List>) {
        self.lost.bytes += length;
        if let Some(list) = spoils {
            self.open_lists.extend((!self.open_lists.contains(&list)).then_some(list));
            // The event before the next one may be lost.
            self.clock = Clock::default();
        }
    }

    /// Whether nothing could be added to the members so far that the document must have.
    pub fn has_required_members(&self) -> bool {
        let has = |member| self.members.has(member);
        [Member::Ocp, Member::Producer, Member::Privacy].into_iter().all(has)
            && (has(Member::Flow) || has(Member::Run) && has(Member::List(List::Nodes)))
    }

    /// Notes that one of OCP's members begins at `position`.
    pub fn begin_member(&mut self, member: Member, position: Position) {
        self.declared.begin(member, position);
        self.declared.settle(&mut self.findings);
    }

    pub fn begin_list(&mut self, list: List, position: Position) {
        self.next_index = 0;
        self.lists.begin(list, position);
        self.members.add(Member::List(list));
    }

    pub fn end_list(&mut self, list: List, index: &mut Index<'_>) {
        if self.open_lists.contains(&list) {
            return;
        }
        self.lists.end(list);
        if let Some(namespace) = list.namespace() {
            index.close(namespace);
        }
    }

    /// Ends the root value. Unless it `is_cut` off or they may be lost, the members that it lacks are reported.
    pub fn end(&mut self, is_cut: bool, index: &mut Index<'_>) {
        let Some(Root { first, position }) = self.root else { return };
        if first != b'{' && self.damage.is_none() {
            self.check(position, |check, _| Declared::report_not_an_object(first, check));
        }
        let is_whole = !is_cut && !self.may_lack_members && (self.damage.is_none() || self.members != MemberSet::NONE);
        for member in Member::ALL.into_iter().filter(|_| is_whole) {
            if first == b'{' && !self.members.has(member) && member.is_missed() {
                let fact = self.check(position, |check, _| Declared::miss(member, check));
                self.learn(fact);
            }
            if let Member::List(list) = member {
                self.end_list(list, index);
            }
        }
    }

    /// Lets the rules that join records run although their lists may grow, since a further record cannot mend a join.
    pub fn trust_records(&mut self, index: &mut Index<'_>) {
        if self.has_all_ids {
            List::VARIANTS.iter().filter_map(|list| list.namespace()).for_each(|namespace| index.close(namespace));
        }
        [List::Groups, List::Attempts, List::Artifacts].into_iter().for_each(|list| self.lists.end(list));
    }

    /// In a check that only blames records, also finds those without which the groups and the edges have no cycle.
    pub fn blame_suspects(&mut self, index: &Resolved<'_>) -> Result<()> {
        for (list, code) in [(List::Groups, Code::E121), (List::Edges, Code::E122)] {
            let is_wanted = self.findings.blame.is_some() && !self.findings.ignores(code, list.name());
            if let Some(blame) = self.findings.blame.as_mut().filter(|_| is_wanted) {
                let records = list.cycle_suspects(index, blame.limits.suspects)?;
                blame.suspects.push(Blamed { bucket: code.bucket(), list: list.name(), is_own: false, records });
            }
        }
        Ok(())
    }

    pub fn into_report(mut self, ending: Ending, stats: Stats, whole_until: Option<u64>, options: &Options) -> Report {
        let has_content =
            self.members.has(Member::Run) || List::VARIANTS.iter().any(|&list| self.members.has(Member::List(list)));
        let has_header = self.members.has(Member::Producer) || self.members.has(Member::Privacy);
        let (is_fragment, deny_warnings) = (has_content && !has_header, options.deny_warnings);
        self.declared.is_object = self.root.is_some_and(|root| root.first == b'{');
        if let Ending::Refused { .. } | Ending::Damaged { .. } = ending {
            self.declared.comparable = self.declared.comparable.without_facts();
            self.declared.is_object = self.members != MemberSet::NONE;
        }
        self.declared.confirm(&self.findings);
        let report = Report::new(ending, self.declared, self.findings.finish());
        Report { stats, whole_until, deny_warnings, is_fragment, ..report }
    }

    /// How the check ends that has read all of the input.
    pub fn ending(&self, is_cut: bool) -> Ending {
        match self.damage.as_deref() {
            Some(&Damage { flaw: Flaw::Empty, .. }) => {
                Ending::Refused { reason: None, advice: None, flaw: Some(Flaw::Empty) }
            }
            Some(&Damage { flaw, advice, .. }) => {
                Ending::Damaged { flaw, advice, lost: self.lost, pending: self.pending(true) }
            }
            None if is_cut => Ending::Cut(self.pending(false)),
            None => Ending::Complete,
        }
    }

    /// What a document leaves unchecked that is cut off, or else `is_damaged`.
    fn pending(&self, is_damaged: bool) -> Vec<Pending> {
        let mut pending = vec![if is_damaged { Pending::Lost } else { Pending::Rest }];
        if !self.members.has(Member::Ocp) && self.rules.expect_ocp.is_none() {
            pending.push(Pending::Version);
        }
        let is_open = |list| self.may_grow || !self.lists.is_complete(list);
        let open = List::VARIANTS.iter().filter(|&&list| list.namespace().is_some() && is_open(list));
        let open: Vec<_> = open.map(|list| list.name()).collect();
        if !open.is_empty() && !self.has_all_ids {
            pending.push(if is_damaged { Pending::Incomplete(open) } else { Pending::References(open) });
        }
        // From 0.4, E171 depends on `run`.
        let is_run_of_0_4 = self.findings.is_certain(Condition::since(Version::V0_4) & !Condition::FLOW_DOCUMENT);
        let unread = [Member::Producer, Member::Privacy].into_iter().chain(is_run_of_0_4.then_some(Member::Run));
        let unread = unread.filter(|member| !self.members.has(*member));
        let unread: Vec<_> = unread.map(Member::name).collect();
        if !unread.is_empty() {
            pending.push(Pending::Members(unread));
        }
        pending
    }
}

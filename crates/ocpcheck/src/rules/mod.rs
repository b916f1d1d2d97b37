//! The numbered rules, in a file for each section of the specification's conformance page.

mod artifacts;
mod attempts;
mod canonical_workflow;
mod catalog;
mod check;
mod configuration;
mod cost;
mod digest;
mod events;
mod facts;
mod flow;
mod graph;
mod identity;
mod likeness;
mod lists;
mod member;
mod messages;
mod pedantic;
mod producer;
mod reading;
mod records;
mod references;
mod remembered;
mod rule;
mod run;
mod signals;
mod slate;
mod streamed;
mod typos;
mod violations;
mod workflow;
mod workflow_names;

pub use catalog::{Catalog, CatalogError};
pub(crate) use check::{Check, RuleOptions};
pub(crate) use events::Clock;
pub(crate) use facts::{Early, Element, Facts};
pub(crate) use flow::{FlowFacts, FlowName, Range};
pub use identity::{FlowIdentity, Identity, ProducerIdentity};
pub use likeness::starts_as_document;
pub(crate) use lists::{List, Lists};
pub(crate) use member::{Member, MemberSet};
pub(crate) use producer::Capabilities;
pub(crate) use reading::Declared;
pub(crate) use records::HeaderScanner;
pub(crate) use references::{Holder, Reference};
pub(crate) use run::{JudgedScore, RunOfFlow};
pub(crate) use slate::Membership;
pub(crate) use streamed::Streamed;

use crate::finding::{Code, Collector};
use crate::halt::Result;
use crate::index::Resolved;
use rule::Rule;

/// The rules that need every id. Of a document that is cut off, only those that the rest could not satisfy.
pub(crate) fn final_pass(index: &Resolved<'_>, lists: &Lists, findings: &mut Collector<'_>) -> Result<()> {
    let complete = |list| lists.is_complete(list);
    references::dangling(index, lists, findings)?;
    graph::cycles(index, lists, findings)?;
    if complete(List::Attempts) {
        findings.in_order(Code::E124, |findings| artifacts::edge_ends(index, findings))?;
    }
    if complete(List::Artifacts) {
        findings.in_order(Code::E164, |findings| artifacts::flow(index, findings))?;
    }
    if [List::Nodes, List::Edges, List::Attempts].into_iter().all(complete) {
        findings.in_order(Code::E161, |findings| attempts::launches(index, findings))?;
    }
    pedantic::final_pass(index, findings)
}

impl Code {
    fn rule(self) -> &'static Rule {
        match self {
            Code::E001 => &reading::E001,
            Code::E002 => &reading::E002,
            Code::E003 => &reading::E003,
            Code::E010 => &violations::E010,
            Code::E011 => &violations::E011,
            Code::E100 => &lists::E100,
            Code::E101 => &lists::E101,
            Code::E102 => &lists::E102,
            Code::E103 => &lists::E103,
            Code::E104 => &lists::E104,
            Code::E110 => &graph::E110,
            Code::E111 => &graph::E111,
            Code::E112 => &attempts::E112,
            Code::E113 => &events::E113,
            Code::E114 => &events::E114,
            Code::E115 => &graph::E115,
            Code::E116 => &artifacts::E116,
            Code::E117 => &artifacts::E117,
            Code::E118 => &artifacts::E118,
            Code::E119 => &attempts::E119,
            Code::E120 => &graph::E120,
            Code::E121 => &graph::E121,
            Code::E122 => &graph::E122,
            Code::E123 => &artifacts::E123,
            Code::E124 => &artifacts::E124,
            Code::E125 => &artifacts::E125,
            Code::E130 => &attempts::E130,
            Code::E160 => &graph::E160,
            Code::E161 => &attempts::E161,
            Code::E162 => &artifacts::E162,
            Code::E163 => &artifacts::E163,
            Code::E164 => &artifacts::E164,
            Code::E165 => &attempts::E165,
            Code::E166 => &artifacts::E166,
            Code::E167 => &artifacts::E167,
            Code::E170 => &cost::E170,
            Code::E171 => &cost::E171,
            Code::E180 => &producer::E180,
            Code::E181 => &violations::E181,
            Code::E190 => &configuration::E190,
            Code::E191 => &configuration::E191,
            Code::E192 => &workflow::E192,
            Code::E193 => &workflow::E193,
            Code::E194 => &slate::E194,
            Code::E195 => &signals::E195,
            Code::E212 => &flow::E212,
            Code::E213 => &flow::E213,
            Code::E214 => &flow::E214,
            Code::E215 => &flow::E215,
            Code::E216 => &flow::E216,
            Code::E217 => &workflow::E217,
            Code::E218 => &run::E218,
            Code::W001 => &violations::W001,
            Code::W131 => &attempts::W131,
            Code::W132 => &attempts::W132,
            Code::W140 => &attempts::W140,
            Code::W141 => &attempts::W141,
            Code::W150 => &events::W150,
            Code::W180 => &producer::W180,
            Code::W182 => &violations::W182,
            Code::W196 => &run::W196,
            Code::W200 => &violations::W200,
            Code::W219 => &run::W219,
            Code::W220 => &run::W220,
            Code::X001 => &slate::X001,
            Code::X002 => &slate::X002,
            Code::X003 => &violations::X003,
            Code::X004 => &violations::X004,
            Code::X005 => &signals::X005,
            Code::X006 => &violations::X006,
            Code::X007 => &pedantic::X007,
            Code::X008 => &pedantic::X008,
            Code::X009 => &pedantic::X009,
            Code::X010 => &pedantic::X010,
            Code::X011 => &pedantic::X011,
            Code::X012 => &pedantic::X012,
            Code::X013 => &reading::X013,
            Code::X014 => &reading::X014,
            Code::X015 => &reading::X015,
            Code::X016 => &run::X016,
        }
    }
}

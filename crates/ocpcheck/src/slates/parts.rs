//! Slates whose documents are checked in parts, by other processes.
//!
//! Each part is first checked without comparing, and gives its [`Memberships`]. One [`Slates`] admits those in order.
//! If a document differs from the first of its slate, its part is checked again with the [`Firsts`] that it needs. So
//! the findings take their usual way through ignore patterns, baselines, caps and causes.
//!
//! All of this serves `ocpcheck_files::task`, and is no part of the stable API.

use super::Slates;
use super::table::Lookup;
use crate::Options;
use crate::json::Position;
use crate::rules::Membership;
use serde::{Deserialize, Serialize};

/// What the documents of a part say of their slates.
#[doc(hidden)]
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memberships {
    documents: usize,
    members: Vec<Member>,
}

/// A [`Membership`] without its position.
#[derive(Debug, Serialize, Deserialize)]
struct Member {
    /// The document's index in its part.
    index: usize,
    slate: Box<[u8]>,
    task: Box<[u8]>,
    base_commit: Box<[u8]>,
    digest: Option<[u8; 32]>,
}

impl Memberships {
    /// Notes the part's next document.
    pub(super) fn push(&mut self, membership: Option<Membership>) {
        if let Some(Membership { slate, task, base_commit, digest, position: _ }) = membership {
            self.members.push(Member { index: self.documents, slate, task, base_commit, digest });
        }
        self.documents += 1;
    }
}

/// The first documents of the slates in a part.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Firsts {
    /// Each slate's id, and its packed first document.
    packed: Vec<(Box<[u8]>, Vec<u8>)>,
    /// Why the other slates could not be kept.
    failure: Option<String>,
}

#[doc(hidden)]
impl Slates {
    /// For the first check of a part: it compares nothing, and notes each membership.
    pub fn deferred(options: &Options) -> Self {
        Self { deferred: Some(Memberships::default()), ..Self::new(options) }
    }

    /// What [`deferred`](Self::deferred) slates have noted.
    pub fn into_memberships(self) -> Memberships {
        self.deferred.unwrap_or_default()
    }

    /// Takes in the next part, whose documents `name` names by index. Returns `None` if its reports stand as they are.
    pub fn admit(&mut self, part: Memberships, name: impl Fn(usize) -> String) -> Option<Firsts> {
        let (mut ids, mut stands) = (Vec::with_capacity(part.members.len()), true);
        for Member { index, slate, task, base_commit, digest } in part.members {
            let membership = Membership { slate, task, base_commit, digest, position: Position::START };
            stands &= self.differences(&membership, &name(index)).is_ok_and(|findings| findings.is_empty());
            ids.push(membership.slate);
        }
        (!stands).then(|| self.firsts_of(ids))
    }

    fn firsts_of(&self, mut ids: Vec<Box<[u8]>>) -> Firsts {
        ids.sort_unstable();
        ids.dedup();
        let mut firsts = Firsts { packed: Vec::new(), failure: self.failure.clone() };
        for id in ids {
            match self.firsts.find(&id) {
                Ok(Lookup::Found(packed)) => firsts.packed.push((id, packed)),
                Ok(Lookup::Missing(_)) => {}
                Err(error) => firsts.failure = Some(self.cannot_spill(&error)),
            }
        }
        firsts
    }

    /// For the second check of a part.
    pub fn resumed(options: &Options, firsts: &Firsts) -> Self {
        let mut slates = Self::new(options);
        let kept = firsts.packed.iter().try_for_each(|(id, packed)| match slates.firsts.find(id)? {
            Lookup::Missing(vacancy) => slates.firsts.insert(vacancy, id, packed),
            Lookup::Found(_) => Ok(()),
        });
        slates.failure = kept.err().map(|error| slates.cannot_spill(&error)).or_else(|| firsts.failure.clone());
        slates
    }
}

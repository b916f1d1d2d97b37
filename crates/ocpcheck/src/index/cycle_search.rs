//! Cuts the suspect of each cycle that a depth-first search meets, in one search.
//!
//! A thousand cycles may each be as long as the search's path. So the path is kept in legs that remember their
//! suspects, and what a cut takes off the path is put aside whole until the search comes back to it.

use super::adjacency::{Adjacency, STEPS};
use crate::halt::Result;
use hashbrown::HashMap;

/// The most steps of a leg. It is about the most cycles that are cut, so that all cuts cost as much as one search.
const LEG: usize = 1024;
/// The homes of vertices that are in no leg. A link that has been cut leads to no vertex.
const UNSEEN: u32 = u32::MAX;
const DONE: u32 = u32::MAX - 1;

/// A vertex, and the place of the link by which the search leaves it.
pub(super) type Hop = (u32, u32);

/// What some links of a cycle say about its suspect.
#[derive(Clone, Copy, Default)]
pub(super) struct Clues {
    /// The number and the step of the link that comes last in the file.
    last: (u32, Hop),
    /// How many links lead to an earlier vertex, and the step of one.
    backward: (u32, Hop),
}

impl Clues {
    pub fn of(steps: &[Hop], links: &Adjacency, numbers: &[u32]) -> Self {
        let of_step = |&step: &Hop| Self {
            last: (numbers[step.1 as usize], step),
            backward: (u32::from(links.value(step.1) < step.0), step),
        };
        steps.iter().map(of_step).fold(Self::default(), Self::and)
    }

    fn and(self, other: Self) -> Self {
        let backward = (self.backward.0 + other.backward.0, self.backward.max(other.backward).1);
        Self { last: self.last.max(other.last), backward }
    }

    /// The suspect of a whole cycle, and whether it is the only link that runs against the order.
    pub fn suspect(self) -> (Hop, bool) {
        if self.backward.0 == 1 { (self.backward.1, true) } else { (self.last.1, false) }
    }
}

/// Steps of which each leads to the next. It is never empty, and is known by its first vertex.
struct Leg {
    steps: Vec<Hop>,
    /// The clues of all steps, unless one has changed since they were read.
    clues: Option<Clues>,
}

impl Leg {
    fn index_of(&self, vertex: u32) -> usize {
        self.steps.iter().rposition(|step| step.0 == vertex).expect("a vertex is in its home")
    }

    /// Moves the steps from `index` on to a new leg.
    fn split_off(&mut self, index: usize, homes: &mut [u32]) -> Self {
        let steps = self.steps.split_off(index);
        self.steps.shrink_to_fit();
        self.clues = None;
        steps.iter().for_each(|step| homes[step.0 as usize] = steps[0].0);
        Self { steps, clues: None }
    }
}

pub(super) struct CycleSearch<'s> {
    links: &'s mut Adjacency,
    numbers: &'s [u32],
    /// For each vertex, the first vertex of its leg.
    homes: Vec<u32>,
    path: Vec<Leg>,
    /// The legs that cuts have taken off the path.
    aside: HashMap<u32, Leg>,
    /// How many steps have been taken or read.
    pub work: usize,
}

impl<'s> CycleSearch<'s> {
    /// `numbers` has the number in the file of each of the `links`.
    pub fn new(links: &'s mut Adjacency, numbers: &'s [u32]) -> Self {
        let homes = vec![UNSEEN; links.keys()];
        Self { links, numbers, homes, path: Vec::new(), aside: HashMap::new(), work: 0 }
    }

    /// Cuts suspects until there is no cycle or `most` have gone, and returns their numbers.
    pub fn cut_suspects(&mut self, most: usize, proceed: impl Fn() -> Result<()>) -> Result<Vec<u32>> {
        let (mut suspects, mut roots, mut turns) = (Vec::new(), 0..self.homes.len() as u32, 0usize);
        while suspects.len() < most {
            (turns, self.work) = (turns + 1, self.work + 1);
            if turns.is_multiple_of(STEPS) {
                proceed()?;
            }
            let Some(top) = self.path.last_mut() else {
                let Some(root) = roots.find(|&root| self.homes[root as usize] != DONE) else { break };
                self.enter(root);
                continue;
            };
            let (vertex, place) = top.steps.last_mut().expect("no leg is empty");
            if *place == self.links.places(*vertex).end {
                self.homes[*vertex as usize] = DONE;
                top.steps.pop();
                self.path.pop_if(|top| top.steps.is_empty());
                continue;
            }
            let next = self.links.value(*place);
            match self.homes.get(next as usize) {
                // A vertex is done only after its place has moved on, so its leg has no clues then.
                None | Some(&DONE) => (*place, top.clues) = (*place + 1, None),
                Some(&home) if home == UNSEEN || self.aside.contains_key(&home) => self.enter(next),
                Some(_) => suspects.push(self.cut_cycle(next)),
            }
        }
        Ok(suspects)
    }

    /// Puts a vertex on the path, with the rest of its leg if that was put aside.
    fn enter(&mut self, vertex: u32) {
        let home = self.homes[vertex as usize];
        if home == vertex {
            self.path.extend(self.aside.remove(&home));
        } else if home == UNSEEN {
            if self.path.last().is_none_or(|top| top.steps.len() == LEG) {
                self.path.push(Leg { steps: Vec::new(), clues: None });
            }
            let top = self.path.last_mut().expect("a leg has room");
            top.steps.push((vertex, self.links.places(vertex).start));
            (self.homes[vertex as usize], top.clues) = (top.steps[0].0, None);
        } else if let Some(leg) = self.aside.get_mut(&home) {
            self.path.push(leg.split_off(leg.index_of(vertex), &mut self.homes));
        }
    }

    /// Cuts the suspect of the cycle from `start` to the end of the path, and returns its number.
    fn cut_cycle(&mut self, start: u32) -> u32 {
        let (first, index) = self.locate(start);
        let mut read = |steps: &[Hop]| {
            self.work += steps.len();
            Clues::of(steps, self.links, self.numbers)
        };
        let mut clues = read(&self.path[first].steps[index..]);
        for Leg { steps, clues: known } in &mut self.path[first + 1..] {
            clues = clues.and(*known.get_or_insert_with(|| read(steps)));
        }
        self.work += self.path.len() - first;

        let ((vertex, place), _) = clues.suspect();
        self.links.cut(place);
        let (depth, index) = self.locate(vertex);
        let leg = &mut self.path[depth];
        let rest = (index + 1 < leg.steps.len()).then(|| leg.split_off(index + 1, &mut self.homes));
        self.aside.extend(self.path.drain(depth + 1..).chain(rest).map(|leg| (leg.steps[0].0, leg)));
        self.numbers[place as usize]
    }

    /// The index of a vertex's leg in the path, and its own index in that leg.
    fn locate(&self, vertex: u32) -> (usize, usize) {
        let is_home = |leg: &Leg| leg.steps[0].0 == self.homes[vertex as usize];
        let depth = self.path.iter().rposition(is_home).expect("the vertex is on the path");
        (depth, self.path[depth].index_of(vertex))
    }
}

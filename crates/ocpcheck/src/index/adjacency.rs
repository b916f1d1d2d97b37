//! A relation as flat arrays, and the search for a cycle in it.

use crate::halt::Result;
use crate::limits::SHOWN_CYCLE;
use crate::spill::Store;
use std::ops::Range;

/// A long loop asks whether to go on after this many steps.
pub(super) const STEPS: usize = 1 << 16;
/// Stands for a value that has been cut out. It is greater than any vertex.
const CUT: u32 = u32::MAX;

/// For each key below a bound, its values in the order in which they were given.
pub(crate) struct Adjacency {
    /// Row `key` is `values[starts[key]..starts[key + 1]]`.
    starts: Vec<u32>,
    values: Vec<u32>,
}

/// Pairs that can be read more than once.
pub(crate) trait Pairs {
    fn each(&self, visit: impl FnMut(u32, u32)) -> Result<()>;
}

impl Pairs for [(u32, u32)] {
    fn each(&self, mut visit: impl FnMut(u32, u32)) -> Result<()> {
        self.iter().for_each(|&(key, value)| visit(key, value));
        Ok(())
    }
}

/// A quick test for a cycle among the vertices below `keys`: false proves that there is none.
///
/// The pair of a cycle that comes last starts at a vertex where an earlier pair ends, and ends at one where an earlier
/// pair starts. A log that writes each vertex's links as the vertex appears has no such pair.
pub(super) fn may_have_cycle(keys: usize, pairs: &impl Pairs) -> Result<bool> {
    // For each vertex, a bit that says whether a pair has entered it, and one whether a pair has left it.
    let (mut marks, mut may) = (vec![[0u32; 2]; keys.div_ceil(32)], 0);
    pairs.each(|from, to| {
        let [start, end] = [from, to].map(|vertex| vertex as usize / 32);
        if start < marks.len() && end < marks.len() {
            marks[start][1] |= 1 << (from % 32);
            marks[end][0] |= 1 << (to % 32);
            may |= marks[start][0] >> (from % 32) & marks[end][1] >> (to % 32);
        }
    })?;
    Ok(may & 1 == 1)
}

pub(crate) struct Cycle {
    /// The first few vertices of the cycle, in order.
    pub members: Vec<u32>,
    pub length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Visit {
    Unseen,
    OnPath,
    Done,
}

impl Adjacency {
    pub fn bytes(keys: usize, pairs: usize) -> usize {
        4 * (keys + pairs)
    }

    /// Builds the arrays by a counting sort. `admit` may refuse the number of pairs before their array is made.
    pub fn new(keys: usize, pairs: &(impl Pairs + ?Sized), admit: impl FnOnce(usize) -> Result<()>) -> Result<Self> {
        let mut starts = vec![0u32; keys + 2];
        pairs.each(|key, _| starts[key as usize + 2] += 1)?;
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        admit(total as usize)?;
        let mut values = vec![0; total as usize];
        pairs.each(|key, value| {
            let next = &mut starts[key as usize + 1];
            values[*next as usize] = value;
            *next += 1;
        })?;
        starts.pop();
        Ok(Self { starts, values })
    }

    /// A cycle among pairs that are in memory. The search starts at each pair's key in turn.
    pub fn cycle_among(keys: usize, pairs: &[(u32, u32)]) -> Option<Cycle> {
        let (adjacency, roots) = (Self::new(keys, pairs, |_| Ok(())), pairs.iter().map(|&(key, _)| key));
        let cycle = adjacency.and_then(|it| it.first_cycle(roots, || Ok(()))).expect("a slice can be read");
        let members = cycle.iter().take(SHOWN_CYCLE).map(|&(vertex, _)| vertex).collect();
        (!cycle.is_empty()).then_some(Cycle { members, length: cycle.len() })
    }

    pub(super) fn keys(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of pairs.
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// The places of a key's values, among those of all keys.
    #[inline]
    pub(super) fn places(&self, key: u32) -> Range<u32> {
        self.starts[key as usize]..self.starts[key as usize + 1]
    }

    #[inline]
    pub(super) fn value(&self, place: u32) -> u32 {
        self.values[place as usize]
    }

    /// The values of all keys, by their places.
    pub(super) fn into_values(self) -> Vec<u32> {
        self.values
    }

    /// Keeps a search from following the link at this place.
    pub(super) fn cut(&mut self, place: u32) {
        self.values[place as usize] = CUT;
    }

    #[inline]
    pub fn row(&self, key: u32) -> &[u32] {
        match self.starts.get(key as usize..key as usize + 2) {
            Some(&[start, end]) => &self.values[start as usize..end as usize],
            _ => &[],
        }
    }

    pub fn each_row(&mut self, store: &Store, mut change: impl FnMut(&mut [u32])) -> Result<()> {
        for (bounds, step) in self.starts.windows(2).filter(|bounds| bounds[1] - bounds[0] > 1).zip(1usize..) {
            change(&mut self.values[bounds[0] as usize..bounds[1] as usize]);
            if step.is_multiple_of(STEPS) {
                store.proceed()?;
            }
        }
        Ok(())
    }

    /// Searches depth first from each of the `roots`, without recursion. Returns the vertices of the first cycle, with
    /// the place of the link that leaves each, or none.
    pub(super) fn first_cycle(
        &self,
        roots: impl Iterator<Item = u32>,
        proceed: impl Fn() -> Result<()>,
    ) -> Result<Vec<(u32, u32)>> {
        let (mut visits, mut path, mut steps) = (vec![Visit::Unseen; self.keys()], Vec::new(), 0usize);
        for root in roots {
            if visits[root as usize] == Visit::Unseen {
                visits[root as usize] = Visit::OnPath;
                path.push((root, self.places(root).start));
            }
            while let Some((vertex, place)) = path.last_mut() {
                steps += 1;
                if steps.is_multiple_of(STEPS) {
                    proceed()?;
                }
                if *place == self.places(*vertex).end {
                    visits[*vertex as usize] = Visit::Done;
                    path.pop();
                    continue;
                }
                let next = self.value(*place);
                match visits.get(next as usize) {
                    None | Some(Visit::Done) => *place += 1,
                    Some(Visit::Unseen) => {
                        visits[next as usize] = Visit::OnPath;
                        path.push((next, self.places(next).start));
                    }
                    Some(Visit::OnPath) => {
                        let start = path.iter().rposition(|&(vertex, _)| vertex == next).unwrap_or(0);
                        path.drain(..start);
                        return Ok(path);
                    }
                }
            }
        }
        Ok(path)
    }
}

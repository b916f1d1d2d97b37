//! A relation as flat arrays, and the search for a cycle in it.

use crate::halt::Result;
use crate::limits::SHOWN_CYCLE;
use crate::spill::Store;
use fixedbitset::FixedBitSet;

/// A long loop asks whether to go on after this many steps.
const STEPS: usize = 1 << 16;

/// For each key below a bound, its values in the order in which they were given.
pub(crate) struct Adjacency {
    /// Row `key` is `values[starts[key]..starts[key + 1]]`.
    starts: Vec<u32>,
    values: Vec<u32>,
}

/// Pairs that can be read more than once.
pub(crate) trait Pairs {
    fn each(&self, visit: impl FnMut(u32, u32)) -> Result<()>;

    /// Fails once the work should end.
    fn proceed(&self) -> Result<()> {
        Ok(())
    }
}

impl Pairs for [(u32, u32)] {
    fn each(&self, mut visit: impl FnMut(u32, u32)) -> Result<()> {
        self.iter().for_each(|&(key, value)| visit(key, value));
        Ok(())
    }
}

/// A quick test for a cycle: false proves that there is none.
///
/// The pair of a cycle that comes last starts at a vertex
/// where an earlier pair ends, and ends at one where an earlier pair starts. A log that writes each vertex's links as
/// the vertex appears has no such pair.
pub(super) fn may_have_cycle(keys: usize, pairs: &impl Pairs) -> Result<bool> {
    let (mut entered, mut left) = (FixedBitSet::with_capacity(keys), FixedBitSet::with_capacity(keys));
    let mut may = false;
    pairs.each(|from, to| {
        left.insert(from as usize);
        entered.insert(to as usize);
        may |= entered.contains(from as usize) & left.contains(to as usize);
    })?;
    Ok(may)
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

    /// The memory that [`cycle`](Self::cycle) needs beside the arrays.
    pub fn search_bytes(keys: usize, pairs: usize) -> usize {
        keys + 8 * keys.min(pairs)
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

    /// A cycle among pairs that are in memory.
    pub fn cycle_among(keys: usize, pairs: &[(u32, u32)]) -> Option<Cycle> {
        Self::new(keys, pairs, |_| Ok(())).and_then(|adjacency| adjacency.cycle(pairs)).expect("a slice can be read")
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

    /// Finds a cycle. It searches depth first from each pair's key in turn, so the numbering does not affect which.
    pub fn cycle(&self, pairs: &(impl Pairs + ?Sized)) -> Result<Option<Cycle>> {
        let mut visits = vec![Visit::Unseen; self.starts.len() - 1];
        let (mut path, mut found) = (Vec::new(), Ok(None));
        pairs.each(|root, _| {
            if matches!(found, Ok(None)) && visits[root as usize] == Visit::Unseen {
                found = self.search(root, &mut visits, &mut path, pairs);
            }
        })?;
        found
    }

    /// Searches depth first from one vertex. `path` holds each vertex with how many of its successors have been tried.
    fn search(
        &self,
        root: u32,
        visits: &mut [Visit],
        path: &mut Vec<(u32, u32)>,
        pairs: &(impl Pairs + ?Sized),
    ) -> Result<Option<Cycle>> {
        visits[root as usize] = Visit::OnPath;
        path.push((root, 0));
        for step in 1usize.. {
            if step.is_multiple_of(STEPS) {
                pairs.proceed()?;
            }
            let Some((vertex, tried)) = path.last_mut() else { break };
            let Some(&next) = self.row(*vertex).get(*tried as usize) else {
                visits[*vertex as usize] = Visit::Done;
                path.pop();
                continue;
            };
            *tried += 1;
            match visits[next as usize] {
                Visit::Unseen => {
                    visits[next as usize] = Visit::OnPath;
                    path.push((next, 0));
                }
                Visit::OnPath => {
                    let cycle = &path[path.iter().position(|&(vertex, _)| vertex == next).unwrap_or(0)..];
                    let members = cycle.iter().take(SHOWN_CYCLE).map(|&(vertex, _)| vertex).collect();
                    return Ok(Some(Cycle { members, length: cycle.len() }));
                }
                Visit::Done => {}
            }
        }
        Ok(None)
    }
}

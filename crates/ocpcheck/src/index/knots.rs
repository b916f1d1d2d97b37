//! The knots of a relation: its strongly connected components that have a cycle.

use super::adjacency::{Adjacency, STEPS};
use crate::halt::Result;
use fixedbitset::FixedBitSet;

/// The mark of a vertex that the search has not reached.
const UNSEEN: u32 = 0;
/// The mark of a vertex that is on no cycle. Knots are numbered downwards from here, and visits upwards from 1.
const ALONE: u32 = u32::MAX;

pub(super) struct Knots {
    /// The knot of each vertex. While a vertex is being searched, its mark is the earliest visit that it leads back to.
    marks: Vec<u32>,
    pub count: u32,
}

impl Knots {
    /// The memory that [`find`](Self::find) takes.
    pub fn bytes(keys: usize, pairs: usize) -> usize {
        4 * keys + keys / 8 + 4 * keys.min(pairs + 1)
    }

    /// Tarjan's search, with Pearce's one number for each vertex, and without recursion.
    pub fn find(adjacency: &Adjacency, proceed: impl Fn() -> Result<()>) -> Result<Self> {
        let keys = adjacency.keys();
        let mut knots = Self { marks: vec![UNSEEN; keys], count: 0 };
        let mut leads_back = FixedBitSet::with_capacity(keys);
        // `stack[..depth]` has the place of the link that each vertex of the path is following. `stack[waiting..]` has
        // the vertices that have left the path and wait for their knot to close. No vertex is in both.
        let mut stack = vec![0u32; keys.min(adjacency.len() + 1)];
        let (mut waiting, mut visits, mut steps) = (stack.len(), 0, 0usize);
        for root in 0..keys as u32 {
            if knots.marks[root as usize] != UNSEEN || adjacency.row(root).is_empty() {
                continue;
            }
            visits += 1;
            (knots.marks[root as usize], stack[0]) = (visits, adjacency.places(root).start);
            let (mut vertex, mut depth) = (root, 1);
            while depth > 0 {
                steps += 1;
                if steps.is_multiple_of(STEPS) {
                    proceed()?;
                }
                let place = stack[depth - 1];
                if place == adjacency.places(vertex).end {
                    depth -= 1;
                    if leads_back.contains(vertex as usize) {
                        waiting -= 1;
                        stack[waiting] = vertex;
                    } else {
                        waiting += knots.close(vertex, &stack[waiting..], adjacency);
                    }
                    vertex = if depth > 1 { adjacency.value(stack[depth - 2]) } else { root };
                    continue;
                }
                let next = adjacency.value(place);
                match knots.marks[next as usize] {
                    UNSEEN => {
                        visits += 1;
                        (knots.marks[next as usize], stack[depth]) = (visits, adjacency.places(next).start);
                        (vertex, depth) = (next, depth + 1);
                    }
                    mark => {
                        if mark < knots.marks[vertex as usize] {
                            knots.marks[vertex as usize] = mark;
                            leads_back.insert(vertex as usize);
                        }
                        stack[depth - 1] += 1;
                    }
                }
            }
        }
        Ok(knots)
    }

    /// Marks the component that the search entered at `first`. Returns how many of the `waiting` vertices are in it.
    #[inline]
    fn close(&mut self, first: u32, waiting: &[u32], adjacency: &Adjacency) -> usize {
        let visit = self.marks[first as usize];
        let others = waiting.iter().take_while(|&&vertex| self.marks[vertex as usize] >= visit).count();
        let is_knot = others > 0 || adjacency.row(first).contains(&first);
        self.count += u32::from(is_knot);
        let mark = if is_knot { ALONE - self.count } else { ALONE };
        waiting[..others].iter().chain([&first]).for_each(|&vertex| self.marks[vertex as usize] = mark);
        others
    }

    /// Whether a vertex is in some knot.
    pub fn contains(&self, vertex: u32) -> bool {
        !matches!(self.marks[vertex as usize], UNSEEN | ALONE)
    }

    /// Whether a link between these vertices is on a cycle.
    pub fn joins(&self, from: u32, to: u32) -> bool {
        self.contains(from) && self.marks[from as usize] == self.marks[to as usize]
    }
}

//! Chooses a cycle, and the link of it that is most likely wrong.
//!
//! If exactly one link of a cycle runs against the order of the vertices, that is its suspect. Otherwise the suspect is
//! the link that comes last in the file. The first kind of cycle says more, so it is looked for first.

use super::adjacency::{Adjacency, Flow};
use crate::halt::Result;

/// The sweeps that find nothing may take this many times the size of the knots, so that the search stays linear.
const PATIENCE: usize = 16;

/// The links that are on some cycle. Their vertices are numbered in the order in which most links run.
pub(crate) struct Tangle {
    pub(super) links: Adjacency,
    /// For each place in `links`, the number of that link in the order of the file.
    pub(super) numbers: Vec<u32>,
    /// How many knots the links form.
    pub knots: u32,
}

/// A cycle of a [`Tangle`].
pub(crate) struct Chosen {
    /// The number of each link, from the suspect on.
    pub links: Vec<u32>,
    /// Whether the suspect is the only link that runs against the order.
    pub runs_against: bool,
}

/// A link that does not lead to a later vertex.
#[derive(Clone, Copy)]
struct Backward {
    from: u32,
    to: u32,
    place: u32,
}

impl Tangle {
    /// The memory that a tangle and any search in it take.
    pub(super) fn bytes(vertices: usize, links: usize) -> usize {
        Adjacency::bytes(vertices, 2 * links) + 9 * vertices
    }

    /// One cycle, which depends only on the document.
    pub fn choose(mut self, proceed: impl Fn() -> Result<()>) -> Result<Chosen> {
        if let Some(&suspect) = self.lone_backward_links(1, &proceed)?.first() {
            return Ok(Chosen { links: self.shortest_cycle(suspect), runs_against: suspect.from != suspect.to });
        }
        let mut chosen = Chosen { links: Vec::new(), runs_against: false };
        self.links.each_cycle(0..self.links.keys() as u32, proceed, |cycle| {
            let (suspect, runs_against) = suspect_of(cycle, &self.numbers);
            let links = cycle[suspect..].iter().chain(&cycle[..suspect]);
            chosen = Chosen { links: links.map(|&(_, place)| self.numbers[place as usize]).collect(), runs_against };
            Flow::Stop
        })?;
        Ok(chosen)
    }

    /// The numbers of the links that go if suspects are dropped until there is no cycle, or `most` have gone.
    pub fn suspects(mut self, most: usize, proceed: impl Fn() -> Result<()>) -> Result<Vec<u32>> {
        let mut suspects = Vec::new();
        // Dropping a backward link leaves the forward ones as they are, so these are found together.
        for Backward { place, .. } in self.lone_backward_links(most, &proceed)? {
            suspects.push(self.numbers[place as usize]);
            self.links.cut(place);
        }
        if suspects.len() < most {
            self.links.each_cycle(0..self.links.keys() as u32, proceed, |cycle| {
                let (suspect, _) = suspect_of(cycle, &self.numbers);
                suspects.push(self.numbers[cycle[suspect].1 as usize]);
                if suspects.len() < most { Flow::Cut(suspect) } else { Flow::Stop }
            })?;
        }
        Ok(suspects)
    }

    /// Up to `most` backward links, each of which closes a cycle whose other links all run forward. One sweep over the
    /// vertices tries 64 links, with a bit for each.
    fn lone_backward_links(&self, most: usize, proceed: &impl Fn() -> Result<()>) -> Result<Vec<Backward>> {
        let links = &self.links;
        let mut candidates = (0..links.keys() as u32)
            .flat_map(|from| links.places(from).map(move |place| Backward { from, to: links.value(place), place }))
            .filter(|link| link.to <= link.from);
        let (mut found, mut reached) = (Vec::new(), vec![0u64; links.keys()]);
        let mut patience = PATIENCE * (links.keys() + links.len());
        while found.len() < most && patience > 0 {
            proceed()?;
            let batch: Vec<_> = candidates.by_ref().take(u64::BITS as usize).collect();
            let Some((first, last)) = batch.iter().map(|link| link.to).min().zip(batch.last()) else { break };
            let window = first..=last.from;
            reached[first as usize..=last.from as usize].fill(0);
            batch.iter().enumerate().for_each(|(bit, link)| reached[link.to as usize] |= 1 << bit);
            for vertex in window.clone() {
                let bits = reached[vertex as usize];
                for &next in links.row(vertex).iter().filter(|&&next| next > vertex && next <= last.from) {
                    reached[next as usize] |= bits;
                }
            }
            let before = found.len();
            let closing = batch.iter().enumerate().filter(|(bit, link)| reached[link.from as usize] >> bit & 1 == 1);
            found.extend(closing.map(|(_, &link)| link));
            if found.len() == before {
                let swept = window.count() + (links.places(last.from).end - links.places(first).start) as usize;
                patience = patience.saturating_sub(swept);
            }
        }
        found.truncate(most);
        Ok(found)
    }

    /// The numbers of the links of the shortest cycle that starts with `suspect`, and then runs forward.
    fn shortest_cycle(&self, Backward { from: end, to: start, place }: Backward) -> Vec<u32> {
        const UNREACHABLE: u32 = u32::MAX;
        // For each vertex, how many forward links lead from it to the end.
        let mut distances = vec![UNREACHABLE; end as usize + 1];
        distances[end as usize] = 0;
        let best_link = |vertex: u32, distances: &[u32]| {
            let links = self.links.places(vertex).map(|place| (self.links.value(place), place));
            let forward = links.filter(|&(next, _)| next > vertex && next <= end);
            forward.map(|(next, place)| (distances[next as usize], place)).min()
        };
        for vertex in (start..end).rev() {
            let best = best_link(vertex, &distances);
            distances[vertex as usize] = best.map_or(UNREACHABLE, |(distance, _)| distance.saturating_add(1));
        }
        let next = |&place: &u32| Some(best_link(self.links.value(place), &distances)?.1);
        std::iter::successors(Some(place), next).map(|place| self.numbers[place as usize]).collect()
    }
}

/// The index of the suspect in a cycle, and whether it is the only link that runs against the order. The cycle has each
/// vertex with the place of the link that leaves it.
fn suspect_of(cycle: &[(u32, u32)], numbers: &[u32]) -> (usize, bool) {
    let mut backward = (0..cycle.len()).filter(|&index| cycle[(index + 1) % cycle.len()].0 < cycle[index].0);
    match (backward.next(), backward.next()) {
        (Some(only), None) => (only, true),
        _ => ((0..cycle.len()).max_by_key(|&index| numbers[cycle[index].1 as usize]).unwrap_or(0), false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tangle(vertices: usize, links: &[(u32, u32)]) -> Tangle {
        let numbered: Vec<_> = links.iter().zip(0..).map(|(&(from, _), number)| (from, number)).collect();
        let build = |pairs: &[(u32, u32)]| Adjacency::new(vertices, pairs, |_| Ok(())).unwrap();
        Tangle { links: build(links), numbers: build(&numbered).into_values(), knots: 1 }
    }

    #[test]
    fn dropping_the_suspects_leaves_no_cycle_and_starts_with_the_one_that_is_named() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let vertices = random.u32(1..30);
            let links: Vec<_> =
                (0..random.usize(..50)).map(|_| (random.u32(..vertices), random.u32(..vertices))).collect();
            let vertices = vertices as usize;
            let suspects = tangle(vertices, &links).suspects(usize::MAX, || Ok(())).unwrap();
            assert_eq!(suspects.first(), tangle(vertices, &links).choose(|| Ok(())).unwrap().links.first());
            assert_eq!(tangle(vertices, &links).suspects(2, || Ok(())).unwrap(), suspects[..suspects.len().min(2)]);
            let mut left: Vec<_> = links.iter().copied().map(Some).collect();
            for &suspect in &suspects {
                // Each suspect is still on a cycle when it goes.
                let (from, to) = left[suspect as usize].take().unwrap();
                let mut reached = vec![to];
                while let Some(link) =
                    left.iter().flatten().find(|it| reached.contains(&it.0) && !reached.contains(&it.1))
                {
                    reached.push(link.1);
                }
                assert!(reached.contains(&from), "{links:?}");
            }
            let left: Vec<_> = left.into_iter().flatten().collect();
            assert!(Adjacency::cycle_among(vertices, &left).is_none(), "{links:?}");
        }
    }

    #[test]
    fn overlapping_back_links_go_and_no_other() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut links: Vec<_> = (1..2000).map(|vertex| (vertex - 1, vertex)).collect();
        links
            .extend((0..300).map(|_| random.u32(1..2000)).collect::<Vec<_>>().iter().map(|&it| (it, random.u32(..it))));
        random.shuffle(&mut links);
        let mut suspects = tangle(2000, &links).suspects(1000, || Ok(())).unwrap();
        suspects.sort_unstable();
        assert!(
            suspects.into_iter().eq((0..).zip(&links).filter(|(_, link)| link.1 < link.0).map(|(number, _)| number))
        );
    }
}

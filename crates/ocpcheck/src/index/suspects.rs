//! Chooses a cycle, and the link of it that is most likely wrong.
//!
//! If exactly one link of a cycle runs against the order of the vertices, that is its suspect. Otherwise the suspect is
//! the link that comes last in the file. The first kind of cycle says more, so it is looked for first.

use super::adjacency::Adjacency;
use super::cycle_search::{Clues, CycleSearch};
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
        Adjacency::bytes(vertices, 2 * links) + 12 * vertices
    }

    /// One cycle, which depends only on the document.
    pub fn choose(self, proceed: impl Fn() -> Result<()>) -> Result<Chosen> {
        if let Some(&suspect) = self.lone_backward_links(1, &proceed)?.first() {
            return Ok(Chosen { links: self.shortest_cycle(suspect), runs_against: suspect.from != suspect.to });
        }
        let mut cycle = self.links.first_cycle(0..self.links.keys() as u32, proceed)?;
        let (suspect, runs_against) = Clues::of(&cycle, &self.links, &self.numbers).suspect();
        let index = cycle.iter().position(|&step| step == suspect).unwrap_or(0);
        cycle.rotate_left(index);
        Ok(Chosen { links: cycle.iter().map(|&(_, place)| self.numbers[place as usize]).collect(), runs_against })
    }

    /// The numbers of the links that go if suspects are dropped until there is no cycle, or `most` have gone.
    pub fn suspects(mut self, most: usize, proceed: impl Fn() -> Result<()>) -> Result<Vec<u32>> {
        let mut suspects = Vec::new();
        // Dropping a backward link leaves the forward ones as they are, so these are found together.
        for Backward { place, .. } in self.lone_backward_links(most, &proceed)? {
            suspects.push(self.numbers[place as usize]);
            self.links.cut(place);
        }
        suspects.extend(CycleSearch::new(&mut self.links, &self.numbers).cut_suspects(most - suspects.len(), proceed)?);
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

    /// A chain whose vertices are in no order, with links that skip ahead by up to `reach`, and long links back.
    fn chain(vertices: usize, reach: usize, back: usize, random: &mut fastrand::Rng) -> Vec<(u32, u32)> {
        let mut names = Vec::from_iter(0..vertices as u32);
        random.shuffle(&mut names[1..]);
        let ahead = (0..vertices).flat_map(|from| (from + 1..vertices).take(reach).map(move |to| (from, to)));
        let back = (0..back).map(|_| (random.usize(vertices * 3 / 4..vertices), random.usize(..vertices / 4)));
        ahead.chain(back).map(|(from, to)| (names[from], names[to])).collect()
    }

    #[test]
    fn the_search_cuts_what_a_new_search_after_each_cut_would() {
        let mut random = fastrand::Rng::with_seed(3);
        for reach in [1, 2, 3] {
            let mut links = chain(5000, reach, 50, &mut random);
            random.shuffle(&mut links);
            let (mut fast, mut slow) = (tangle(5000, &links), tangle(5000, &links));
            let cut = CycleSearch::new(&mut fast.links, &fast.numbers).cut_suspects(200, || Ok(())).unwrap();
            let one_by_one = std::iter::from_fn(|| {
                let cycle = slow.links.first_cycle(0..5000, || Ok(())).ok().filter(|cycle| !cycle.is_empty())?;
                let ((_, place), _) = Clues::of(&cycle, &slow.links, &slow.numbers).suspect();
                slow.links.cut(place);
                Some(slow.numbers[place as usize])
            });
            assert_eq!(cut, Vec::from_iter(one_by_one.take(200)));
        }
    }

    #[test]
    fn long_cycles_do_not_each_cost_their_length() {
        let (mut random, vertices) = (fastrand::Rng::with_seed(4), 200_000);
        for (reach, is_shuffled) in [(1, false), (1, true), (8, false), (8, true)] {
            let mut links = chain(vertices, reach, 900, &mut random);
            if is_shuffled {
                random.shuffle(&mut links);
            }
            let mut tangle = tangle(vertices, &links);
            let mut search = CycleSearch::new(&mut tangle.links, &tangle.numbers);
            let cuts = search.cut_suspects(1000, || Ok(())).unwrap().len();
            assert!(is_shuffled || cuts == 900);
            assert!(search.work < 4 * (vertices + links.len()) + 5000 * cuts, "{} for {cuts} cuts", search.work);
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

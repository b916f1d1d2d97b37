//! Brings a batch's facts into the form in which the index keeps them.

use super::sites::{Encoder, Noted};
use super::{Id, IdFacts, Mention, Namespace, Reference};
use strum::EnumCount;

impl IdFacts {
    /// Puts numbers in place of the mentions. `dangles` knows the answer for a closed namespace.
    pub(super) fn renumber(&mut self, dangles: impl Fn(Namespace, Id) -> Option<bool>) {
        let (mut numbered, mut dangling) = (std::mem::take(&mut self.numbered), std::mem::take(&mut self.dangling));
        let (mut any_dangles, mut is_open) = (false, [false; Namespace::COUNT]);
        numbered.awaited.clear();
        numbered.awaited.reserve(self.ids.len());
        for (entry, &id) in self.mentions.entries.iter().zip(&self.ids).filter(|(entry, _)| entry.is_referenced) {
            match dangles(entry.namespace, id) {
                None => {
                    is_open[entry.namespace as usize] = true;
                    numbered.awaited.push((entry.namespace, id));
                }
                Some(dangles) => any_dangles |= dangles,
            }
        }

        let mut forward = Encoder::new(self, &mut numbered.forward);
        for &Reference { record, id, member, item, namespace } in
            if numbered.awaited.is_empty() { &[] } else { &self.references[..] }
        {
            if is_open[namespace as usize] {
                forward.push(record, Noted { member, numbers: [self.id(id).0, item] });
            }
        }
        if any_dangles {
            let is_dangling = |it: &&Reference| dangles(it.namespace, self.id(it.id)) == Some(true);
            dangling.reserve(self.references.len());
            dangling.extend(self.references.iter().filter(is_dangling));
        }

        // A link whose subject does not exist is never asked about.
        let ends = |ends: [Mention; 2]| Some(ends.map(|end| self.id(end).0)).filter(|ends| ends[0] != Id::UNKNOWN.0);
        for (expected, out) in self.expected.iter().zip(&mut numbered.expected) {
            let mut encoder = Encoder::new(self, out);
            for (expected, numbers) in expected.iter().filter_map(|expected| Some((expected, ends(expected.ends)?))) {
                encoder.push(expected.record, Noted { member: expected.member, numbers });
            }
        }
        for (links, out) in self.links.iter().zip(&mut numbered.links) {
            out.clear();
            out.reserve(size_of_val(&links[..]));
            for ends in links.iter().copied().filter_map(ends) {
                out.extend_from_slice(ends.map(u32::to_ne_bytes).as_flattened());
            }
        }
        (self.numbered, self.dangling) = (numbered, dangling);
    }
}

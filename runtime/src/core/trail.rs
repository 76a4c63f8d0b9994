//! The source locations that an exception has passed through, in bounded space however deep the calls were.

use catnipc_abi::ids::LocationId;

use crate::serialize_data;

/// The last two batches of locations are searched for a cycle after each batch.
const BATCH: usize = 256;
const LONGEST_CYCLE: usize = BATCH / 4;
/// How many locations are kept at each end of a trail that has no cycle.
const END: usize = 4 * BATCH;

#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// Innermost first.
    locations: Vec<LocationId>,
    /// In the order of their places.
    omissions: Vec<Omission>,
}

/// Locations that were passed through but are not kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Omission {
    /// The index of the location that they came before.
    pub at: usize,
    pub count: usize,
    /// If they are whole turns of a cycle, its length. At least two turns are then kept on either side.
    pub cycle: Option<usize>,
}

serialize_data! { struct Trail { locations, omissions } }
serialize_data! { struct Omission { at, count, cycle } }

impl Trail {
    pub fn locations(&self) -> &[LocationId] {
        &self.locations
    }

    pub fn omissions(&self) -> &[Omission] {
        &self.omissions
    }

    #[inline]
    pub fn push(&mut self, location: LocationId) {
        self.locations.push(location);
        if self.locations.len() >= 2 * BATCH && self.locations.len().is_multiple_of(BATCH) {
            self.shorten();
        }
    }

    #[cold]
    fn shorten(&mut self) {
        let len = self.locations.len();
        let recent = &self.locations[len - 2 * BATCH..];
        if let Some(cycle) = (1..=LONGEST_CYCLE).find(|&cycle| recent[cycle..] == recent[..recent.len() - cycle]) {
            let (at, count) = (len - BATCH - BATCH / 2, BATCH / cycle * cycle);
            self.locations.truncate(len - count);
            match self.omissions.last_mut().filter(|last| last.at == at && last.cycle == Some(cycle)) {
                Some(last) => last.count += count,
                None => self.omissions.push(Omission { at, count, cycle: Some(cycle) }),
            }
        } else if len >= 4 * END {
            self.omit_middle(len - 2 * END);
        }
    }

    fn omit_middle(&mut self, removed: usize) {
        self.locations.drain(END..END + removed);
        let first = self.omissions.partition_point(|omission| omission.at < END);
        let after = self.omissions.partition_point(|omission| omission.at < END + removed);
        let count = removed + self.omissions[first..after].iter().map(|omission| omission.count).sum::<usize>();
        self.omissions[after..].iter_mut().for_each(|omission| omission.at -= removed);
        self.omissions.drain(first..after);
        self.omissions.insert(first, Omission { at: END, count, cycle: None });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trail_of(locations: &[u32]) -> Trail {
        let mut trail = Trail::default();
        locations.iter().for_each(|&location| trail.push(LocationId::from_u32(location)));
        assert!(trail.locations.len() <= 4 * END);
        trail
    }

    #[test]
    fn cycles_can_be_restored_exactly() {
        let passed = [vec![9], vec![1; 50_000], [2, 3, 4].repeat(20_001), Vec::from_iter(0..37).repeat(999)].concat();
        let trail = trail_of(&passed);
        let mut restored = Vec::from_iter(trail.locations.iter().map(|location| location.as_u32()));
        for &Omission { at, count, cycle } in trail.omissions.iter().rev() {
            let turns = restored[at..at + cycle.unwrap()].repeat(count / cycle.unwrap());
            restored.splice(at..at, turns);
        }
        assert!(restored == passed);
    }

    #[test]
    fn an_irregular_trail_keeps_its_ends_and_its_length() {
        let mut random = fastrand::Rng::with_seed(1);
        let passed = Vec::from_iter((0..400).flat_map(|_| vec![random.u32(..3); random.usize(..700)]));
        let trail = trail_of(&passed);
        let kept = Vec::from_iter(trail.locations.iter().map(|location| location.as_u32()));
        assert_eq!(kept.len() + trail.omissions.iter().map(|omission| omission.count).sum::<usize>(), passed.len());
        assert_eq!((&kept[..100], &kept[kept.len() - 100..]), (&passed[..100], &passed[passed.len() - 100..]));
    }
}

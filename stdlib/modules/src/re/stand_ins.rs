//! Surrogates for the engines, which know only characters.
//!
//! A subject that holds surrogates is searched as a copy in which a private-use character stands in for each, by a
//! pattern that is parsed for those stand-ins. Like a surrogate, a stand-in takes three bytes and has no case and no
//! class, so every offset holds for the subject itself.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use catnipc_runtime::{CodePoint, Error, Result, Text};

use super::ERROR;
use super::classes::{self, Class};

const SURROGATES: RangeInclusive<u32> = 0xd800..=0xdfff;
/// The usual stand-ins, in the order of the surrogates.
const USUAL: RangeInclusive<char> = '\u{e000}'..='\u{e7ff}';
/// Where a stand-in comes from if the subject has the usual one as itself.
const SPARE: RangeInclusive<char> = '\u{e800}'..='\u{f8ff}';

/// Which character stands for each surrogate. None of them is in the subject.
#[derive(Clone, PartialEq)]
pub(super) struct StandIns {
    /// The usual stand-ins that the subject has as themselves, each with the one that replaces it.
    replaced: Vec<(char, char)>,
}

fn usual(surrogate: u32) -> char {
    char::from_u32(surrogate - SURROGATES.start() + u32::from(*USUAL.start())).expect("private use follows surrogates")
}

impl StandIns {
    pub fn for_subject(subject: &Text) -> Result<StandIns> {
        let is_private = |character: &char| USUAL.contains(character) || SPARE.contains(character);
        let taken: BTreeSet<char> = subject.code_points().filter_map(CodePoint::to_char).filter(is_private).collect();
        let mut spare = SPARE.filter(|character| !taken.contains(character));
        let replaced = taken.range(USUAL).map(|&character| Some((character, spare.next()?))).collect::<Option<_>>();
        let refuse = || Error::new(&ERROR, "a string with surrogates may hold at most 4352 private-use characters");
        Ok(StandIns { replaced: replaced.ok_or_else(refuse)? })
    }

    /// The subject, with the stand-ins in it.
    pub fn apply(&self, subject: &Text) -> String {
        let stand_in = |surrogate: CodePoint| {
            let usual = usual(surrogate.into());
            self.replaced.binary_search_by_key(&usual, |pair| pair.0).map_or(usual, |at| self.replaced[at].1)
        };
        subject.code_points().map(|point| point.to_char().unwrap_or_else(|| stand_in(point))).collect()
    }

    /// The class of the code points from `first` to `last`, as a subject with these stand-ins spells them.
    pub fn range(&self, first: CodePoint, last: CodePoint) -> Class {
        let (low, high) = (u32::from(first).max(*SURROGATES.start()), u32::from(last).min(*SURROGATES.end()));
        let surrogates = if low <= high { classes::range(usual(low), usual(high)) } else { Class::empty() };
        let itself = classes::characters(first, last);
        let mut class = itself.clone();
        class.difference(&classes::range(*USUAL.start(), *USUAL.end()));
        class.union(&surrogates);
        for &(usual, spare) in &self.replaced {
            for (character, is_member) in
                [(usual, classes::contains(&itself, usual)), (spare, classes::contains(&surrogates, usual))]
            {
                let only = classes::range(character, character);
                if is_member { class.union(&only) } else { class.difference(&only) }
            }
        }
        class
    }
}

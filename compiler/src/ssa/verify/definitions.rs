//! Checks that each value has one definition, which dominates its uses.

use cranelift_entity::SecondaryMap;

use super::{Verdict, Version};
use crate::ssa::{Block, Val};

pub(super) fn check(version: &Version) -> Verdict {
    let Version { func, flow, .. } = version;
    // The block of each definition, and how many of its instructions have run once the value exists.
    let mut defined: SecondaryMap<Val, Option<(Block, usize)>> = SecondaryMap::new();
    for (block, data) in version.blocks() {
        let results = data.insts.iter().enumerate().filter_map(|(at, inst)| Some((inst.result?, at + 1)));
        for (value, at) in data.params.iter().map(|&param| (param, 0)).chain(results) {
            if func.as_constant(value).is_some() || defined[value].replace((block, at)).is_some() {
                return Err(format!("{value} is defined twice"));
            }
        }
    }
    let check_use = |value: Val, block: Block, at: usize| {
        let reaches = |(definer, place)| if definer == block { place <= at } else { flow.dominates(definer, block) };
        if func.as_constant(value).is_some() || defined[value].is_some_and(reaches) {
            Ok(())
        } else {
            Err(format!("{value} is used in {block}, which its definition does not dominate"))
        }
    };
    for (block, data) in version.blocks() {
        for (at, inst) in data.insts.iter().enumerate() {
            func.uses(inst).chain(inst.held.iter().copied()).try_for_each(|value| check_use(value, block, at))?;
        }
        data.terminator.uses().try_for_each(|value| check_use(value, block, usize::MAX))?;
    }
    Ok(())
}

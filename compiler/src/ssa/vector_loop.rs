//! The plan by which several iterations of a loop run at once.

use super::{Inst, Storage, Val};

/// The steps of one iteration, on the values of the loop that they come from.
#[derive(Clone, Debug)]
pub struct VectorLoop {
    pub counter: Val,
    /// The values that the steps take from before the loop.
    pub inputs: Vec<Val>,
    pub steps: Vec<VectorStep>,
    /// Pairs of lists, or of addresses of items, that must differ for the iterations to be independent.
    pub distinct: Vec<[Val; 2]>,
}

/// Where a step's condition fails, the loop itself takes over, from an iteration that has changed nothing yet.
#[derive(Clone, Debug)]
pub enum VectorStep {
    /// An instruction that runs once, for the first iteration. Its result is uniform or an index.
    Once(Inst),
    /// Only the iterations run in which an index is not negative, and is below a uniform limit.
    Below { index: Val, limit: Val },
    /// The first value is the second, under another name.
    Rename(Val, Val),
    /// An instruction that runs on all lanes. An item that is loaded from a list of numbers must be a float.
    Each(Inst),
    /// Appends to a uniform list, as far as that has this storage and room.
    Append { storage: Storage, list: Val, item: Val },
}

//! The immediate of `Grow`: a `+` or a `|` that changes its left operand in place if all who hold that are about to let go.

use crate::Name;
use crate::operator::BinaryOp;

/// The operands are the left one, the right one, any partial result, those of the [`Step`], and then the *holders*: the
/// references of the caller that it will not use again, unless the operation raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Growth {
    /// `Add` or `BitOr`.
    pub op: BinaryOp,
    /// Whether the right operand stands for a list of that one item.
    pub takes_item: bool,
    /// Whether it goes on from a partial result, as `+ b` does in `x + a + b`. The left operand is still `x`.
    pub follows: bool,
    pub step: Step,
}

/// What becomes of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// It is a partial result, and nothing changes a list before the last operator.
    Defer,
    /// It is a partial result, and the code before the last operator uses this many values, which are operands.
    DeferUnshared(u32),
    /// It is stored nowhere.
    Keep,
    /// It is stored at once in a variable in memory, whose present value is an operand.
    Overwrite,
    /// It is stored at once in an attribute, whose object is an operand.
    SetAttribute(Name),
    /// It is stored at once in an item, whose container and key are operands.
    SetItem,
}

const STEP_SHIFT: u32 = 3;
const PAYLOAD_SHIFT: u32 = 6;

impl Growth {
    pub fn encode(self) -> u32 {
        let (step, payload) = match self.step {
            Step::Defer => (0, 0),
            Step::DeferUnshared(count) => (1, count),
            Step::Keep => (2, 0),
            Step::Overwrite => (3, 0),
            Step::SetAttribute(name) => (4, name.0),
            Step::SetItem => (5, 0),
        };
        assert!(payload.leading_zeros() >= PAYLOAD_SHIFT);
        u32::from(self.op == BinaryOp::BitOr)
            | u32::from(self.takes_item) << 1
            | u32::from(self.follows) << 2
            | step << STEP_SHIFT
            | payload << PAYLOAD_SHIFT
    }

    #[inline(always)]
    pub fn decode(bits: u32) -> Growth {
        let step = match bits >> STEP_SHIFT & 7 {
            0 => Step::Defer,
            1 => Step::DeferUnshared(bits >> PAYLOAD_SHIFT),
            2 => Step::Keep,
            3 => Step::Overwrite,
            4 => Step::SetAttribute(Name(bits >> PAYLOAD_SHIFT)),
            _ => Step::SetItem,
        };
        let op = if bits & 1 != 0 { BinaryOp::BitOr } else { BinaryOp::Add };
        Growth { op, takes_item: bits & 2 != 0, follows: bits & 4 != 0, step }
    }

    /// Its text in a listing, where `spell` gives that of a name.
    pub fn text<'a>(self, spell: impl FnOnce(Name) -> &'a str) -> String {
        let step = match self.step {
            Step::Defer | Step::DeferUnshared(_) => ", deferred".into(),
            Step::Keep => String::new(),
            Step::Overwrite => ", into a variable".into(),
            Step::SetAttribute(name) => format!(", into .{}", spell(name)),
            Step::SetItem => ", into an item".into(),
        };
        format!(
            "{}{}{}{step}",
            if self.follows { "then " } else { "" },
            self.op,
            if self.takes_item { " item" } else { "" }
        )
    }
}

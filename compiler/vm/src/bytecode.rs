//! The instructions of the VM, and the tables beside them.

use catnipc_abi::ids::{CallShapeId, LocationId};
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_compiler::ssa::{Const, FunctionId, GlobalId};
use catnipc_runtime::core::interrupt;
use catnipc_runtime::operations::Operation;
use cranelift_entity::PrimaryMap;

/// A place in [`Bytecode::instructions`].
pub(super) type Address = u32;

/// A register of the running function, or a static. The lowest bit marks a register's last use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Operand(i32);

impl Operand {
    pub fn register(index: u32) -> Operand {
        Operand((index as i32) << 1)
    }

    /// The static at that place in [`Bytecode::statics`].
    fn of_static(index: usize) -> Operand {
        Operand(!(index as i32) << 1)
    }

    /// Marks the operand as a last use, which the instruction that reads it releases. A result with this mark is
    /// discarded.
    pub fn last(self) -> Operand {
        Operand(self.0 | i32::from(!self.is_static()))
    }

    #[inline(always)]
    pub fn is_last(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline(always)]
    pub fn is_static(self) -> bool {
        self.0 < 0
    }

    /// A register's number. Statics count down from -1.
    #[inline(always)]
    pub fn offset(self) -> isize {
        (self.0 >> 1) as isize
    }
}

/// A run of [`Bytecode::operands`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Operands {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub left: Operand,
    pub right: Operand,
}

/// Where a branch goes if its test holds, and if not.
#[derive(Clone, Copy, Debug)]
pub(super) struct Targets {
    pub then: Address,
    pub otherwise: Address,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    Move {
        result: Operand,
        from: Operand,
    },
    Release(Operands),
    /// Serves any interrupt.
    Poll,
    StoreGlobal {
        global: Operand,
        from: Operand,
    },

    /// Any row of the runtime's table.
    Operate {
        operation: Operation,
        immediate: u32,
        result: Operand,
        operands: Operands,
    },
    /// A row that takes one operand.
    Apply {
        operation: Operation,
        immediate: u32,
        result: Operand,
        operand: Operand,
    },

    // Rows with a shortcut for their commonest operands.
    Add {
        result: Operand,
        operands: Pair,
    },
    Subtract {
        result: Operand,
        operands: Pair,
    },
    Multiply {
        result: Operand,
        operands: Pair,
    },
    Binary {
        op: BinaryOp,
        result: Operand,
        operands: Pair,
    },
    /// It reads its operands where they are, since it counts their references.
    Grow {
        growth: u32,
        result: Operand,
        operands: Operands,
    },
    Compare {
        op: CompareOp,
        result: Operand,
        operands: Pair,
    },
    Same {
        result: Operand,
        operands: Pair,
    },
    Truth {
        negated: bool,
        result: Operand,
        operand: Operand,
    },
    GetItem {
        result: Operand,
        operands: Pair,
    },
    SetItem {
        operands: Pair,
        item: Operand,
    },
    LoopItem {
        result: Operand,
        operands: Pair,
    },
    GetCapture {
        capture: u32,
        result: Operand,
        closure: Operand,
    },
    SetCapture {
        capture: u32,
        operands: Pair,
    },

    NewInstance {
        type_id: TypeId,
        result: Operand,
        fields: Operands,
    },
    HasTypeId {
        type_id: TypeId,
        result: Operand,
        operand: Operand,
    },
    IsClosureOf {
        function: FunctionId,
        result: Operand,
        operand: Operand,
    },

    Jump(Address),
    BranchTruth {
        operand: Operand,
        targets: Targets,
    },
    BranchSame {
        operands: Pair,
        targets: Targets,
    },
    BranchCompare {
        op: CompareOp,
        operands: Pair,
        targets: Targets,
    },

    /// The operands of a call are the callee, then its arguments. In tail position, a closure takes the place of the
    /// running function; any other callee's result goes to the next instruction.
    Call {
        is_tail: bool,
        shape: CallShapeId,
        result: Operand,
        operands: Operands,
    },
    CallKnown {
        is_tail: bool,
        function: FunctionId,
        result: Operand,
        operands: Operands,
    },
    /// The first operand keeps a place for the method; the receiver and the arguments follow.
    CallMethod {
        shape: CallShapeId,
        result: Operand,
        operands: Operands,
    },
    Return(Operand),
    Unreachable,
}

const _: () = assert!(size_of::<Instruction>() <= 20);

impl Instruction {
    pub fn targets_mut(&mut self) -> Option<&mut Targets> {
        match self {
            Instruction::BranchTruth { targets, .. }
            | Instruction::BranchSame { targets, .. }
            | Instruction::BranchCompare { targets, .. } => Some(targets),
            _ => None,
        }
    }
}

/// What happens when an instruction raises.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Unwinding {
    pub location: Option<LocationId>,
    /// With `None`, the exception propagates out of the function.
    pub handler: Option<Address>,
}

/// A function, whose closure and parameters arrive in its first registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Routine {
    /// The address of a [`Instruction::Poll`], which a call skips unless an interrupt is pending.
    pub entry: Address,
    /// The number of parameters, the closure included.
    pub params: u32,
    pub registers: u32,
    /// The registers, and the room above them for the operands of a call.
    pub reach: u32,
    /// Whether the code reads its closure. If not, the closure is released on entry.
    pub uses_closure: bool,
}

impl Routine {
    /// The address at which a call starts.
    #[inline(always)]
    pub fn start(&self) -> Address {
        self.entry + Address::from(!interrupt::is_pending())
    }
}

/// A value that lasts as long as the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Static {
    Global(GlobalId),
    Constant(Const),
}

#[derive(Default)]
pub(super) struct Bytecode {
    pub routines: PrimaryMap<FunctionId, Routine>,
    pub instructions: Vec<Instruction>,
    /// One for each instruction.
    pub unwinding: Vec<Unwinding>,
    pub operands: Vec<Operand>,
    pub statics: indexmap::IndexSet<Static, foldhash::fast::RandomState>,
}

impl Bytecode {
    #[inline(always)]
    pub fn list(&self, operands: Operands) -> &[Operand] {
        &self.operands[operands.start as usize..operands.end as usize]
    }

    pub fn add_list(&mut self, operands: impl IntoIterator<Item = Operand>) -> Operands {
        let start = self.operands.len() as u32;
        self.operands.extend(operands);
        Operands { start, end: self.operands.len() as u32 }
    }

    pub fn add_static(&mut self, value: Static) -> Operand {
        Operand::of_static(self.statics.insert_full(value).0)
    }

    pub fn next_address(&self) -> Address {
        self.instructions.len() as Address
    }

    pub fn push(&mut self, instruction: Instruction, location: Option<LocationId>) {
        self.instructions.push(instruction);
        self.unwinding.push(Unwinding { location, handler: None });
    }

    /// Removes the last instruction, and returns its source location.
    pub fn pop(&mut self) -> Option<LocationId> {
        self.instructions.pop();
        self.unwinding.pop()?.location
    }
}

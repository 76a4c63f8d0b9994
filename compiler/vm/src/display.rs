//! The text form of bytecode. `r3!` is the last use of a register, and `@7` is an address.

use std::fmt;

use catnipc_abi::growth::Growth;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::BinaryOp;
use catnipc_compiler::ssa::{Op, Program};
use catnipc_runtime::operations::Operation;

use super::bytecode::{Bytecode, Instruction, Operand, Pair, Static, Targets};

pub(super) struct Listing<'a> {
    pub program: &'a Program,
    pub bytecode: &'a Bytecode,
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.bytecode;
        let ends = code.routines.values().skip(1).map(|next| next.entry).chain([code.next_address()]);
        for ((id, routine), end) in code.routines.iter().zip(ends) {
            writeln!(f, "function {id}:{}, registers: {}", self.program.function_name(id), routine.registers)?;
            for at in routine.entry..end {
                write!(f, "{at:6}  {}", self.instruction(code.instructions[at as usize]).trim_end())?;
                if let Some(handler) = code.unwinding[at as usize].handler {
                    write!(f, "  raised @{handler}")?;
                }
                writeln!(f)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn instruction(&self, instruction: Instruction) -> String {
        use {Instruction as I, Operation as O};
        let list = |operands| self.bytecode.list(operands);
        let pair = |Pair { left, right }| [left, right];
        let text = |op: Op, operands: &[Operand]| format!("{} {}", self.program.op_text(op), self.operands(operands));
        let row = |operation, immediate, operands: &[Operand]| text(Op::Runtime(operation, immediate), operands);
        let binary = |op: BinaryOp, operands| row(O::Binary, op.into(), &pair(operands));
        let assign = |result: Operand, value: String| match result.is_last() {
            true => value,
            false => format!("{} = {value}", self.operand(result)),
        };
        let call = |is_tail, result, call: String| if is_tail { format!("tail {call}") } else { assign(result, call) };
        let branch = |test: String, Targets { then, otherwise }| format!("if {test} then @{then} else @{otherwise}");
        match instruction {
            I::Move { result, from } | I::StoreGlobal { global: result, from } => assign(result, self.operand(from)),
            I::Release(operands) => format!("release {}", self.operands(list(operands))),
            I::Poll => "poll".into(),
            I::Operate { operation, immediate, result, operands } => assign(
                result,
                row(operation, Immediate::decode(operation.signature().immediate, immediate), list(operands)),
            ),
            I::Apply { operation, immediate, result, operand } => assign(
                result,
                row(operation, Immediate::decode(operation.signature().immediate, immediate), &[operand]),
            ),
            I::Add { result, operands } => assign(result, binary(BinaryOp::Add, operands)),
            I::Subtract { result, operands } => assign(result, binary(BinaryOp::Sub, operands)),
            I::Multiply { result, operands } => assign(result, binary(BinaryOp::Mul, operands)),
            I::Binary { op, result, operands } => assign(result, binary(op, operands)),
            I::Grow { growth, result, operands } => {
                assign(result, row(O::Grow, Growth::decode(growth).into(), list(operands)))
            }
            I::Compare { op, result, operands } => assign(result, row(O::Compare, op.into(), &pair(operands))),
            I::Same { result, operands } => assign(result, row(O::Same, Immediate::None, &pair(operands))),
            I::Truth { negated: false, result, operand } => assign(result, row(O::Truth, Immediate::None, &[operand])),
            I::Truth { negated: true, result, operand } => assign(result, text(Op::Not, &[operand])),
            I::GetItem { result, operands } => assign(result, row(O::GetItem, Immediate::None, &pair(operands))),
            I::SetItem { operands: Pair { left, right }, item } => {
                row(O::SetItem, Immediate::None, &[left, right, item])
            }
            I::LoopItem { result, operands } => assign(result, row(O::LoopItem, Immediate::None, &pair(operands))),
            I::GetCapture { capture, result, closure } => {
                assign(result, row(O::GetCapture, capture.into(), &[closure]))
            }
            I::SetCapture { capture, operands } => row(O::SetCapture, capture.into(), &pair(operands)),
            I::NewInstance { type_id, result, fields } => assign(result, text(Op::NewInstance(type_id), list(fields))),
            I::HasTypeId { type_id, result, operand } => assign(result, text(Op::HasTypeId(type_id), &[operand])),
            I::IsClosureOf { function, result, operand } => assign(result, text(Op::IsClosureOf(function), &[operand])),
            I::Jump(to) => format!("jump @{to}"),
            I::BranchTruth { operand, targets } => branch(self.operand(operand), targets),
            I::BranchSame { operands, targets } => branch(row(O::Same, Immediate::None, &pair(operands)), targets),
            I::BranchCompare { op, operands, targets } => branch(row(O::Compare, op.into(), &pair(operands)), targets),
            I::Call { is_tail, shape, result, operands } => {
                call(is_tail, result, row(O::Call, shape.into(), list(operands)))
            }
            I::CallKnown { is_tail, function, result, operands } => {
                call(is_tail, result, text(Op::CallKnown(function), list(operands)))
            }
            I::CallMethod { shape, result, operands } => {
                assign(result, row(O::CallMethod, shape.into(), &list(operands)[1..]))
            }
            I::Return(operand) => format!("return {}", self.operand(operand)),
            I::Unreachable => "unreachable".into(),
        }
    }

    fn operands(&self, operands: &[Operand]) -> String {
        operands.iter().map(|&operand| self.operand(operand)).collect::<Vec<_>>().join(", ")
    }

    fn operand(&self, operand: Operand) -> String {
        if !operand.is_static() {
            return format!("r{}{}", operand.offset(), if operand.is_last() { "!" } else { "" });
        }
        match self.bytecode.statics[!operand.offset() as usize] {
            Static::Global(global) => format!("global:{}", self.program.global_names[global]),
            Static::Constant(constant) => self.program.constant_text(constant),
        }
    }
}

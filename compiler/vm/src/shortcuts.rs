//! The operations that the VM does itself for the commonest operands. All else goes to the runtime.

use catnipc_abi::growth::Growth;
use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_runtime::operations::Operation;
use catnipc_runtime::protocol::{arith, compare};
use catnipc_runtime::{Closure, List, Result, Value};

use super::bytecode::{Operand, Pair};
use super::frames::Frames;

impl Frames {
    /// Runs a row of the runtime's table.
    #[inline(never)]
    pub(super) fn operate(&mut self, operation: Operation, immediate: u32, operands: &[Operand]) -> Result<Value> {
        self.with_staged(operands, |staged| operation.function()(immediate, staged))
    }

    #[inline(always)]
    pub(super) fn with_staged<T>(&mut self, operands: &[Operand], work: impl FnOnce(&[Value]) -> T) -> T {
        let staged = self.stage(operands);
        let outcome = work(staged);
        staged.fill_with(Value::default);
        outcome
    }

    #[inline(always)]
    pub(super) fn with_one<T>(&mut self, operand: Operand, work: impl FnOnce(&Value) -> T) -> T {
        let outcome = work(self.get(operand));
        self.finish(operand);
        outcome
    }

    #[inline(always)]
    pub(super) fn with_pair<T>(&mut self, Pair { left, right }: Pair, work: impl FnOnce(&Value, &Value) -> T) -> T {
        let outcome = work(self.get(left), self.get(right));
        self.finish(left);
        self.finish(right);
        outcome
    }

    /// Runs a binary operator. The fast path releases nothing, since its operands are not on the heap.
    #[inline(always)]
    pub(super) fn binary(&mut self, op: BinaryOp, result: Operand, operands: Pair) -> Result<()> {
        match on_numbers(op, self.get(operands.left), self.get(operands.right)) {
            Some(value) => self.set(result, value),
            None => self.any_binary(op, result, operands)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn any_binary(&mut self, op: BinaryOp, result: Operand, operands: Pair) -> Result<()> {
        let value = if operands.left.is_last() {
            let left = self.take(operands.left);
            self.with_one(operands.right, |right| arith::binary_in_place(op, left, right))
        } else {
            self.with_pair(operands, |left, right| arith::binary(op, left, right))
        };
        value.map(|value| self.set(result, value))
    }

    #[inline(never)]
    pub(super) fn grow_operand(&mut self, growth: u32, result: Operand, operands: &[Operand]) -> Result<()> {
        let growth = Growth::decode(growth);
        let (left, right) = (self.get(operands[if growth.follows { 2 } else { 0 }]), self.get(operands[1]));
        let value = match on_numbers(growth.op, left, right).filter(|_| !growth.takes_item) {
            Some(number) => Ok(number),
            None => arith::grow(growth, operands.iter().map(|&operand| self.get(operand))),
        };
        operands.iter().for_each(|&operand| self.finish(operand));
        value.map(|value| self.deliver(result, value))
    }

    #[inline(always)]
    fn compare_numbers(&self, op: CompareOp, Pair { left, right }: Pair) -> Option<bool> {
        let (left, right) = (self.get(left), self.get(right));
        match (left.as_small_int(), right.as_small_int()) {
            (Some(a), Some(b)) => holds(op, a, b),
            _ => holds(op, as_real(left)?, as_real(right)?),
        }
    }

    #[inline(always)]
    pub(super) fn compare(&mut self, op: CompareOp, operands: Pair) -> Result<Value> {
        match self.compare_numbers(op, operands) {
            Some(truth) => Ok(truth.into()),
            None => self.with_pair(operands, |left, right| compare::compare(op, left, right)),
        }
    }

    /// The truth of a comparison.
    #[inline(always)]
    pub(super) fn test(&mut self, op: CompareOp, operands: Pair) -> Result<bool> {
        self.compare_numbers(op, operands).map_or_else(|| self.any_test(op, operands), Ok)
    }

    #[inline(never)]
    fn any_test(&mut self, op: CompareOp, operands: Pair) -> Result<bool> {
        self.with_pair(operands, |left, right| compare::test(op, left, right))
    }

    #[inline(always)]
    pub(super) fn truth(&mut self, operand: Operand) -> bool {
        self.get(operand).as_bool().unwrap_or_else(|| self.with_one(operand, compare::plain_truth))
    }

    /// `GetItem` or `LoopItem`, which agree on a position within a list.
    #[inline(always)]
    pub(super) fn item(&mut self, operation: Operation, result: Operand, operands: Pair) -> Result<()> {
        let item = match self.list_position(operands).and_then(|(list, at)| list.stored(at)) {
            Some(item) => {
                self.finish(operands.left);
                item
            }
            None => self.operate(operation, 0, &[operands.left, operands.right])?,
        };
        self.set(result, item);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn set_item(&mut self, operands: Pair, item: Operand) -> Result<()> {
        self.get(operands.left).write_barrier();
        let Some((list, at)) = self.list_position(operands).filter(|&(list, at)| at < list.stored_len()) else {
            return self.operate(Operation::SetItem, 0, &[operands.left, operands.right, item]).map(drop);
        };
        list.set(at, self.get(item).clone());
        self.finish(operands.left);
        self.finish(item);
        Ok(())
    }

    /// Returns the operands as a list and a position. A negative integer becomes a position beyond any list.
    #[inline(always)]
    fn list_position(&self, Pair { left, right }: Pair) -> Option<(&List, usize)> {
        Some((self.get(left).as_list()?, self.get(right).as_small_int()? as usize))
    }
}

#[inline(always)]
pub(super) fn closure_of(closure: &Value) -> &Closure {
    closure.as_closure().expect("code reaches captures only through their closure")
}

/// A float, or a small integer, which a float holds exactly.
#[inline(always)]
fn as_real(value: &Value) -> Option<f64> {
    value.as_float().or_else(|| value.as_small_int().map(|n| n as f64))
}

#[inline(always)]
fn on_numbers(op: BinaryOp, left: &Value, right: &Value) -> Option<Value> {
    match (left.as_small_int(), right.as_small_int()) {
        (Some(a), Some(b)) => on_integers(op, a, b),
        _ => as_real(left).zip(as_real(right)).and_then(|(a, b)| on_floats(op, a, b)),
    }
}

#[inline(always)]
fn on_integers(op: BinaryOp, a: i64, b: i64) -> Option<Value> {
    Some(Value::from(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.checked_mul(b)?,
        BinaryOp::Div => return on_floats(op, a as f64, b as f64),
        BinaryOp::FloorDiv if b > 0 => a.div_euclid(b),
        BinaryOp::Mod if b > 0 => a.rem_euclid(b),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        _ => return None,
    }))
}

#[inline(always)]
fn on_floats(op: BinaryOp, a: f64, b: f64) -> Option<Value> {
    Some(Value::from(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div if b != 0.0 => a / b,
        _ => return None,
    }))
}

/// Whether one of the six comparisons holds. It tests bits, to spare the loop a second dispatch.
#[inline(always)]
fn holds<T: PartialOrd>(op: CompareOp, a: T, b: T) -> Option<bool> {
    const LESS: u8 = 1;
    const EQUAL: u8 = 2;
    const GREATER: u8 = 4;
    let accepted = match op {
        CompareOp::Eq => EQUAL,
        CompareOp::Ne => LESS | GREATER,
        CompareOp::Lt => LESS,
        CompareOp::Le => LESS | EQUAL,
        CompareOp::Gt => GREATER,
        CompareOp::Ge => GREATER | EQUAL,
        _ => return None,
    };
    Some(accepted >> (a.partial_cmp(&b)? as i8 + 1) & 1 != 0)
}

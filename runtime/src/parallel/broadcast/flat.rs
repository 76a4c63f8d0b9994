//! Broadcast over lists of unboxed integers or floats, as loops that vectorise.
//!
//! A function here returns `None` unless its result is exactly that of the scalar operators: when an
//! item would overflow, raise or be rounded, the caller starts again with those.

use std::borrow::Cow;

use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};

use crate::core::heap;
use crate::protocol::arith;
use crate::sys::vectors::{collect, widest};
use crate::{Items, List, Value};

/// A right operand: one number for all the items, or one for each.
#[derive(Clone, Copy)]
pub(super) enum Operand<'a, T> {
    One(T),
    Each(&'a [T]),
}

impl<T: Copy> Operand<'_, T> {
    #[inline(always)]
    fn all(self, test: impl Fn(T) -> bool) -> bool {
        match self {
            Operand::One(only) => test(only),
            Operand::Each(each) => widest(|| each.iter().fold(true, |so_far, &number| so_far & test(number))),
        }
    }

    #[inline(always)]
    fn combine<R>(self, left: &[T], apply: impl Fn(T, T) -> R) -> Vec<R> {
        match self {
            Operand::One(right) => each(left, move |left| apply(left, right)),
            Operand::Each(right) => collect(left.iter().zip(right).map(|(&left, &right)| apply(left, right))),
        }
    }
}

#[inline(always)]
fn each<T: Copy, R>(numbers: &[T], apply: impl FnMut(T) -> R) -> Vec<R> {
    collect(numbers.iter().copied().map(apply))
}

#[derive(Clone, Copy)]
pub(super) enum Numbers<'a> {
    Ints(Operand<'a, i64>),
    Floats(Operand<'a, f64>),
}

impl<'a> Numbers<'a> {
    pub(super) fn each(items: &'a Items) -> Option<Numbers<'a>> {
        match items {
            Items::Ints(ints) => Some(Numbers::Ints(Operand::Each(ints))),
            Items::Floats(floats) => Some(Numbers::Floats(Operand::Each(floats))),
            _ => None,
        }
    }

    pub(super) fn one(value: &Value) -> Option<Numbers<'a>> {
        let int = value.as_int().map(|n| Numbers::Ints(Operand::One(n)));
        int.or_else(|| value.as_float().map(|x| Numbers::Floats(Operand::One(x))))
    }
}

pub(super) fn numeric_list(value: &Value) -> Option<&List> {
    // Without room for a result and a converted copy, the general loop is used, which can raise `MemoryError`.
    heap::check_size(value.as_list()?.len(), 2 * size_of::<f64>()).ok()?;
    value.as_list().filter(|_| matches!(value.type_id(), TypeId::LIST_INT | TypeId::LIST_FLOAT))
}

/// Runs `work` on the storage of `target` and on `operand`: a number, or a list of the same length.
fn with_numbers(target: &Value, operand: &Value, work: impl Fn(&Items, Numbers) -> Option<Items>) -> Option<Value> {
    let list = numeric_list(target)?;
    let results = list.with_items(|left| match operand.as_list() {
        Some(other) if other.is(list) => work(left, Numbers::each(left)?),
        Some(other) => other.with_items(|right| work(left, Numbers::each(right)?)),
        None => work(left, Numbers::one(operand)?),
    });
    results.map(Value::from)
}

fn is_exact_as_float(n: i64) -> bool {
    n.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS
}

fn widened(ints: &[i64]) -> Option<Vec<f64>> {
    Operand::Each(ints).all(is_exact_as_float).then(|| each(ints, |n| n as f64))
}

/// Runs `work` on both operands as floats, if that changes no number.
fn as_floats<R>(left: &Items, right: Numbers, work: impl FnOnce(&[f64], Operand<f64>) -> Option<R>) -> Option<R> {
    let left: Cow<[f64]> = match left {
        Items::Floats(floats) => floats.into(),
        Items::Ints(ints) => widened(ints)?.into(),
        _ => return None,
    };
    let converted;
    let right = match right {
        Numbers::Floats(right) => right,
        Numbers::Ints(Operand::One(n)) => is_exact_as_float(n).then_some(Operand::One(n as f64))?,
        Numbers::Ints(Operand::Each(ints)) => {
            converted = widened(ints)?;
            Operand::Each(&converted)
        }
    };
    work(&left, right)
}

pub(super) fn binary(op: BinaryOp, target: &Value, operand: &Value) -> Option<Value> {
    with_numbers(target, operand, |left, right| apply_binary(op, left, right))
}

pub(super) fn apply_binary(op: BinaryOp, left: &Items, right: Numbers) -> Option<Items> {
    match (left, right) {
        (Items::Ints(left), Numbers::Ints(right)) if op != BinaryOp::Div => on_ints(op, left, right).map(Items::Ints),
        _ => as_floats(left, right, |left, right| on_floats(op, left, right)).map(Items::Floats),
    }
}

/// A function of the library that gives what `function` gives, whenever that is finite.
#[inline(always)]
pub(super) fn apply_function(items: &Items, function: impl Fn(f64) -> f64) -> Option<Items> {
    as_floats(items, Numbers::Floats(Operand::One(0.0)), |all, _| if_finite(each(all, function))).map(Items::Floats)
}

fn if_finite(floats: Vec<f64>) -> Option<Vec<f64>> {
    Operand::Each(&floats).all(f64::is_finite).then_some(floats)
}

/// `apply` gives a wrapped result, and a word whose sign bit tells that it is wrong.
#[inline(always)]
fn unless_overflow(left: &[i64], right: Operand<i64>, apply: impl Fn(i64, i64) -> (i64, i64)) -> Option<Vec<i64>> {
    let signs = widest(
        #[inline(always)]
        || match right {
            Operand::One(b) => left.iter().fold(0, |signs, &a| signs | apply(a, b).1),
            Operand::Each(right) => left.iter().zip(right).fold(0, |signs, (&a, &b)| signs | apply(a, b).1),
        },
    );
    (signs >= 0).then(|| right.combine(left, |a, b| apply(a, b).0))
}

fn on_ints(op: BinaryOp, left: &[i64], right: Operand<i64>) -> Option<Vec<i64>> {
    const SMALL: i64 = 1 << 32;
    let flagged = |(result, overflows): (i64, bool)| (result, -i64::from(overflows));
    let is_below_64 = |n| (0..64).contains(&n);
    match op {
        BinaryOp::Add => unless_overflow(left, right, |a, b| {
            let sum = a.wrapping_add(b);
            (sum, (a ^ sum) & (b ^ sum))
        }),
        BinaryOp::Sub => unless_overflow(left, right, |a, b| {
            let difference = a.wrapping_sub(b);
            (difference, (a ^ b) & (a ^ difference))
        }),
        BinaryOp::Mul => unless_overflow(left, right, |a, b| flagged(a.overflowing_mul(b))),
        BinaryOp::Pow if right.all(is_below_64) => {
            unless_overflow(left, right, |a, b| flagged(a.overflowing_pow(b as u32)))
        }
        BinaryOp::Shl if right.all(is_below_64) => {
            unless_overflow(left, right, |a, b| flagged((a << b, (a << b) >> b != a)))
        }
        BinaryOp::Shr if right.all(is_below_64) => Some(right.combine(left, |a, b| a >> b)),
        BinaryOp::FloorDiv | BinaryOp::Mod
            if let Operand::One(divisor @ 2..SMALL) = right
                && left.len() > 1
                && Operand::Each(left).all(|a| (0..SMALL).contains(&a)) =>
        {
            // Multiplying by the reciprocal is exact for such numbers (Lemire, Kaser and Kurz, 2019).
            let reciprocal = u128::from(u64::MAX / divisor as u64 + 1);
            let quotient = move |a: i64| ((reciprocal * u128::from(a as u64)) >> 64) as i64;
            Some(if op == BinaryOp::Mod {
                each(left, move |a| a - quotient(a) * divisor)
            } else {
                each(left, quotient)
            })
        }
        // With a positive divisor, Euclidean division rounds down.
        BinaryOp::FloorDiv if right.all(|b| b > 0) => Some(right.combine(left, i64::div_euclid)),
        BinaryOp::Mod if right.all(|b| b > 0) => Some(right.combine(left, i64::rem_euclid)),
        BinaryOp::BitAnd => Some(right.combine(left, |a, b| a & b)),
        BinaryOp::BitOr => Some(right.combine(left, |a, b| a | b)),
        BinaryOp::BitXor => Some(right.combine(left, |a, b| a ^ b)),
        _ => None,
    }
}

fn on_floats(op: BinaryOp, left: &[f64], right: Operand<f64>) -> Option<Vec<f64>> {
    let can_divide = || right.all(|b| b != 0.0);
    Some(match op {
        BinaryOp::Add => right.combine(left, |a, b| a + b),
        BinaryOp::Sub => right.combine(left, |a, b| a - b),
        BinaryOp::Mul => right.combine(left, |a, b| a * b),
        BinaryOp::Div if can_divide() => right.combine(left, |a, b| a / b),
        BinaryOp::FloorDiv if can_divide() => right.combine(left, arith::float_floor_div),
        BinaryOp::Mod if can_divide() => right.combine(left, arith::float_mod),
        BinaryOp::Pow => if_finite(match right {
            Operand::One(2.0) => each(left, |a| arith::float_pow(a, 2.0)),
            Operand::One(0.5) if Operand::Each(left).all(|a| a >= 0.0) => each(left, |a| a.sqrt() + 0.0),
            _ => right.combine(left, arith::float_pow),
        })?,
        _ => return None,
    })
}

pub(super) fn test_each(op: CompareOp, left: &Items, right: Numbers) -> Option<Vec<bool>> {
    fn test<T: Copy + PartialOrd>(op: CompareOp, left: &[T], right: Operand<T>) -> Option<Vec<bool>> {
        Some(match op {
            CompareOp::Eq => right.combine(left, |a, b| a == b),
            CompareOp::Ne => right.combine(left, |a, b| a != b),
            CompareOp::Lt => right.combine(left, |a, b| a < b),
            CompareOp::Le => right.combine(left, |a, b| a <= b),
            CompareOp::Gt => right.combine(left, |a, b| a > b),
            CompareOp::Ge => right.combine(left, |a, b| a >= b),
            _ => return None,
        })
    }
    match (left, right) {
        (Items::Ints(left), Numbers::Ints(right)) => test(op, left, right),
        _ => as_floats(left, right, |left, right| test(op, left, right)),
    }
}

pub(super) fn compare(op: CompareOp, target: &Value, operand: &Value) -> Option<Value> {
    with_numbers(target, operand, |left, right| test_each(op, left, right).map(Items::Bools))
}

pub(super) fn unary(op: UnaryOp, target: &Value) -> Option<Value> {
    numeric_list(target)?.with_items(|items| apply_unary(op, items)).map(Value::from)
}

pub(super) fn apply_unary(op: UnaryOp, items: &Items) -> Option<Items> {
    match (op, items) {
        (UnaryOp::Neg, Items::Floats(floats)) => Some(Items::Floats(each(floats, |x| -x))),
        (UnaryOp::Abs, Items::Floats(floats)) => Some(Items::Floats(each(floats, f64::abs))),
        (UnaryOp::Neg, Items::Ints(ints)) if !ints.contains(&i64::MIN) => Some(Items::Ints(each(ints, |n| -n))),
        (UnaryOp::Abs, Items::Ints(ints)) if !ints.contains(&i64::MIN) => Some(Items::Ints(each(ints, i64::abs))),
        (UnaryOp::Invert, Items::Ints(ints)) => Some(Items::Ints(each(ints, |n| !n))),
        _ => None,
    }
}

pub(super) fn keep(items: &Items, flags: &[bool]) -> Option<Items> {
    /// Every item is stored and only the position depends on its flag, so no branch is mispredicted.
    fn keep<T: Copy + Default>(numbers: &[T], flags: &[bool]) -> Vec<T> {
        let mut kept = vec![T::default(); flags.iter().filter(|&&flag| flag).count() + 1];
        let mut count = 0;
        for (&number, &flag) in numbers.iter().zip(flags) {
            kept[count] = number;
            count += usize::from(flag);
        }
        kept.truncate(count);
        kept
    }
    match items {
        Items::Ints(ints) => Some(Items::Ints(keep(ints, flags))),
        Items::Floats(floats) => Some(Items::Floats(keep(floats, flags))),
        _ => None,
    }
}

/// The items of `target` whose flag is set.
pub(super) fn select(target: &Value, flags: &[bool]) -> Option<Value> {
    let list = numeric_list(target).filter(|list| list.len() == flags.len())?;
    list.with_items(|items| keep(items, flags)).map(Value::from)
}

/// The items of `target` for which `item op operand` holds.
pub(super) fn filter(op: CompareOp, target: &Value, operand: &Value) -> Option<Value> {
    let right = Numbers::one(operand)?;
    numeric_list(target)?.with_items(|items| keep(items, &test_each(op, items, right)?)).map(Value::from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Result;

    fn assert_agrees(flat: Option<Value>, scalar: impl FnOnce() -> Result<Value>) -> usize {
        let Some(flat) = flat else { return 0 };
        assert_eq!(format!("{flat:?}"), format!("[{:?}]", scalar().unwrap()));
        1
    }

    #[test]
    fn division_by_a_reciprocal_is_exact() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut number = || random.i64(0..1 << 32) >> random.u8(..32);
        for divisor in Vec::from_iter((0..2000).map(|_| number().max(2))).into_iter().chain([u32::MAX.into(), 1 << 31])
        {
            let top = i64::from(u32::MAX) / divisor * divisor;
            let all = [0, divisor - 1, divisor, top - 1, top, u32::MAX.into(), number()];
            assert_eq!(on_ints(BinaryOp::FloorDiv, &all, Operand::One(divisor)).unwrap(), all.map(|n| n / divisor));
            assert_eq!(on_ints(BinaryOp::Mod, &all, Operand::One(divisor)).unwrap(), all.map(|n| n % divisor));
        }
    }

    #[test]
    fn every_loop_agrees_with_the_scalar_operator() {
        let ints = [0, 1, -1, 2, -7, 62, 63, 64, (1 << 53) + 1, 1 << 62, i64::MAX, i64::MIN].map(Value::from);
        let floats = [0.0, -0.0, 0.1, 0.5, 2.0, -2.5, 9007199254740992.0, f64::INFINITY, f64::NAN].map(Value::from);
        let mut taken = 0;
        for left in ints.iter().chain(&floats) {
            let target = List::of([left.clone()]);
            for op in UnaryOp::ALL {
                taken += assert_agrees(unary(op, &target), || arith::unary(op, left));
            }
            for right in ints.iter().chain(&floats) {
                for operand in [right.clone(), List::of([right.clone()])] {
                    for op in BinaryOp::ALL {
                        taken += assert_agrees(binary(op, &target, &operand), || arith::binary(op, left, right));
                    }
                    for op in CompareOp::ALL {
                        let scalar = || crate::protocol::compare::compare(op, left, right);
                        taken += assert_agrees(compare(op, &target, &operand), scalar);
                    }
                }
            }
        }
        assert!(taken > 5000, "only {taken} cases took a loop");
    }
}

//! Broadcast: maps, zips, filters and masks.
//!
//! Flat lists of numbers take the loops of `flat`; everything else, and whatever could raise,
//! takes the scalar operators item by item.

mod chain;
mod flat;
mod traverse;

pub use chain::Stage;
pub(crate) use chain::map_chain;

pub use traverse::is_leaf;
use traverse::{Descent, Gathered, filter};
pub(crate) use traverse::{map_items, map_leaves};

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};

use crate::protocol::compare::{self, truth};
use crate::protocol::{arith, call, foreign, iter, text};
use crate::types::structs::private_copy;
use crate::{Error, Items, Result, Value, View};

/// An operator with two operands, which zips when its right operand is a list or a tuple.
#[derive(Clone, Copy)]
enum Infix {
    Binary(BinaryOp),
    Compare(CompareOp),
}

impl Infix {
    fn apply(self, item: &Value, operand: &Value) -> Result<Value> {
        match self {
            Infix::Binary(op) => arith::binary(op, &private_copy(item), operand),
            Infix::Compare(op) => compare::compare(op, &private_copy(item), operand),
        }
    }

    fn apply_flat(self, target: &Value, operand: &Value) -> Option<Value> {
        match self {
            Infix::Binary(op) => flat::binary(op, target, operand),
            Infix::Compare(op) => flat::compare(op, target, operand),
        }
    }

    fn map(self, target: &Value, operand: &Value) -> Result<Value> {
        if let Some(operand) = as_sequence(operand)? {
            return self.zip(target, &operand, Descent::START);
        }
        Descent::START.map(target, &|row| self.apply_flat(row, operand), &mut |leaf| self.apply(leaf, operand))
    }

    fn zip(self, target: &Value, operand: &Value, descent: Descent) -> Result<Value> {
        let Some(sequence) = as_sequence(target)? else {
            let [target, operand] = [target, operand].map(text::type_name);
            return Err(Error::type_error(format!("Cannot broadcast {target} with {operand}")));
        };
        if as_sequence(&sequence_item(&sequence, 0).unwrap_or_default())?.is_some() {
            let descent = descent.enter(target)?;
            return map_items(&sequence, &mut |row| self.zip(row, operand, descent));
        }
        let target = &sequence;
        let [length, other_length] = [target, operand].map(|side| sequence_length(side).unwrap_or(0));
        if length != other_length {
            return Err(Error::value(format!("Broadcast size mismatch: {length} vs {other_length}")));
        }
        if let Some(result) = self.apply_flat(target, operand) {
            return Ok(result);
        }
        let mut results = Gathered::like(target);
        for (item, other) in (0..).map_while(|at| sequence_item(target, at).zip(sequence_item(operand, at))) {
            results.push(self.apply(&item, &other)?);
        }
        Ok(results.finish())
    }
}

/// A list or a tuple. For an object of Python's whose type derives from one, it is a copy of that very type.
fn as_sequence(value: &Value) -> Result<Option<Value>> {
    match value.as_object().filter(|object| object.foreign().is_some()).map(|object| object.type_of()).as_deref() {
        Some("list") => foreign::as_built_in(value).transpose(),
        Some(_) => Ok(value.plain().as_tuple().map(|items| items.to_value())),
        None => Ok(sequence_length(value).map(|_| value.clone())),
    }
}

fn sequence_length(value: &Value) -> Option<usize> {
    match value.view() {
        View::List(list) => Some(list.len()),
        View::Tuple(tuple) => Some(tuple.len()),
        _ => None,
    }
}

fn sequence_item(sequence: &Value, at: usize) -> Option<Value> {
    sequence.as_list().map_or_else(|| sequence.as_tuple()?.get(at).cloned(), |list| list.get(at))
}

fn logical(is_and: u32, item: &Value, operand: &Value) -> Result<bool> {
    Ok(if is_and == 1 { truth(item)? && truth(operand)? } else { truth(item)? || truth(operand)? })
}

pub(crate) fn map_binary(op: BinaryOp, target: &Value, operand: &Value) -> Result<Value> {
    Infix::Binary(op).map(target, operand)
}

pub(crate) fn map_compare(op: CompareOp, target: &Value, operand: &Value) -> Result<Value> {
    Infix::Compare(op).map(target, operand)
}

pub(crate) fn map_logical(is_and: u32, target: &Value, operand: &Value) -> Result<Value> {
    map_leaves(target, &mut |leaf| Ok(logical(is_and, leaf, operand)?.into()))
}

pub(crate) fn map_unary(op: UnaryOp, target: &Value) -> Result<Value> {
    Descent::START.map(target, &|row| flat::unary(op, row), &mut |leaf| arith::unary(op, &private_copy(leaf)))
}

/// `target.[operand]`, for a function or a mask.
pub(crate) fn map_with(target: &Value, operand: &Value) -> Result<Value> {
    if call::is_callable(operand) {
        map_leaves(target, &mut |leaf| call::callback(operand, std::slice::from_ref(leaf)))
    } else if let Some(mask) = as_sequence(operand)? {
        apply_mask(target, &mask)
    } else {
        Err(Error::type_error(format!("Invalid broadcast operator: {}", text::repr(operand)?)))
    }
}

fn apply_mask(target: &Value, mask: &Value) -> Result<Value> {
    let unboxed = |items: &Items| if let Items::Bools(flags) = items { Some(flags.clone()) } else { None };
    let boxed = || (0..).map_while(|at| sequence_item(mask, at)).map(|flag| flag.as_bool()).collect();
    let flags: Option<Vec<bool>> = mask.as_list().and_then(|list| list.with_items(unboxed)).or_else(boxed);
    let Some(flags) = flags else {
        let kind = text::type_name(mask);
        return Err(Error::type_error(format!(
            "Mask must be a list or tuple of booleans, got {kind} with non-boolean elements"
        )));
    };
    if !iter::is_iterable(target) {
        return Err(Error::type_error(format!("Cannot filter {} with boolean mask", text::type_name(target))));
    }
    if let Some(selected) = flat::select(target, &flags) {
        return Ok(selected);
    }
    let items = iter::collect(target)?;
    if items.len() != flags.len() {
        let (items, flags) = (items.len(), flags.len());
        return Err(Error::value(format!("Mask size mismatch: target has {items} elements, mask has {flags}")));
    }
    let mut kept = Gathered::like(target);
    items.into_iter().zip(flags).filter(|&(_, flag)| flag).for_each(|(item, _)| kept.push(item));
    Ok(kept.finish())
}

pub(crate) fn filter_binary(op: BinaryOp, target: &Value, operand: &Value) -> Result<Value> {
    filter(target, &mut |item| Infix::Binary(op).apply(item, operand))
}

pub(crate) fn filter_compare(op: CompareOp, target: &Value, operand: &Value) -> Result<Value> {
    flat::filter(op, target, operand)
        .map_or_else(|| filter(target, &mut |it| Infix::Compare(op).apply(it, operand)), Ok)
}

pub(crate) fn filter_logical(is_and: u32, target: &Value, operand: &Value) -> Result<Value> {
    filter(target, &mut |item| Ok(logical(is_and, item, operand)?.into()))
}

pub(crate) fn filter_unary(op: UnaryOp, target: &Value) -> Result<Value> {
    filter(target, &mut |item| arith::unary(op, &private_copy(item)))
}

pub(crate) fn filter_with(target: &Value, test: &Value) -> Result<Value> {
    if !call::is_callable(test) {
        return Err(Error::type_error(format!("Invalid filter condition: {}", text::repr(test)?)));
    }
    filter(target, &mut |item| call::callback(test, std::slice::from_ref(item)))
}

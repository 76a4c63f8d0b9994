//! The operations that are too small, or too close to generated code, to have a module of their own.

use catnipc_abi::ids::{FunctionId, LocationId};
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::BinaryOp;

use super::Operation;
use crate::core::watch::Watchable;
use crate::core::{heap, program, sync};
use crate::parallel::broadcast;
use crate::protocol::{arith, call, iter};
use crate::types::complex::Complex;
use crate::types::dict::Dict;
use crate::types::{bytes, structs};
use crate::{Closure, CodePoint, Error, Items, List, Name, Result, Value};

/// Panics if safe Rust could corrupt memory by running `operation` now, through [`Operation::function`].
#[inline(always)]
pub(super) fn check_safe_call(operation: Operation) {
    use Operation::*;
    match operation {
        AdjustSharedRefcount | PrepareFrameState | Refill | Destroy | StageCall | StageMethodCall => {
            panic!("only machine code may run {operation:?}")
        }
        MakeClosure | SetCapture | Declare => program::assert_interpreted(),
        _ => {}
    }
}

pub(super) fn make_list_for(model: &Value) -> Value {
    make_list_of(TypeId::LIST_ANY, model)
}

pub(super) fn make_list_of(storage: TypeId, model: &Value) -> Value {
    List::with_capacity(storage, model.as_list().map_or(0, List::stored_len))
}

pub(super) fn broadcasts_to_list(target: &Value) -> bool {
    let fits = || target.as_list().is_some() || iter::check_fits(target).is_ok();
    !broadcast::is_leaf(target) && target.as_tuple().is_none() && fits()
}

pub(super) fn copy_for(function: FunctionId, value: &Value, param: i64) -> Value {
    structs::copy_for(value, program::program().metadata.functions[function].reads(param as usize))
}

pub(super) fn copy_list(list: &Value) -> Value {
    list.as_list().map_or_else(Items::default, List::items).into()
}

pub(super) fn list_push(list: &Value, item: Value) {
    known_list(list).push(item);
}

pub(super) fn note_store(container: &Value, item: &Value) {
    match container.downcast::<Dict>() {
        Some(dict) => dict.note_store(None, item),
        None => known_list(container).note_store(None, item),
    }
}

fn known_list(list: &Value) -> &List {
    list.as_list().expect("code has checked that it is a list")
}

pub(super) fn list_item(list: &Value, index: i64) -> Value {
    known_list(list).stored(index as usize).expect("code has checked the index")
}

pub(super) fn set_list_item(list: &Value, index: i64, item: &Value) {
    known_list(list).set(index as usize, item.clone());
}

pub(super) fn pop_list_item(list: &Value) -> Value {
    known_list(list).pop().expect("code has checked the length")
}

pub(super) fn mix_list(list: &Value) {
    list.as_list().inspect(|list| list.mix());
}

pub(super) fn push_number(list: &Value, item: Value) {
    list_push(list, item);
    if list.type_id() < TypeId::LIST_NUMBER {
        mix_list(list);
    }
}

pub(super) fn known_bytes(value: &Value) -> &[u8] {
    bytes::as_bytes(value).expect("code has checked that they are bytes")
}

pub(super) fn complex_part(number: &Value, part: i64) -> f64 {
    let number: &Complex = number.downcast().expect("code has checked that it is complex");
    if part == 0 { number.real } else { number.imag }
}

pub(super) fn tuple_item(index: u32, tuple: &Value) -> Value {
    tuple.as_tuple().expect("code takes items only from what it unpacked")[index as usize].clone()
}

fn closure(value: &Value) -> &Closure {
    value.as_closure().expect("code reaches captures only through their closure")
}

pub(super) fn get_capture(capture: u32, owner: &Value) -> Value {
    closure(owner).capture(capture as usize)
}

pub(super) fn set_capture(capture: u32, owner: &Value, value: Value) {
    closure(owner).set_capture(capture as usize, value);
}

pub(super) fn make_frame(slots: u32) -> Value {
    Items::Any(vec![Value::UNSET; slots as usize]).into()
}

pub(super) fn set_slot(slot: u32, frame: &Value, value: Value) {
    known_list(frame).set(slot as usize, value);
}

pub(super) fn raise_unknown_name(name: Name) -> Result<()> {
    Err(Error::name(name.text()))
}

pub(super) fn raise_class(name: Name, message: &Value) -> Result<()> {
    Err(Error::new(crate::core::error::builtin_class(name.text()), message.as_text().unwrap_or_default()))
}

pub(super) fn hold_unless_joined(op: BinaryOp, value: &Value, left: &Value, right: &Value) -> Value {
    if value.is(left) && arith::can_grow(op, left, right) { Value::UNSET } else { hold(value) }
}

pub(super) fn hold(value: &Value) -> Value {
    if value.header().is_some() && value.type_id() > TypeId::LAST_SCALAR { value.clone() } else { Value::UNSET }
}

pub(super) fn pass_through(location: i64) {
    call::pass_through(LocationId::from_u32(location as u32));
}

pub(super) fn prepare_frame_state(start: i64, unboxed: i64, borrowed: i64) {
    let slots = &crate::core::context::context().frame_state[start as usize..];
    let used = 64 - (unboxed | borrowed).leading_zeros() as usize;
    for (at, slot) in slots[..used].iter().enumerate() {
        if unboxed >> at & 1 != 0 {
            slot.set(Value::from(slot.get() as i64).into_word());
        } else if borrowed >> at & 1 != 0 {
            // SAFETY: the slot borrows a live value. Only the clone is owned here.
            let value = std::mem::ManuallyDrop::new(unsafe { Value::from_word(slot.get()) });
            slot.set(Value::clone(&value).into_word());
        }
    }
}

fn char_at(text: &Value, index: i64) -> CodePoint {
    text.as_string().and_then(|text| text.char_at(index as usize)).expect("code has checked the index")
}

pub(super) fn code_at(text: &Value, index: i64) -> i64 {
    u32::from(char_at(text, index)).into()
}

pub(super) fn character_of(code: i64) -> Value {
    CodePoint::new(code as u32).map_or_else(|| "".into(), Value::from)
}

pub(super) fn same_text(left: &Value, right: &Value) -> bool {
    left.as_text() == right.as_text()
}

pub(super) fn low_bits(integer: &Value) -> i64 {
    let Some(big) = integer.as_big() else { return integer.as_int().expect("code has checked the type") };
    let (sign, words) = big.as_sign_words();
    if sign == dashu_base::Sign::Negative { (words[0] as i64).wrapping_neg() } else { words[0] as i64 }
}

pub(super) fn mul_add_mod(a: i64, b: i64, c: i64, modulus: i64) -> i64 {
    (i128::from(a) * i128::from(b) + i128::from(c)).rem_euclid(modulus.into()) as i64
}

pub(super) fn refill(words: i64) {
    heap::refill(words as usize);
}

pub(super) fn adjust_shared_refcount(value: &Value, change: i64) {
    value.header().into_iter().for_each(|header| sync::adjust_shared_refcount(header, change));
}

/// Frees an object whose refcount generated code has just decremented to zero.
pub(super) fn destroy(dead: &Value) {
    if let Some(header) = dead.header().filter(|header| header.refcount.get() == sync::refcount_bias()) {
        // SAFETY: no reference is left, and the caller does not use the value again.
        unsafe { heap::destroy(header.at(0)) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "only machine code may run PrepareFrameState"]
    fn safe_code_cannot_have_words_taken_for_values() {
        let _ = Operation::PrepareFrameState.function()(0, &[0.into(), 0.into(), 1.into()]);
    }
}

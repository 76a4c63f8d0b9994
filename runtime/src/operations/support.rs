//! The operations that are too small, or too close to generated code, to have a module of their own.

use crate::{Closure, Error, Items, List, Name, Result, Value, call, heap};

pub(super) fn make_list(items: &[Value]) -> Value {
    List::of(items.iter().cloned())
}

pub(super) fn copy_list(list: &Value) -> Value {
    list.as_list().map_or_else(Items::default, List::items).into()
}

pub(super) fn list_push(list: &Value, item: Value) {
    list.as_list().expect("code pushes only on what it knows to be a list").push(item);
}

pub(super) fn tuple_item(index: u32, tuple: &Value) -> Value {
    tuple.as_tuple().expect("code takes items only from what it unpacked")[index as usize].clone()
}

fn closure(value: &Value) -> &Closure {
    value.as_closure().expect("code reaches cells only through their closure")
}

pub(super) fn get_cell(cell: u32, owner: &Value) -> Value {
    closure(owner).cell(cell as usize)
}

pub(super) fn set_cell(cell: u32, owner: &Value, value: Value) {
    closure(owner).set_cell(cell as usize, value);
}

pub(super) fn raise_unknown_name(name: Name) -> Result<()> {
    Err(Error::name(name.text()))
}

pub(super) fn raise_class(name: Name, message: &Value) -> Result<()> {
    let class = crate::error::ALL_CLASSES.iter().find(|class| class.name == name.text());
    Err(Error::new(class.expect("the compiler names a builtin class"), message.as_str().unwrap_or_default()))
}

pub(super) fn raise_stack_exhausted() -> Result<()> {
    Err(Error::stack_exhausted())
}

pub(super) fn pass_through(site: i64) {
    let mut error = call::take_exception();
    error.pass_through(site as u32);
    call::raise(error);
}

pub(super) fn refill(words: i64) {
    heap::refill(words as usize);
}

/// Frees an object whose count generated code has just taken to zero.
pub(super) fn destroy(dead: &Value) {
    if let Some(header) = dead.header().filter(|header| header.count.get() == 0) {
        // SAFETY: the count is zero, and the caller does not use the value again.
        unsafe { heap::destroy(header.at(0)) };
    }
}

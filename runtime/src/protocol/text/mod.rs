//! The printed forms of values, and the names of their types.

mod quote;
mod type_names;

use std::cell::{Cell, RefCell};

use foldhash::HashSet;

pub use quote::{is_printable, write_escape, write_quoted, write_quoted_bytes};
pub use type_names::{argument_type_name, type_name, type_of};

use crate::core::context::check_stack;
use crate::core::heap;
use crate::core::interrupt;
use crate::types::{number, structs};
use crate::{Result, TextBuf, Value, View};

thread_local! {
    /// The containers whose printing has begun and not ended.
    static OPEN: RefCell<HashSet<u64>> = RefCell::default();
    /// Empty, but with the capacity that [`build`] last needed.
    static BUFFER: Cell<TextBuf> = const { Cell::new(TextBuf::new()) };
}

/// `repr(value)`, for a message. Only an unusual object shows a surrogate as it is, and here that is escaped too.
pub fn repr(value: &Value) -> Result<String> {
    let mut out = TextBuf::new();
    write_repr(value, &mut out).map(|()| out.escaped().into_owned())
}

pub fn str(value: &Value) -> Result<TextBuf> {
    let mut out = TextBuf::new();
    write_str(value, &mut out).map(|()| out)
}

/// [`repr`], with every character beyond ASCII escaped.
pub fn ascii(value: &Value) -> Result<TextBuf> {
    let (mut shown, mut out) = (TextBuf::new(), TextBuf::new());
    write_repr(value, &mut shown)?;
    for character in shown.code_points() {
        heap::reserve(&mut out, quote::LONGEST_ESCAPE_BYTES)?;
        if character.is_ascii() { out.push(character) } else { write_escape(character, &mut out) }
    }
    Ok(out)
}

/// `str(value)`, as a value. A string returns itself.
pub fn to_string(value: &Value) -> Result<Value> {
    if value.as_string().is_some() { Ok(value.clone()) } else { build(|out| write_str(value, out)) }
}

/// The string of what `write` puts in an empty buffer, which is kept from one call to the next.
#[inline]
pub fn build(write: impl FnOnce(&mut TextBuf) -> Result<()>) -> Result<Value> {
    let mut buffer = BUFFER.take();
    write(&mut buffer)?;
    finish_buffer(buffer)
}

fn finish_buffer(mut buffer: TextBuf) -> Result<Value> {
    const LARGEST_KEPT: usize = 1 << 20;
    if buffer.capacity() > LARGEST_KEPT {
        return crate::Str::check_room(buffer.len()).map(|()| buffer.into());
    }
    let string = buffer.as_text().into();
    buffer.clear();
    BUFFER.set(buffer);
    Ok(string)
}

/// The room that is kept at the end of a long text, for the punctuation and the numbers that cannot raise `MemoryError`.
const SMALL_ITEM_BYTES: usize = 1 << 10;

pub fn write_repr(value: &Value, out: &mut TextBuf) -> Result<()> {
    match value.view() {
        View::None => out.push_str("None"),
        View::Bool(truth) => out.push_str(if truth { "True" } else { "False" }),
        View::Int(n) => out.push_str(itoa::Buffer::new().format(n)),
        View::Big(_) => number::write_int(value, out)?,
        View::Float(x) => write_float(x, out),
        View::Str(string) => write_quoted(string.as_text(), out)?,
        View::List(list) => write_container(value, "[...]", out, |out| write_items("[", list.iter(), "]", out))?,
        View::Tuple(tuple) => {
            let close = if tuple.len() == 1 { ",)" } else { ")" };
            write_container(value, "(...)", out, |out| write_items("(", tuple.iter().cloned(), close, out))?;
        }
        View::Closure(closure) => {
            out.extend(["<VMFunction ", closure.info().name.rsplit('.').next().unwrap_or_default(), ">"])
        }
        View::Instance(instance) => structs::write_instance(instance, out)?,
        View::Variant(variant) => structs::write_variant(variant, out),
        View::Topos => out.push_str("~[]"),
        View::Object(object) => check_stack().and_then(|()| object.write_repr(value, out))?,
    }
    Ok(())
}

#[inline]
pub fn write_str(value: &Value, out: &mut TextBuf) -> Result<()> {
    if let Some(text) = value.as_text() {
        heap::reserve(out, text.len()).map(|()| out.push_text(text))
    } else if let Some(object) = value.as_object() {
        check_stack().and_then(|()| object.write_str(value, out))
    } else {
        write_repr(value, out)
    }
}

/// The `repr` of each item, separated by commas, between `open` and `close`.
pub fn write_items(open: &str, items: impl Iterator<Item = Value>, close: &str, out: &mut TextBuf) -> Result<()> {
    out.push_str(open);
    for (at, item) in items.enumerate() {
        if at > 0 {
            heap::reserve(out, SMALL_ITEM_BYTES)?;
            out.push_str(", ");
        }
        write_repr(&item, out)?;
    }
    out.push_str(close);
    Ok(())
}

/// The fewest digits that read back as `x`: positional from 1e-4 up to 1e16, else with an exponent.
pub fn write_float(x: f64, out: &mut TextBuf) {
    if !x.is_finite() {
        out.push_str(if x == f64::NEG_INFINITY { "-" } else { "" });
        return out.push_str(if x.is_nan() { "nan" } else { "inf" });
    }
    let mut buffer = ryu::Buffer::new();
    let shortest = buffer.format_finite(x);
    if x == 0.0 || (1e-4..1e16).contains(&x.abs()) {
        out.push_str(shortest);
    } else if let Some((mantissa, exponent)) = shortest.split_once('e') {
        out.push_str(mantissa);
        write_exponent(exponent.parse().unwrap_or_default(), out);
    } else if let Some((sign, digits)) = shortest.split_once("0.0000") {
        // Ryu stays positional for one more decade than Python.
        out.extend([sign, &digits[..1], if digits.len() > 1 { "." } else { "" }, &digits[1..], "e-05"]);
    }
}

/// `e`, a sign, and at least two digits.
pub(crate) fn write_exponent(exponent: i32, out: &mut TextBuf) {
    out.push_str(if exponent < 0 { "e-" } else { "e+" });
    out.push_str(if exponent.abs() < 10 { "0" } else { "" });
    out.push_str(itoa::Buffer::new().format(exponent.abs()));
}

/// Prints `container` with `write`, or as `placeholder` where it is met within itself.
pub fn write_container(
    container: &Value,
    placeholder: &str,
    out: &mut TextBuf,
    write: impl FnOnce(&mut TextBuf) -> Result<()>,
) -> Result<()> {
    if !open(container)? {
        out.push_str(placeholder);
        return Ok(());
    }
    let written = write(out);
    close(container);
    written
}

fn open(container: &Value) -> Result<bool> {
    interrupt::check()?;
    check_stack().map(|()| OPEN.with_borrow_mut(|open| open.insert(container.word())))
}

fn close(container: &Value) {
    OPEN.with_borrow_mut(|open| open.remove(&container.word()));
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&repr(self).map_err(|_| std::fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{List, Tuple};

    #[test]
    fn floats_switch_to_an_exponent_where_python_does() {
        for expected in [
            "0.0001",
            "1e-05",
            "-9.99e-05",
            "2.5e-07",
            "9999999999999998.0",
            "1e+16",
            "1.5e+300",
            "-0.0",
            "-inf",
            "nan",
        ] {
            assert_eq!(repr(&expected.parse::<f64>().unwrap().into()).unwrap(), expected);
        }
    }

    #[test]
    fn only_a_container_within_itself_is_elided() {
        let (outer, shared) = (List::new(), List::of([1.into()]));
        let list = outer.as_list().unwrap();
        [shared.clone(), shared, Tuple::of([outer.clone()])].into_iter().for_each(|item| list.push(item));
        assert_eq!(repr(&outer).unwrap(), "[[1], [1], ([...],)]");
    }
}

//! `sum`, which is exact on integers and compensates the rounding of floats.

use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::protocol::arith::reduce::{self, Compensated};
use catnipc_runtime::protocol::{arith, foreign, iter, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::types::number::Integer;
use catnipc_runtime::{Error, Items, Result, Value};

/// A running total. It only ever moves down this list.
enum Total {
    Int(i64),
    Float(Compensated),
    Any(Value),
}

impl Total {
    fn past_integers(value: Value) -> Total {
        value.as_float().map_or_else(|| Total::Any(value), |x| Total::Float(Compensated::starting_at(x)))
    }

    /// Adds a small integer or a float, if it suits this total.
    #[inline(always)]
    fn adds_unboxed(&mut self, item: &Value) -> bool {
        match self {
            Total::Int(total) if let Some(next) = item.as_small_int().and_then(|n| total.checked_add(n)) => {
                *total = next
            }
            Total::Float(total) if let Some(x) = item.as_float() => *total = total.plus(x),
            _ => return false,
        }
        true
    }

    /// Adds any item. One of a subclass of `float` becomes the `model` of the result.
    #[inline(never)]
    fn add_any(&mut self, item: Value, model: &mut Value) -> Result<()> {
        match foreign::float_like(&item) {
            Some(_) if !matches!(self, Total::Any(_)) => self.add(item.plain()).map(|()| *model = item),
            _ => self.add(&item),
        }
    }

    fn add(&mut self, item: &Value) -> Result<()> {
        match (&mut *self, Integer::of(item).filter(|_| item.as_object().is_none())) {
            (Total::Int(total), Some(Integer::Small(n))) if let Some(next) = total.checked_add(n) => *total = next,
            (Total::Int(total), _) => {
                *self = Total::past_integers(arith::binary(BinaryOp::Add, &(*total).into(), item)?)
            }
            (Total::Float(total), Some(Integer::Small(n))) => total.sum += n as f64,
            (Total::Float(total), _) if let Some(x) = item.as_float() => *total = total.plus(x),
            (Total::Float(total), _) => *self = Total::Any(arith::binary(BinaryOp::Add, &total.result().into(), item)?),
            (Total::Any(total), _) => *total = arith::binary_in_place(BinaryOp::Add, std::mem::take(total), item)?,
        }
        Ok(())
    }

    /// The sum with a list's items, if they are unboxed and suit this total.
    fn with_unboxed(&self, items: &Items) -> Option<Value> {
        match (self, items) {
            (&Total::Int(start), Items::Ints(all)) => Some(reduce::sum_of_ints(start, all)),
            (&Total::Int(start), Items::Floats(all)) => reduce::sum_of_floats(start as f64, all),
            (Total::Float(start), Items::Floats(all)) => Some(start.plus_all(all).result().into()),
            _ => None,
        }
    }
}

pub fn sum(iterable: &Value, start: Option<&Value>) -> Result<Value> {
    let mut total = match start {
        None => Total::Int(0),
        Some(start) if let Some(n) = start.as_int() => Total::Int(n),
        Some(start) if start.plain().as_text().is_some() => {
            return Err(Error::type_error("sum() can't sum strings [use ''.join(seq) instead]"));
        }
        Some(start) if bytes::data(start).is_some() => {
            let kind = text::type_name(start);
            return Err(Error::type_error(format!("sum() can't sum {kind} [use b''.join(seq) instead]")));
        }
        Some(start) => Total::past_integers(start.clone()),
    };
    if let Some(sum) = iterable.as_list().and_then(|list| list.with_items(|items| total.with_unboxed(items))) {
        return Ok(sum);
    }
    // A sum of numpy's floats is compensated too, and has their type.
    let mut model = Value::NONE;
    iter::for_each(iterable, |item| {
        if total.adds_unboxed(&item) {
            return Ok(());
        }
        total.add_any(item, &mut model)
    })?;
    Ok(match total {
        Total::Int(n) => n.into(),
        Total::Float(total) if let Some(model) = foreign::float_like(&model) => model.with_float(total.result()),
        Total::Float(total) => total.result().into(),
        Total::Any(value) => value,
    })
}

//! Rebuilds the values of a message, by running its instructions.

use super::Code;
use crate::core::serialize::data::take_text;
use crate::core::serialize::{Deserializer, Fill, Rebuild};
use crate::protocol::call::Arguments;
use crate::types::structs::StructType;
use crate::{Closure, Items, List, Result, Tuple, Value, View};

/// The values that [`super::encode`] put in the rest of a message.
pub(crate) fn decode(message: &mut Deserializer) -> Result<Vec<Value>> {
    let (mut stack, mut kept) = (Vec::<Value>::new(), Vec::new());
    // Dicts and sets are filled last, since a key cannot be hashed while it is still empty.
    let mut unfilled = Vec::new();
    while !message.bytes.is_empty() {
        let value = match message.take() {
            Code::Word => Value::immediate(message.take()).expect("a word is not on the heap"),
            Code::Int => message.take::<i64>().into(),
            Code::Big => message.take::<dashu_int::IBig>().into(),
            Code::Str => take_text(message).into(),
            Code::Ints => Items::Ints(flat(message, i64::from_ne_bytes)).into(),
            Code::Floats => Items::Floats(flat(message, f64::from_ne_bytes)).into(),
            Code::Bools => Items::Bools(flat(message, |[byte]| byte != 0)).into(),
            Code::EmptyList => List::new(),
            Code::EmptyClosure => Closure::new(message.take(), &Arguments::from_elem(Value::NONE, message.take())),
            Code::Inherited => message.take(),
            Code::Kept => Value::clone(&kept[message.take::<usize>()]),
            Code::Keep => {
                kept.push(top(&stack).clone());
                continue;
            }
            Code::EmptyInstance => StructType::empty_instance(&stack.pop().unwrap_or_default(), message.take()),
            Code::Tuple => {
                let start = stack.len() - message.take::<usize>();
                let tuple = Tuple::from_slice(&stack[start..]);
                stack.truncate(start);
                tuple
            }
            Code::Object => {
                let parts = stack.split_off(stack.len() - message.take::<usize>());
                message.take::<Rebuild>()(&mut message.take_nested(parts))?
            }
            Code::Discard => {
                stack.truncate(stack.len() - message.take::<usize>());
                continue;
            }
            Code::Fill => {
                let start = stack.len() - message.take::<usize>();
                fill(&stack[start - 1].clone(), stack.drain(start..));
                continue;
            }
            Code::FillObject => {
                let parts = stack.split_off(stack.len() - message.take::<usize>());
                unfilled.push((top(&stack).clone(), message.take::<Fill>(), message.take_nested(parts)));
                continue;
            }
        };
        stack.push(value);
    }
    for (object, fill, mut contents) in unfilled {
        fill(&object, &mut contents)?;
    }
    Ok(stack)
}

fn top(stack: &[Value]) -> &Value {
    stack.last().expect("the message has pushed a value")
}

fn flat<T, const N: usize>(message: &mut Deserializer, item: impl Fn([u8; N]) -> T) -> Vec<T> {
    message.take_bytes().as_chunks().0.iter().copied().map(item).collect()
}

fn fill(container: &Value, parts: impl Iterator<Item = Value>) {
    match container.view() {
        View::List(list) => _ = list.replace(parts.collect()),
        View::Instance(instance) => parts.enumerate().for_each(|(at, part)| instance.store(at, part)),
        View::Closure(closure) => parts.enumerate().for_each(|(at, part)| closure.set_capture(at, part)),
        _ => unreachable!("nothing else is made empty"),
    }
}

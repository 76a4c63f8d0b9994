//! One function or type as sealed bytes and the values that it holds, which Python's `pickle` then carries between
//! forks. Unlike a message, it may come back damaged, so the seal also covers what a rebuild takes for granted of those
//! values.

use catnipc_abi::ids::ModuleId;

use crate::core::serialize::{Rebuild, Serializer};
use crate::protocol::module;
use crate::types::namespace::Namespace;
use crate::types::structs::{StructType, SumType};
use crate::{Closure, Result, Value, View};

pub struct Sealed {
    pub data: Vec<u8>,
    /// What [`unseal`] needs.
    pub parts: Vec<Value>,
}

fn kinds(parts: &[Value]) -> Vec<u8> {
    let mut kinds = Serializer::default();
    for part in parts {
        kinds.put(&part.as_closure().map(Closure::function));
        kinds.put(&part.downcast::<StructType>().map(|kind| (kind.name, kind.shape.declaration())));
    }
    kinds.bytes
}

/// A closure is sealed without its captures, which may lead back to it: see [`captures`]. `None` is sealed too, and only
/// makes the receiver import the files that this process has.
pub fn seal(value: &Value) -> Option<Sealed> {
    let mut body = Serializer::default();
    let rebuild: Rebuild = match value.view() {
        View::None => |_| Ok(Value::NONE),
        View::Closure(closure) => {
            body.put(&closure.function()).put(&closure.capture_count());
            |from| Ok(Closure::new(from.take(), &vec![Value::UNSET; from.take()]))
        }
        View::Object(object) => {
            let is_code = object.is_callable() || value.downcast::<SumType>().is_some();
            let rebuild = object.serialize(&mut body)?;
            // Any other object may count on the types of its parts.
            (is_code || object.is_iterator() || body.values.is_empty()).then_some(rebuild)?
        }
        _ => return None,
    };
    if body.contents.is_some() || body.has_dangling_address() {
        return None;
    }
    // The variants of an enum cannot reach a process before the enum has.
    let is_sum_type = value.downcast::<SumType>().is_some();
    let stays = |part: &Value| part.is_unset() || is_sum_type && matches!(part.view(), View::Variant(_));
    let words: Vec<Option<u64>> = body.values.iter().map(|part| stays(part).then(|| part.word())).collect();
    let parts: Vec<Value> = body.values.iter().filter(|part| !stays(part)).cloned().collect();
    let mut message = Serializer::default();
    let is_module = value.downcast::<Namespace>().is_some();
    message.put(&if is_module { Vec::new() } else { module::imported_files() });
    message.put(&words).put(&rebuild).put_nested(&body);
    Some(Sealed { data: message.seal(&kinds(&parts)), parts })
}

/// `None` if the data or the parts are not those that [`seal`] gave in this process or in a fork of it.
pub fn unseal(data: &[u8], parts: Vec<Value>) -> Option<Result<Value>> {
    let mut message = Serializer::unseal(data, &kinds(&parts))?;
    let mut from = message.read();
    // Compiled code takes for granted that the files which its own has imported have run.
    if let Err(error) = from.take::<Vec<ModuleId>>().into_iter().try_for_each(module::ensure_started) {
        return Some(Err(error));
    }
    let mut parts = parts.into_iter();
    let restore = |word: Option<u64>| word.map_or_else(|| parts.next(), Value::immediate);
    let values = from.take::<Vec<Option<u64>>>().into_iter().map(restore).collect::<Option<_>>()?;
    Some(from.take::<Rebuild>()(&mut from.take_nested(values)))
}

pub fn captures(closure: &Closure) -> Vec<Value> {
    (0..closure.capture_count()).map(|at| closure.capture(at)).collect()
}

/// Fills a capture of an unsealed closure. Returns whether it has such a capture, still unset.
pub fn fill_capture(closure: &Closure, at: usize, value: &Value) -> bool {
    let is_open = at < closure.capture_count() && closure.capture(at).is_unset();
    if is_open {
        closure.set_capture(at, value.clone());
    }
    is_open
}

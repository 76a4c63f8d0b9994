//! [`PythonObject`]: a Python object that does not convert, as a kind of Catnip value.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use catnipc_abi::operator::{BinaryOp, UnaryOp};
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::protocol::call;
use catnipc_runtime::protocol::foreign::{Foreign, Generator};
use catnipc_runtime::protocol::{arith, compare, format, hash, iter, text};
use catnipc_runtime::types::{bytes, number};
use catnipc_runtime::{Args, Error, Name, Object, Result, Text, TextBuf, Value};

use super::ffi::{Gil, Py, Raised};
use super::glue::ask;
use super::to_catnip::{Kind, adopt};
use super::to_python::{key_to_python, to_python};
use super::twins::{self, Link};
use super::{apply, crossing, derived, errors, interpreter, strings};
use crate::lock_order;

pub struct PythonObject {
    kind: Arc<Kind>,
    /// Its plain value, if its type derives from `tuple`, a number, `str` or `bytes`.
    base: Option<Value>,
    stand_in: OnceLock<Option<Value>>,
}

impl PythonObject {
    pub fn value(gil: Gil, object: &Py, kind: Arc<Kind>, base: Option<Value>) -> Value {
        catnipc_runtime::core::heap::note_foreign_growth();
        let value = Value::object(PythonObject { kind, base, stand_in: OnceLock::new() });
        twins::add(gil, &value, object, Link::BothWays);
        value
    }

    /// One of a [scalar](Kind::is_scalar) type, which needs no twin.
    pub fn scalar(kind: Arc<Kind>, base: Value) -> Value {
        Value::object(PythonObject { kind, base: Some(base), stand_in: OnceLock::new() })
    }

    pub fn object(&self, gil: Gil) -> Result<Py> {
        match self.base_of_scalar() {
            Some(base) => Ok(gil.call(&self.kind.class, [&to_python(gil, base)?], None)?),
            None => twins::object_at(gil, Value::word_of(self)),
        }
    }

    fn base_of_scalar(&self) -> Option<&Value> {
        self.base.as_ref().filter(|_| self.kind.is_scalar())
    }

    /// The base, if the object [equals it](Kind::equals_base).
    pub fn equal_base(&self) -> Option<&Value> {
        self.base.as_ref().filter(|_| self.kind.equals_base)
    }

    /// Calls a function of the glue, with this object before `arguments`.
    fn ask(&self, function: &str, arguments: &[Value]) -> Result<Value> {
        super::call(function, |gil| self.object(gil).map(Some), Args::new(arguments))
    }

    #[inline(always)]
    fn read_attribute<T>(&self, name: Name, finish: impl FnOnce(Gil, Py) -> Result<T>) -> Result<T> {
        let read = |gil: Gil, [object, name]: [Py; 2]| match gil.get_attribute(&object, &name) {
            Err(Raised(error)) if self.kind.is_module => {
                Err(Raised(ask(gil, "module_error", [&object, &name, &error])?))
            }
            outcome => outcome,
        };
        crossing::cross(|gil| Ok([self.object(gil)?, strings::of_name(gil, name)?]), read, finish)
    }

    fn write(&self, function: &str, arguments: &[Value], out: &mut TextBuf) -> Result<()> {
        self.ask(function, arguments).map(|text| out.push_text(text.as_text().unwrap_or_default()))
    }
}

/// `None` for the answer with which the glue declines.
fn unless_absent(answer: Result<Value>) -> Option<Result<Value>> {
    Some(answer).filter(|answer| !answer.as_ref().is_ok_and(Value::is_unset))
}

impl Foreign for PythonObject {
    fn apply(&self, function: &str, arguments: &[Value]) -> Result<Value> {
        derived::shortcut(function, arguments).unwrap_or_else(|| apply(function, arguments))
    }

    fn computes_as_float(&self) -> bool {
        self.base_of_scalar().is_some_and(|base| base.as_float().is_some())
    }

    fn with_float(&self, x: f64) -> Value {
        PythonObject::scalar(self.kind.clone(), x.into())
    }

    fn stand_in(&self) -> Option<&Value> {
        if self.stand_in.get().is_none() {
            let _ = self.stand_in.set(self.ask("stand_in", &[]).ok().filter(|value| !value.is_none()));
        }
        self.stand_in.get()?.as_ref()
    }

    fn call_method(&self, name: Name, args: Args) -> Result<Value> {
        enum Method {
            /// A function of Python's, which needs no value for the time of one call.
            Python(Py),
            Converted(Value),
        }
        let method = self.read_attribute(name, |gil, method| {
            let is_pythons =
                gil.is_routine(&method) && gil.function_handle(&method).is_none() && !twins::is_proxy(&method);
            Ok(if is_pythons { Method::Python(method) } else { Method::Converted(adopt(gil, method)?) })
        })?;
        match method {
            Method::Python(function) => crossing::call_object(|_| Ok(function), args),
            Method::Converted(callee) => call::call(&callee, args),
        }
    }

    fn as_error(&self) -> Option<Error> {
        self.kind
            .is_exception
            .then(|| lock_order::with_both::<()>(|gil| Err(Raised(self.object(gil)?).into())).err())?
    }

    fn as_generator(&self) -> Result<Box<dyn Generator>> {
        lock_order::with_both(|gil| super::state::generator(gil, self.object(gil)?))
    }

    fn exit(&self, this: &Value, error: &Error) -> Result<Value> {
        super::call("exit", |gil| Ok(Some(errors::to_python(gil, error).0)), Args::new(std::slice::from_ref(this)))
    }
}

impl Object for PythonObject {
    fn type_name(&self) -> &str {
        &self.kind.name
    }

    fn type_of(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.kind.type_of)
    }

    fn base(&self) -> Option<&Value> {
        self.base.as_ref()
    }

    fn foreign(&self) -> Option<&dyn Foreign> {
        Some(self)
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        // As in the language's reference, `[array.mean()]` shows a number, whatever the version of numpy.
        if let Some(base) = self.base_of_scalar() {
            return text::write_repr(base, out);
        }
        self.write(if self.kind.is_module { "module_repr" } else { "repr" }, &[], out)
    }

    fn write_str(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        if let Some(base) = self.base_of_scalar() {
            return text::write_str(base, out);
        }
        self.write(if self.kind.is_module { "module_repr" } else { "str" }, &[], out)
    }

    fn write_formatted(&self, spec: &Text, out: &mut TextBuf) -> Option<Result<()>> {
        Some(match self.base_of_scalar() {
            Some(base) => format::write_field(base, spec, out),
            None => self.write("format", &[spec.into()], out),
        })
    }

    fn truth(&self) -> bool {
        if let Some(base) = self.equal_base() {
            return compare::plain_truth(base);
        }
        !self.ask("bool", &[]).is_ok_and(|truth| truth.is(&Value::FALSE))
    }

    fn length(&self) -> Option<Result<usize>> {
        self.kind.is_sized.then(|| Ok(number::to_i64(&self.ask("len", &[])?)? as usize))
    }

    fn hash(&self) -> Option<Result<i64>> {
        if let Some(base) = self.equal_base() {
            return Some(hash::hash(base));
        }
        // Python's hash would differ from that of an equal value of ours, so the glue may give such a value instead.
        Some(self.ask("hash_key", &[]).and_then(|key| key.as_int().map_or_else(|| hash::hash(&key), Ok)))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let computed = self.computes_as_float().then(|| derived::float_arithmetic(self, op, left, right)).flatten();
        computed.or_else(|| Some(apply(op.symbol(), &[left.clone(), right.clone()])))
    }

    fn unary(&self, op: UnaryOp) -> Option<Result<Value>> {
        if self.computes_as_float()
            && let Some(x) = self.base.as_ref().and_then(|base| arith::unary(op, base).ok()?.as_float())
        {
            return Some(Ok(self.with_float(x)));
        }
        let function = match op {
            UnaryOp::Neg => "neg",
            UnaryOp::Pos => "pos",
            UnaryOp::Invert => "invert",
            UnaryOp::Abs => "abs",
            UnaryOp::Not => return None,
        };
        Some(self.ask(function, &[]))
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        let prepare = |gil: Gil| Ok([self.object(gil)?, key_to_python(gil, key)?]);
        Some(crossing::cross(prepare, |gil, [object, key]| gil.get_item(&object, &key), adopt))
    }

    fn set_item(&self, key: &Value, item: &Value) -> Option<Result<()>> {
        let prepare = |gil: Gil| Ok([self.object(gil)?, key_to_python(gil, key)?, to_python(gil, item)?]);
        let store = |gil: Gil, [object, key, item]: [Py; 3]| gil.set_item(&object, &key, &item).map(|()| gil.none());
        Some(crossing::cross(prepare, store, |_, _| Ok(())))
    }

    fn contains(&self, item: &Value) -> Option<Result<bool>> {
        Some(self.ask("contains", std::slice::from_ref(item)).map(|found| found.is(&Value::TRUE)))
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        self.kind.is_iterable.then(|| unless_absent(self.ask("iter", &[])))?
    }

    fn is_iterator(&self) -> bool {
        self.kind.is_iterator
    }

    fn next_item(&self) -> Result<Option<Value>> {
        unless_absent(self.ask("next", &[Value::UNSET])).transpose()
    }

    fn is_callable(&self) -> bool {
        self.kind.is_callable
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(crossing::call_object(|gil| self.object(gil), args))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(self.read_attribute(name, adopt))
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        Some(self.ask("setattr", &[name.into(), value.clone()]).map(drop))
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        let is_derived = self.base.as_ref().is_some_and(|base| base.as_tuple().is_none());
        let dumped = self.ask("dump_result", &[is_derived.into()]).ok()?;
        // The stream is a part of each object, so a message has it once: see `ResultStream` in `pools.py`.
        let [stream, pickled] = &dumped.as_tuple()?[..] else { return None };
        to.put(stream).put(&is_derived).put_bytes(bytes::as_bytes(pickled)?);
        Some(|from| {
            // Only the worker may have needed Python so far.
            interpreter::start("pickle")?;
            apply("load_result", &[from.take(), from.take::<bool>().into(), bytes::from_slice(from.take_bytes())])
        })
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        let names = self
            .ask(if self.kind.is_module { "public_names" } else { "dir" }, &[])
            .and_then(|names| iter::collect(&names))
            .unwrap_or_default();
        names.iter().filter_map(|name| name.as_text().map(TextBuf::from)).collect()
    }
}

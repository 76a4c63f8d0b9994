//! Functions written in Rust, and the arguments of a call.

use std::sync::Mutex;

use catnipc_abi::descriptor::Descriptor;
use catnipc_abi::layout::TypeId;

use crate::core::delegation;
use crate::core::object::Sealed;
use crate::core::serialize::{Deserializer, Serialize, Serializer};
use crate::core::sync::lock;
use crate::{Name, Object, Result, TextBuf, Value, serialize_fields};

/// The arguments of a call, borrowed from the caller. A method's receiver is the first.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    pub positional: &'a [Value],
    pub keywords: Keywords<'a>,
}

/// Keyword arguments, in the order written. As a parameter, it takes all of them.
#[derive(Clone, Copy, Default)]
pub struct Keywords<'a> {
    pub names: &'a [Name],
    pub values: &'a [Value],
}

impl<'a> Args<'a> {
    #[inline(always)]
    pub fn new(positional: &'a [Value]) -> Args<'a> {
        Args { positional, keywords: Keywords::default() }
    }

    /// Arguments whose last ones are the values of `names`.
    #[inline(always)]
    pub fn with_keywords(all: &'a [Value], names: &'a [Name]) -> Args<'a> {
        let (positional, values) = all.split_at(all.len() - names.len());
        Args { positional, keywords: Keywords { names, values } }
    }
}

impl<'a> Keywords<'a> {
    pub fn iter(self) -> impl DoubleEndedIterator<Item = (Name, &'a Value)> {
        self.names.iter().copied().zip(self.values)
    }

    pub fn get(self, name: &str) -> Option<&'a Value> {
        self.iter().rev().find(|(keyword, _)| keyword.text() == name).map(|(_, value)| value)
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.names.is_empty()
    }
}

/// A function or method of the library. Tables of them are written with [`builtins!`](crate::builtins).
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    pub call: fn(Args) -> Result<Value>,
    /// Executables leave it out, and keep only the flags below.
    descriptor: Option<&'static Descriptor>,
    /// See [`Descriptor::needs_write_barrier`].
    pub(crate) needs_write_barrier: bool,
    /// See [`Descriptor::is_side_effect_free`].
    pub(crate) is_side_effect_free: bool,
    /// See [`Descriptor::is_monoid`].
    pub is_monoid: bool,
}

impl Builtin {
    pub const fn new(descriptor: &'static Descriptor, call: fn(Args) -> Result<Value>) -> Builtin {
        Builtin {
            name: descriptor.name,
            call,
            descriptor: if cfg!(feature = "without-descriptors") { None } else { Some(descriptor) },
            needs_write_barrier: descriptor.needs_write_barrier(),
            is_side_effect_free: descriptor.is_side_effect_free(),
            is_monoid: descriptor.is_monoid,
        }
    }

    /// A stand-in that keeps the name of a function or a value that the program cannot reach, and that was not linked.
    pub fn unlinked(name: &'static str) -> Builtin {
        let call = |_: Args| panic!("a library function was called by a name that no descriptor lists in `needs`");
        Builtin {
            name,
            call,
            descriptor: None,
            needs_write_barrier: false,
            is_side_effect_free: true,
            is_monoid: false,
        }
    }

    /// Calls it as a program does: what it cannot take may be [delegated](delegation).
    #[inline(always)]
    pub fn invoke(&'static self, args: Args) -> Result<Value> {
        (self.call)(args).or_else(|error| delegation::recover(self, args, error))
    }

    /// The same row, run by a function that wraps its own.
    pub const fn with_call(self, call: fn(Args) -> Result<Value>) -> Builtin {
        Builtin { call, ..self }
    }

    pub fn descriptor(&self) -> &'static Descriptor {
        self.descriptor.expect("only the compiler reads descriptors")
    }
}

impl Object for &'static Builtin {
    fn header_type_id(_: Sealed) -> TypeId {
        TypeId::BUILTIN
    }

    fn type_name(&self) -> &str {
        "builtin_function_or_method"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<built-in function ", self.name, ">"]);
        Ok(())
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        other.downcast::<&Builtin>().map(|other| Ok(std::ptr::fn_addr_eq(self.call, other.call)))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Ok(self.call as usize as i64))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        (name.text() == "__name__").then(|| Ok(self.name.into()))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(self.invoke(args))
    }

    serialize_fields!(self);
}

/// A builtin travels by value, because an executable makes its tables at their first use, perhaps only in the worker.
impl Serialize for &'static Builtin {
    fn serialize(&self, to: &mut Serializer) {
        to.put(&self.name).put(&self.call).put(&[self.needs_write_barrier, self.is_side_effect_free, self.is_monoid]);
    }

    fn deserialize(from: &mut Deserializer) -> Self {
        static RECEIVED: Mutex<Vec<&'static Builtin>> = Mutex::new(Vec::new());
        let (name, call): (&str, fn(Args) -> Result<Value>) = (from.take(), from.take());
        let [needs_write_barrier, is_side_effect_free, is_monoid] = from.take();
        let mut received = lock(&RECEIVED);
        if let Some(known) = received.iter().find(|known| std::ptr::fn_addr_eq(known.call, call) && known.name == name)
        {
            return known;
        }
        let copy = Builtin { name, call, descriptor: None, needs_write_barrier, is_side_effect_free, is_monoid };
        let copy = &*Box::leak(Box::new(copy));
        received.push(copy);
        copy
    }
}

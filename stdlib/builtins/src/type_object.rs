//! Named built-in types, such as `str` and `range`, as values.

use std::ptr;

use catnipc_abi::ids::ModuleId;
use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::core::delegation::{self, Recipe};
use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::program::program;
use catnipc_runtime::core::serialize::Constant;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::exception;
use catnipc_runtime::{
    Args, Builtin, Error, Member, Name, Object, Result, TextBuf, Trace, Value, program_local, serialize_fields,
};

use crate::methods::{TABLES, Table};

/// The constructor of a type, from one row of `builtins!`. One that unpacks its own arguments is written
/// `"name" = function, [declarations]`.
#[macro_export]
macro_rules! constructor {
    ($name:literal = $call:expr, $declarations:tt) => {
        catnipc_runtime::builtins!(@unpacked $name, $call, $declarations)
    };
    ($($row:tt)*) => {
        const {
            let row: &[catnipc_runtime::Builtin] = catnipc_runtime::builtins![$($row)*];
            row[0]
        }
    };
}
pub use crate::constructor;

program_local! {
    /// One value for each type, so that `is` recognises it wherever it comes from.
    static VALUES: SharedRefCell<Vec<Value>> = {
        release_at_exit(|| drop(VALUES.take()));
        SharedRefCell::default()
    };
}

/// A built-in type. `STR.value()` is the value that a program sees.
pub struct TypeObject {
    /// The name that `<class '...'>` shows; `__name__` is the part after the last dot.
    pub name: &'static str,
    pub construct: Builtin,
    /// Whether a value is of this type or of one derived from it, as `True` is an `int`.
    pub is_instance: fn(&Value) -> bool,
    pub parent: Option<&'static TypeObject>,
    /// Functions that take no receiver, such as `dict.fromkeys`.
    pub statics: &'static [Builtin],
    /// The methods of its instances, which `str.lower` reads unbound.
    pub methods: Methods,
    /// Its other attributes, such as `date.min`.
    pub constants: &'static [Member],
}

/// Where the methods of a type are.
#[derive(Clone, Copy)]
pub enum Methods {
    /// They are linked with the type.
    Own(&'static [Builtin]),
    /// Each is a link unit of its own.
    BuiltIn(Table),
}

impl Methods {
    /// The methods as the running program has them.
    fn linked(self) -> &'static [Builtin] {
        match self {
            Methods::Own(methods) => methods,
            Methods::BuiltIn(table) => (program().library.method_table)(table as usize),
        }
    }

    /// Every method. An executable must not call this, which would link them all.
    pub fn all(self) -> &'static [Builtin] {
        match self {
            Methods::Own(methods) => methods,
            Methods::BuiltIn(table) => TABLES[table as usize],
        }
    }
}

/// The constructor of the type that `value` is, if it is one.
pub fn constructor_of(value: &Value) -> Option<&'static Builtin> {
    TypeObject::from_value(value).map(|kind| &kind.construct)
}

impl TypeObject {
    /// The attributes that give the name of any type.
    pub const NAME_ATTRIBUTES: [&str; 2] = ["__name__", "__qualname__"];

    /// A type with no parent and no functions; `with_*` adds them.
    pub const fn new(name: &'static str, construct: Builtin, is_instance: fn(&Value) -> bool) -> TypeObject {
        TypeObject {
            name,
            construct,
            is_instance,
            parent: None,
            statics: &[],
            methods: Methods::Own(&[]),
            constants: &[],
        }
    }

    pub const fn with_parent(self, parent: &'static TypeObject) -> TypeObject {
        TypeObject { parent: Some(parent), ..self }
    }

    pub const fn with_statics(self, statics: &'static [Builtin]) -> TypeObject {
        TypeObject { statics, ..self }
    }

    pub const fn with_methods(self, methods: &'static [Builtin]) -> TypeObject {
        TypeObject { methods: Methods::Own(methods), ..self }
    }

    pub const fn with_method_table(self, table: Table) -> TypeObject {
        TypeObject { methods: Methods::BuiltIn(table), ..self }
    }

    pub const fn with_constants(self, constants: &'static [Member]) -> TypeObject {
        TypeObject { constants, ..self }
    }

    pub fn value(&'static self) -> Value {
        let is_it = |known: &&Value| TypeObject::from_value(known).is_some_and(|known| ptr::eq(known, self));
        let known = || VALUES.borrow().iter().find(is_it).cloned();
        if known().is_none() {
            VALUES.write_barrier();
        }
        known().unwrap_or_else(|| {
            let value = Value::object(self);
            VALUES.borrow_mut().push(value.clone());
            value
        })
    }

    /// The type that `value` is, if it is one.
    pub fn from_value(value: &Value) -> Option<&'static TypeObject> {
        value.downcast::<&'static TypeObject>().copied()
    }

    /// The type, then its ancestors.
    pub fn lineage(&'static self) -> impl Iterator<Item = &'static TypeObject> {
        std::iter::successors(Some(self), |kind| kind.parent)
    }

    /// A class method or a constant, which an instance has too.
    pub fn shared_attribute(&'static self, name: Name) -> Option<Result<Value>> {
        let own = |owner: &TypeObject| owner.statics.iter().find(|function| function.name == name.text());
        self.lineage().find_map(|owner| own(owner).map(Value::object).or_else(|| owner.constant(name.text()))).map(Ok)
    }

    fn constant(&self, name: &str) -> Option<Value> {
        self.constants.iter().find(|constant| constant.name == name).map(|constant| (constant.make)(ModuleId::MAIN))
    }

    fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }
}

impl Constant for TypeObject {}

impl Object for &'static TypeObject {
    fn type_name(&self) -> &str {
        "type"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<class '", self.name, "'>"]);
        Ok(())
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        TypeObject::from_value(other).map(|other| Ok(ptr::eq(*self, other)))
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Ok(ptr::from_ref::<TypeObject>(self).addr() as i64))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        TypeUnion::join(op, left, right)
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        Some(self.construct.invoke(args))
    }

    fn attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        let (wanted, name) = (name, name.text());
        if TypeObject::NAME_ATTRIBUTES.contains(&name) {
            return Some(Ok(self.short_name().into()));
        }
        let find = |table: &'static [Builtin]| table.iter().find(|function| function.name == name);
        let found = self.lineage().find_map(|owner| {
            let unbound = || find(owner.methods.linked()).map(|method| Value::object(UnboundMethod { owner, method }));
            find(owner.statics).map(Value::object).or_else(unbound).or_else(|| owner.constant(name))
        });
        let missing = || {
            Error::attribute(format!("type object '{}' has no attribute '{name}'", self.name))
                .among(name, self.attribute_names().iter().map(|known| known.escaped().into_owned()))
        };
        Some(found.map(Ok).or_else(|| delegation::attribute(this, wanted)).unwrap_or_else(|| Err(missing())))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        let functions = self.lineage().flat_map(|owner| owner.statics.iter().chain(owner.methods.linked()));
        functions.map(|function| function.name.into()).collect()
    }

    serialize_fields!(self);
}

/// `int | str`, as `isinstance` takes it. Its members are types, exception classes or `None`.
#[derive(Trace)]
pub(crate) struct TypeUnion(pub Vec<Value>);

impl TypeUnion {
    fn join(op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        if op != BinaryOp::BitOr {
            return None;
        }
        let mut members: Vec<Value> = Vec::new();
        for side in [left, right] {
            for member in side.downcast::<TypeUnion>().map_or(std::slice::from_ref(side), |union| &union.0) {
                TypeUnion::name_of(member)?;
                if !members.iter().any(|known| known.is(member)) {
                    members.push(member.clone());
                }
            }
        }
        Some(Ok(if let [only] = &members[..] { only.clone() } else { Value::object(TypeUnion(members)) }))
    }

    fn name_of(member: &Value) -> Option<&'static str> {
        let class = || exception::as_class(member).map(|class| class.name);
        TypeObject::from_value(member).map(|kind| kind.name).or_else(class).or(member.is_none().then_some("None"))
    }
}

impl Object for TypeUnion {
    fn type_name(&self) -> &str {
        "UnionType"
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        Some(Ok(Recipe::new("union_of", self.0.clone())))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_str(&self.0.iter().filter_map(TypeUnion::name_of).collect::<Vec<_>>().join(" | "));
        Ok(())
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        TypeUnion::join(op, left, right)
    }

    serialize_fields!(0);
}

/// A method read from its type, which takes its receiver as an argument.
#[derive(Trace)]
struct UnboundMethod {
    owner: &'static TypeObject,
    method: &'static Builtin,
}

impl Object for UnboundMethod {
    fn type_name(&self) -> &str {
        "method_descriptor"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<method '", self.method.name, "' of '", self.owner.name, "' objects>"]);
        Ok(())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        let (owner, method) = (self.owner.name, self.method.name);
        Some(match args.positional.first() {
            Some(receiver)
                if let Some(base) = foreign::scalar_base(receiver).filter(|it| (self.owner.is_instance)(it)) =>
            {
                let positional = &[std::slice::from_ref(base), &args.positional[1..]].concat();
                self.method.invoke(Args { positional, ..args })
            }
            Some(receiver) if (self.owner.is_instance)(receiver) => self.method.invoke(args),
            Some(receiver) => {
                let kind = text::type_name(receiver);
                let message = format!("descriptor '{method}' for '{owner}' objects doesn't apply to a '{kind}' object");
                match foreign::of(receiver) {
                    Some(_) => delegation::recover(self.method, args, Error::type_error(message).declined()),
                    None => Err(Error::type_error(message)),
                }
            }
            None => Err(Error::type_error(format!("unbound method {owner}.{method}() needs an argument"))),
        })
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match name.text() {
            "__name__" => self.method.name.into(),
            "__qualname__" => format!("{}.{}", self.owner.short_name(), self.method.name).into(),
            "__objclass__" => self.owner.value(),
            _ => return None,
        }))
    }

    serialize_fields!(owner, method);
}

//! [`Namespace`]: a bag of attributes, which is what a module, `META` and `ND` are.

use foldhash::HashMap;

use crate::core::delegation;
use crate::core::library::Variable;
use crate::core::serialize::{self, Rebuild, Serializer};
use crate::core::sync::cell::SharedRefCell;
use crate::protocol::{attribute, foreign, module};
use crate::{
    Builtin, Error, LibraryModule, Name, Object, Result, Text, TextBuf, Trace, Value, concat_text, serialize_data,
};

/// How many names the printed form of a module lists.
const SHOWN_MEMBERS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Module,
    /// An object that takes any new attribute.
    Open,
    ReadOnly,
    /// Read-only too, and shown with the names of its members.
    Constants,
}

serialize_data! { enum Kind { Module, Open, ReadOnly, Constants } }

#[derive(Trace)]
pub struct Namespace {
    #[trace(skip)]
    kind: Kind,
    name: String,
    members: SharedRefCell<HashMap<Name, Value>>,
    #[trace(skip)]
    variables: Vec<(Name, Variable)>,
    #[trace(skip)]
    library: Option<&'static LibraryModule>,
}

impl Namespace {
    /// `name` is that of the module, or else that of the object's type.
    pub fn value<'a>(kind: Kind, name: &str, members: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
        Value::object(Namespace::new(kind, name, members))
    }

    fn new<'a>(kind: Kind, name: &str, members: impl IntoIterator<Item = (&'a str, Value)>) -> Namespace {
        let members = SharedRefCell::new(members.into_iter().map(|(name, value)| (Name::of(name), value)).collect());
        Namespace { kind, name: name.to_owned(), members, variables: Vec::new(), library: None }
    }

    pub(crate) fn of_library(
        module: &'static LibraryModule,
        members: Vec<(&str, Value)>,
        variables: Vec<(Name, Variable)>,
    ) -> Value {
        Value::object(Namespace {
            variables,
            library: Some(module),
            ..Namespace::new(Kind::Module, module.name, members)
        })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub fn get(&self, name: Name) -> Option<Value> {
        self.members.borrow().get(&name).cloned()
    }

    /// Takes a member out of a namespace that can be changed.
    pub fn remove(&self, name: Name) -> Option<Value> {
        self.is_writable().then(|| self.members.borrow_mut().remove(&name)).flatten()
    }

    fn variable(&self, name: Name) -> Option<Variable> {
        self.variables.iter().find(|(known, _)| *known == name).map(|&(_, variable)| variable)
    }

    pub(crate) fn has_variables(&self) -> bool {
        !self.variables.is_empty()
    }

    fn names(&self) -> Vec<Name> {
        self.members.borrow().keys().copied().chain(self.variables.iter().map(|&(name, _)| name)).collect()
    }

    fn is_writable(&self) -> bool {
        matches!(self.kind, Kind::Module | Kind::Open)
    }

    #[cold]
    pub(crate) fn lacks(&self, name: Name, message: String) -> Error {
        let names = if self.added_attributes() > attribute::MOST_CANDIDATES { Vec::new() } else { self.names() };
        Error::attribute(message).among(name.text(), names.into_iter().map(Name::text))
    }

    #[inline]
    fn require(&self, name: Name) -> Result<Value> {
        self.find(name).or_else(|| self.delegated(name)).unwrap_or_else(|| {
            Err(self.lacks(
                name,
                match self.kind {
                    Kind::Module => format!("Module '{}' has no attribute '{name}'", self.name),
                    Kind::Constants => format!("'{}' has no attribute '{name}'", self.name),
                    Kind::Open | Kind::ReadOnly => format!("'{}' object has no attribute '{name}'", self.name),
                },
            ))
        })
    }

    /// A member of any kind: one that is stored, a variable, or one that a library module takes from Python.
    #[inline]
    pub fn find(&self, name: Name) -> Option<Result<Value>> {
        self.get(name).map(Ok).or_else(|| self.computed(name))
    }

    /// A member of Python's module that the compiler did not know the program to use.
    #[cold]
    pub(crate) fn delegated(&self, name: Name) -> Option<Result<Value>> {
        delegation::member(self.library?.name, name)
    }

    /// Whether a library module takes this member from Python's.
    fn is_pythons(&self, name: Name) -> bool {
        self.get(name).is_none() && self.delegated(name).is_some_and(|member| member.is_ok())
    }

    fn computed(&self, name: Name) -> Option<Result<Value>> {
        if let Some(variable) = self.variable(name) {
            return Some((variable.get)());
        }
        (self.kind == Kind::Module).then(|| foreign::member(&self.name, name.text()))?
    }
}

/// A table of functions, as members of a namespace.
pub fn functions(table: &'static [Builtin]) -> impl Iterator<Item = (&'static str, Value)> {
    table.iter().map(|function| (function.name, Value::object(function)))
}

impl Object for Namespace {
    fn type_name(&self) -> &str {
        match self.kind {
            Kind::Module => "ModuleNamespace",
            Kind::Constants => "FrozenNamespace",
            Kind::Open | Kind::ReadOnly => &self.name,
        }
    }

    fn clear(&self) {
        drop(self.members.take());
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let (name, mut members) = (&self.name, self.attribute_names());
        out.push(match self.kind {
            Kind::Module => {
                let total = members.len();
                if total > SHOWN_MEMBERS {
                    members.splice(SHOWN_MEMBERS.., [format!("... ({total} total)").into()]);
                }
                concat_text!["<ModuleNamespace '", name, "' [", Text::new(", ").join(members), "]>"]
            }
            Kind::Constants => concat_text![name, '(', name, '.', concat_text![", ", name, '.'].join(members), ')'],
            Kind::Open | Kind::ReadOnly => concat_text!['<', name, '>'],
        });
        Ok(())
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(self.require(name))
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        if !self.is_writable() {
            let refusal = || Error::attribute(format!("attribute '{name}' of '{}' objects is not writable", self.name));
            return Some(self.require(name).and_then(|_| Err(refusal())));
        }
        if let Some(set) = self.variable(name).and_then(|variable| variable.set) {
            return Some(set(value));
        }
        if self.is_pythons(name) {
            return Some(foreign::set_member(&self.name, name, value));
        }
        let replaced = self.members.borrow_mut().insert(name, value.clone());
        drop(replaced);
        Some(Ok(()))
    }

    fn added_attributes(&self) -> usize {
        self.members.borrow().len()
    }

    fn stores_attribute(&self, name: Name, value: &Value) -> bool {
        self.is_writable() && self.variable(name).is_none() && self.get(name).is_some_and(|own| own.is(value))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        let mut names: Vec<_> = self.names().into_iter().map(|name| name.exact().to_owned()).collect();
        names.sort_unstable();
        names.dedup();
        let unlisted = self.library.map_or(&[][..], |module| module.unlisted);
        names.retain(|name| !unlisted.iter().any(|unlisted| name == unlisted));
        names
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        if let Some(key) = module::key_of(self) {
            to.put(&key);
            return Some(|from| from.take::<module::Key>().import());
        }
        let contents = to.put(&self.kind).put(&self.name).contents(|this, from| {
            serialize::rebuilt::<Namespace>(this).members.borrow_mut().extend(from.take::<Vec<(Name, Value)>>());
            Ok(())
        });
        contents.put(&Vec::from_iter(self.members.borrow().clone()));
        Some(|from| Ok(Namespace::value(from.take(), &from.take::<String>(), [])))
    }
}

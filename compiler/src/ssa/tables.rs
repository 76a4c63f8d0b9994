//! The image of a program while it is being built, with each entry stored once.

use std::hash::Hash;

use catnipc_abi::ids::{CallShapeId, CheckId, LocationId, ModuleId};
use catnipc_abi::layout::{self, word};
use catnipc_abi::metadata::{CallShape, Check, Constant, Metadata, SourceLocation};
use catnipc_abi::value_type::Type;
use catnipc_runtime::{Name, Names, Value, View};
use foldhash::HashMap;

use super::Const;

pub struct Tables {
    /// Its `names` are filled in by [`Tables::finished_metadata`].
    pub metadata: Metadata,
    pub names: Names,
    /// The specs of the imports that name no file.
    pub imports: foldhash::HashSet<Name>,
    /// The names that the program has, which leaves out some of those that every program starts with.
    named: foldhash::HashSet<Name>,
    constants: HashMap<Constant, u32>,
    locations: HashMap<SourceLocation, LocationId>,
    call_shapes: HashMap<CallShape, CallShapeId>,
    checks: HashMap<Check, CheckId>,
}

fn intern<T: Clone + Eq + Hash, Id: Copy>(
    ids: &mut HashMap<T, Id>,
    entries: &mut Vec<T>,
    entry: T,
    id: fn(u32) -> Id,
) -> Id {
    *ids.entry(entry).or_insert_with_key(|entry| {
        entries.push(entry.clone());
        id(entries.len() as u32 - 1)
    })
}

impl Default for Tables {
    fn default() -> Tables {
        let mut tables = Tables {
            metadata: Metadata::default(),
            names: Names::default(),
            imports: Default::default(),
            named: Default::default(),
            constants: HashMap::default(),
            locations: HashMap::default(),
            call_shapes: HashMap::default(),
            checks: HashMap::default(),
        };
        tables.call_shape(CallShape::default());
        tables
    }
}

impl Tables {
    pub fn finished_metadata(&self) -> Metadata {
        Metadata { names: self.names.added().to_vec(), ..self.metadata.clone() }
    }

    pub fn name(&mut self, text: &str) -> Name {
        let name = self.names.intern(text);
        self.named.insert(name);
        name
    }

    /// The symbols of the builtins and the tables of methods that the program can reach.
    pub fn link_units(&self) -> Vec<String> {
        let is_named = |text: &str| self.names.find(text).is_some_and(|name| self.named.contains(&name));
        catnipc_stdlib::link_units::needed(is_named, !self.imports.is_empty() || self.metadata.meets_python())
    }

    pub fn constant(&mut self, constant: Constant) -> Const {
        Const::Heap(intern(&mut self.constants, &mut self.metadata.constants, constant, |number| number))
    }

    pub fn location(&mut self, location: SourceLocation) -> LocationId {
        intern(&mut self.locations, &mut self.metadata.locations, location, LocationId::from_u32)
    }

    pub fn call_shape(&mut self, shape: CallShape) -> CallShapeId {
        intern(&mut self.call_shapes, &mut self.metadata.call_shapes, shape, CallShapeId::from_u32)
    }

    pub fn check(&mut self, check: Check) -> CheckId {
        intern(&mut self.checks, &mut self.metadata.checks, check, CheckId::from_u32)
    }

    pub fn string(&mut self, text: &str) -> Const {
        self.constant(Constant::Str(text.to_owned()))
    }

    /// The boxed constant of an integer.
    pub fn int(&mut self, n: i64) -> Const {
        layout::small_int(n).map_or_else(|| self.constant(Constant::int(&n.into())), Const::Word)
    }

    /// The builtin of that name as `module` sees it, if there is one.
    pub fn builtin(&mut self, name: &str, module: ModuleId) -> Option<Const> {
        catnipc_builtins::globals::names().any(|known| known == name).then(|| {
            let module = if catnipc_builtins::globals::is_per_module(name) { module } else { ModuleId::MAIN };
            let name = self.name(name);
            self.constant(Constant::Builtin { name, module })
        })
    }

    pub fn heap_constant(&self, constant: Const) -> Option<&Constant> {
        if let Const::Heap(index) = constant { Some(&self.metadata.constants[index as usize]) } else { None }
    }

    pub fn type_of(&self, constant: Const) -> Type {
        match (constant, self.heap_constant(constant)) {
            (Const::Word(word::UNSET), _) => Type::UNSET,
            (Const::Word(word), _) => match Value::immediate(word).as_ref().map(Value::view) {
                Some(View::None) => Type::NONE,
                Some(View::Bool(_)) => Type::BOOL,
                Some(View::Int(_)) => Type::INT,
                Some(View::Float(_)) => Type::FLOAT,
                Some(View::Variant(_)) => Type::VARIANT,
                _ => Type::OTHER,
            },
            (_, Some(Constant::Int(_))) => Type::INT,
            (_, Some(Constant::Str(_))) => Type::STR,
            (_, Some(Constant::Function(_))) => Type::CLOSURE,
            (_, Some(Constant::Ints(_))) => Type::LIST,
            (_, Some(_)) => Type::OTHER,
            (unboxed, None) => unboxed.repr().value_type(),
        }
    }

    /// The function whose closure a constant is.
    pub fn function_of(&self, constant: Const) -> Option<super::FunctionId> {
        match self.heap_constant(constant)? {
            &Constant::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The module and the name of the library function that a constant is; a builtin has no module.
    pub fn library_function(&self, constant: Const) -> Option<(&str, &str)> {
        match *self.heap_constant(constant)? {
            Constant::Builtin { name, .. } => Some(("", self.names.text(name))),
            Constant::Member { module, name } => Some((self.names.text(module), self.names.text(name))),
            _ => None,
        }
    }

    /// The name of the builtin that a constant is.
    pub fn builtin_name(&self, constant: Const) -> Option<&str> {
        match self.heap_constant(constant)? {
            &Constant::Builtin { name, .. } => Some(self.names.text(name)),
            _ => None,
        }
    }

    /// A constant number, string, bool or `None`, as the runtime's own arithmetic takes it.
    pub fn scalar(&self, constant: Const) -> Option<Value> {
        match constant {
            Const::Word(word::UNSET) => None,
            Const::Word(word) => {
                Value::immediate(word).filter(|value| !matches!(value.view(), View::Variant(_) | View::Topos))
            }
            Const::Heap(_) => self
                .heap_constant(constant)
                .filter(|c| matches!(c, Constant::Int(_) | Constant::Str(_)))
                .map(catnipc_runtime::protocol::constant::to_value),
            Const::Int(n) => Some(n.into()),
            Const::Float(bits) => Some(f64::from_bits(bits).into()),
            Const::Bool(truth) => Some(truth.into()),
        }
    }

    /// The boxed constant of a value of the kinds that [`Tables::scalar`] gives.
    pub fn of_scalar(&mut self, value: &Value) -> Option<Const> {
        match value.view() {
            View::None | View::Bool(_) | View::Float(_) => Some(Const::Word(value.word())),
            View::Int(n) => Some(self.int(n)),
            View::Big(n) => Some(self.constant(Constant::int(n))),
            View::Str(text) => Some(self.string(text.as_str())),
            _ => None,
        }
    }
}

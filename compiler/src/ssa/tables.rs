//! The program metadata while it is being built, with each entry stored once.

use std::hash::Hash;

use super::Op;
use catnipc_abi::descriptor::{Catalogue, Descriptor, Encodings, Entry, EntryKind, Intrinsic, Usage};
use catnipc_abi::ids::{CallShapeId, CheckId, LocationId, ModuleId};
use catnipc_abi::layout::{self, word};
use catnipc_abi::metadata::{CallShape, Check, Constant, Metadata, SourceLocation};
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::{Name, Names, Value, View};
use foldhash::{HashMap, HashSet};

use super::Const;

pub struct Tables {
    /// Lacks its `names`, which [`Tables::finished_metadata`] fills in.
    pub metadata: Metadata,
    pub names: Names,
    /// What the library has.
    pub catalogue: &'static Catalogue,
    /// The specs of the imports that name no file.
    pub imports: HashSet<Name>,
    /// The comparisons that some type of the program declares.
    pub overloaded_comparisons: Vec<CompareOp>,
    pub encodings: Encodings,
    /// The names that the program mentions. `names` also holds those that the runtime predefines.
    named: HashSet<Name>,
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
            catalogue: Default::default(),
            imports: Default::default(),
            overloaded_comparisons: Vec::new(),
            encodings: Encodings::default(),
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
    pub fn new(catalogue: &'static Catalogue) -> Tables {
        Tables { catalogue, ..Tables::default() }
    }

    pub fn finished_metadata(&self) -> Metadata {
        Metadata { names: self.names.added().to_vec(), ..self.metadata.clone() }
    }

    pub fn name(&mut self, text: &str) -> Name {
        let name = self.names.intern(text);
        self.named.insert(name);
        name
    }

    /// Whether an import of that name gives a module of the library, and not Python's.
    pub fn is_library_module(&self, name: Name) -> bool {
        let spec = self.names.text(name);
        self.catalogue.module(spec).is_some() && !self.metadata.python_imports.iter().any(|import| import == spec)
    }

    /// The symbols of the library's link units that the program can reach.
    pub fn link_units(&self) -> Vec<String> {
        self.ask_catalogue(Catalogue::link_units)
    }

    pub fn reaches_finalizer(&self) -> bool {
        self.ask_catalogue(Catalogue::reaches_finalizer)
    }

    fn ask_catalogue<T>(&self, question: impl FnOnce(&Catalogue, &Usage) -> T) -> T {
        let is_among =
            |names: &HashSet<Name>, text: &str| self.names.find(text).is_some_and(|name| names.contains(&name));
        question(
            self.catalogue,
            &Usage {
                is_named: &|text| is_among(&self.named, text),
                is_imported: &|text| is_among(&self.imports, text),
                encodings: &self.encodings,
                meets_python: self.metadata.meets_python(),
                has_decimal_literal: self.metadata.constants.iter().any(|it| matches!(it, Constant::Decimal(_))),
                has_table_literal: self
                    .metadata
                    .constants
                    .iter()
                    .any(|it| matches!(it, Constant::Record(_) | Constant::Members(_))),
            },
        )
    }

    /// The descriptor of each global, member and method whose name the program has.
    pub fn named_descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        self.named.iter().flat_map(|&name| self.catalogue.all_named(self.names.text(name)))
    }

    /// The library's own member of a module, unless the program takes Python's.
    pub fn library_member(&self, module: Name, name: Name) -> Option<&'static Entry> {
        let (module, name) = (self.names.text(module), self.names.text(name));
        self.catalogue.module(module)?.member(name).filter(|_| !self.metadata.borrows_member(module, name))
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

    /// The frozen set of some constants, if all are integers or strings.
    pub fn members(&mut self, members: &[Const]) -> Option<Const> {
        let member = |&member: &Const| match self.scalar(member)?.view() {
            View::Int(n) => Some(Constant::int(&n.into())),
            View::Str(_) => self.heap_constant(member).cloned(),
            _ => None,
        };
        let members = members.iter().map(member).collect::<Option<_>>()?;
        Some(self.constant(Constant::Members(members)))
    }

    /// The boxed constant of an integer.
    pub fn int(&mut self, n: i64) -> Const {
        layout::small_int(n).map_or_else(|| self.constant(Constant::int(&n.into())), Const::Word)
    }

    /// The builtin of that name as `module` sees it, if there is one.
    pub fn builtin(&mut self, name: &str, module: ModuleId) -> Option<Const> {
        let module = if self.catalogue.global(name)?.kind == EntryKind::PerModule { module } else { ModuleId::MAIN };
        let name = self.name(name);
        Some(self.constant(Constant::Builtin { name, module }))
    }

    pub fn heap_constant(&self, constant: Const) -> Option<&Constant> {
        if let Const::Heap(index) = constant { Some(&self.metadata.constants[index as usize]) } else { None }
    }

    /// The text of a constant string.
    pub fn text(&self, constant: Const) -> Option<&str> {
        if let Constant::Str(text) = self.heap_constant(constant)? { Some(text) } else { None }
    }

    /// The number by which generated code finds a constant key in a record, if it has one.
    pub fn key_number(&self, key: Const) -> Option<u8> {
        let text = self.text(key)?;
        self.metadata.constant_keys.iter().position(|known| known == text).map(|number| number as u8)
    }

    /// As [`Tables::key_number`], but gives a string a number while there are some left.
    pub fn number_key(&mut self, key: Const) -> Option<u8> {
        if self.key_number(key).is_none() && self.metadata.constant_keys.len() < Metadata::MOST_CONSTANT_KEYS {
            self.metadata.constant_keys.push(self.text(key)?.to_owned());
        }
        self.key_number(key)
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
            (_, Some(Constant::Record(_))) => Type::DICT,
            (_, Some(Constant::Members(_))) => Type::SET,
            (_, Some(_)) => Type::OTHER,
            (unboxed, None) => unboxed.repr().value_type(),
        }
    }

    /// Whether user code may decide `op`: a struct declares it, or the program may hold Python's objects.
    pub fn may_overload(&self, op: CompareOp) -> bool {
        self.metadata.meets_python() || self.overloaded_comparisons.contains(&op)
    }

    /// The operation that gives the truth of any value of this program. Python's objects overload that, and a
    /// container of the library may compare its keys to find its size.
    pub fn truth(&self) -> Op {
        Op::runtime(if self.may_overload(CompareOp::Eq) { Operation::TryTruth } else { Operation::Truth })
    }

    /// The function whose closure a constant is.
    pub fn function_of(&self, constant: Const) -> Option<super::FunctionId> {
        match self.heap_constant(constant)? {
            &Constant::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The descriptor of the builtin, the library type or the module's function that a constant is.
    pub fn descriptor(&self, constant: Const) -> Option<&'static Descriptor> {
        self.descriptor_of(self.heap_constant(constant)?)
    }

    /// What calling a constant is sure to give. A member of a module may hand the call over to Python.
    pub fn proved_result(&self, callee: Const) -> Option<Type> {
        let may_delegate =
            self.metadata.meets_python() && matches!(self.heap_constant(callee)?, Constant::Member { .. });
        self.descriptor(callee).filter(|_| !may_delegate).map(|descriptor| descriptor.result)
    }

    pub fn descriptor_of(&self, constant: &Constant) -> Option<&'static Descriptor> {
        match *constant {
            Constant::Builtin { name, .. } => self.catalogue.builtin(self.names.text(name)),
            Constant::Member { module, name } => {
                self.catalogue.module(self.names.text(module))?.member(self.names.text(name))?.descriptor.as_ref()
            }
            _ => None,
        }
    }

    /// The intrinsic that a constant is.
    pub fn intrinsic(&self, constant: Const) -> Option<Intrinsic> {
        self.descriptor(constant)?.intrinsic
    }

    /// The intrinsic that the built-in types' method of that name is.
    pub fn method_intrinsic(&self, name: Name) -> Option<Intrinsic> {
        self.catalogue.methods_named(self.names.text(name)).find_map(|method| method.intrinsic)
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

    /// The boxed constant of a value of the kinds that [`Tables::scalar`] gives. As with literals, none has a surrogate.
    pub fn of_scalar(&mut self, value: &Value) -> Option<Const> {
        match value.view() {
            View::None | View::Bool(_) | View::Float(_) => Some(Const::Word(value.word())),
            View::Int(n) => Some(self.int(n)),
            View::Big(n) => Some(self.constant(Constant::int(n))),
            View::Str(text) => Some(self.string(text.as_utf8()?)),
            _ => None,
        }
    }
}

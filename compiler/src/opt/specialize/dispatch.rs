//! Chooses the form of each instruction, and records those that stay dynamic.

use catnipc_abi::layout::MAX_BLOCK_WORDS;
use catnipc_abi::metadata::Annotation;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;

use super::{Guarding, Specializer};
use crate::analysis::facts::Owner;
use crate::analysis::speculate::Speculated;
use crate::ssa::{Const, Fact, FunctionId, Inst, Machine, Op, Repr, Storage, Val};

/// An operation that looks at the types of its operands each time it runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dispatch {
    pub site: u32,
    pub operation: String,
    pub is_in_loop: bool,
    /// Whether it runs only a few times.
    pub is_rare: bool,
    pub reason: String,
}

impl<'a> Specializer<'a> {
    /// The result of `inst` in a form that suits its types, if it has one.
    pub(super) fn specific(&mut self, inst: &'a Inst) -> Option<Val> {
        use Operation as O;
        let args = &inst.args[..];
        let (operation, immediate) = match inst.op {
            Op::Runtime(operation, immediate) => (operation, immediate),
            Op::Present => {
                return Some(
                    self.direct_loop_item(args[0])
                        .map(|item| self.loop_item(inst, item))
                        .unwrap_or_else(|| self.present(inst)),
                );
            }
            Op::Box => return Some(self.held(args[0])),
            Op::NextIteration => {
                let operands = [self.raw(args[0], Repr::Int), self.int(1)];
                return Some(self.emit(Machine::Int(crate::ssa::IntOp::Add), &operands));
            }
            Op::FixedGlobal(_) | Op::Machine(Machine::Load(_)) => {
                let loaded = self.generic(inst);
                return Some(self.unboxed_if_expected(inst, loaded));
            }
            _ => return None,
        };
        let at = immediate as usize;
        match operation {
            O::Binary => self.binary(inst, BinaryOp::ALL[at]),
            O::Unary => self.unary(UnaryOp::ALL[at], args[0]),
            O::Compare => self.comparison(inst, CompareOp::ALL[at]),
            O::Truth | O::TryTruth => self.truth(args[0]),
            O::Same => self.same(args[0], args[1]),
            O::TupleItem => {
                let operands = [self.boxed(args[0]), self.int(immediate.into())];
                let item = self.emit(Machine::LoadTupleItem, &operands);
                Some(self.unboxed_if_expected(inst, item))
            }
            O::MakeTuple => self.allocation(Machine::NewTuple, args),
            O::MakeClosure => self.allocation(Machine::NewClosure(FunctionId::from_u32(immediate)), args),
            _ if !self.is_guarded() => None,
            O::RangeBound | O::RangeStep if self.is_whole(args[0]) => {
                let n = self.whole(args[0]);
                if operation == O::RangeStep {
                    self.guard_int(n, CompareOp::Ne, 0);
                }
                Some(n)
            }
            O::WriteBarrier => Some(self.having(args[0], Fact::Writable)),
            O::ContainerWriteBarrier => Some(self.having(args[0], Fact::WritableOrInstance)),
            O::UpgradeLock => {
                let none = self.b.constant(Const::NONE);
                Some(self.checked(Machine::Require(Fact::AllWritable), &[none]))
            }
            O::CheckValue => self.check(args[0], immediate),
            O::CheckField => self.check(
                args[1],
                self.facts.shape(Owner::Class(immediate as u16))?.fields[self.constant_int(args[0])? as usize].check?,
            ),
            O::PrivateCopy
                if self.kinds(args[0]).is(Type::NUMBER) && self.speculated_types[args[0]].repr() != Repr::Boxed =>
            {
                Some(self.raw(args[0], self.speculated_types[args[0]].repr()))
            }
            O::IsLeaf if self.locations[args[0]].is_some_and(|home| home.repr != Repr::Boxed) => {
                Some(self.b.constant(Const::Bool(true)))
            }
            O::GetItem => self.get_item(inst),
            O::SetItem => self.set_item(args[0], args[1], args[2]),
            O::GetAttr => self.get_field(inst, Name(immediate)),
            O::SetAttr => self.set_field(args[0], Name(immediate), args[1]),
            O::Unpack => self.unpack(args[0], immediate),
            O::ListPush => self.append(args[0], args[1]),
            O::LoopSource if self.is_indexed_in_loops(args[0]) => {
                self.length(args[0], self.container_kind(args[0]));
                Some(self.boxed(args[0]))
            }
            O::Call if immediate == 0 => self.library_call(args[0], &args[1..]),
            O::CallMethod => match (&self.tables.metadata.call_shapes[at], args) {
                (shape, _)
                    if !shape.keywords.is_empty() || self.speculated_types[args[0]].owners().next().is_some() =>
                {
                    None
                }
                (shape, &[list, item]) if shape.method == Some(Name::APPEND) => self.append(list, item),
                (shape, [_, _] | [_, _, _]) if shape.method == Some(Name::GET) => Some(self.shortcut(inst, O::DictGet)),
                (shape, [_, _]) if shape.method == Some(Name::ADD) => Some(self.shortcut(inst, O::SetAdd)),
                (shape, &[list]) if shape.method == Some(Name::POP) => {
                    self.pop(list).or_else(|| Some(self.shortcut(inst, O::Pop)))
                }
                (shape, &[_]) => self.test_character(inst, shape.method?),
                _ => None,
            },
            _ => None,
        }
    }

    /// A method call by an operation that is made for it.
    fn shortcut(&mut self, inst: &Inst, operation: Operation) -> Val {
        let operands: Vec<Val> = inst.args.iter().map(|&arg| self.boxed(arg)).collect();
        self.emit_expecting(Op::runtime(operation), &operands, self.possible_storages(inst.args[0]))
    }

    fn present(&mut self, inst: &Inst) -> Val {
        let held = self.held(inst.args[0]);
        self.unboxed_if_expected(inst, held)
    }

    fn allocation(&mut self, op: Machine, parts: &[Val]) -> Option<Val> {
        let parts: Vec<Val> = (self.wants_inline_paths() && parts.len() + 3 <= MAX_BLOCK_WORDS)
            .then(|| parts.iter().map(|&part| self.boxed(part)).collect())?;
        Some(self.emit(op, &parts))
    }

    fn same(&mut self, left: Val, right: Val) -> Option<Val> {
        if let Some(item) = self.direct_loop_item(left) {
            return Some(self.is_past_the_end(item));
        }
        let raw_kind = Some(self.locations[left]?.repr).filter(|&repr| repr != Repr::Boxed)?.value_type();
        (!self.types.get(right).may_be(raw_kind)).then(|| self.b.constant(Const::Bool(false)))
    }

    fn library_call(&mut self, callee: Val, args: &[Val]) -> Option<Val> {
        let (module, name) = self
            .tables
            .library_function(self.source.as_constant(callee)?)
            .map(|(module, name)| (module.to_owned(), name.to_owned()))?;
        match ((&*module, &*name), args) {
            (("", "len"), &[container]) => self.length(container, self.container_kind(container)),
            (("", "ord"), &[text]) => self.code_of(text),
            (function, _) => self.numeric_call(function, args),
        }
    }

    /// A value that a guard shows to pass an annotation.
    pub(super) fn check(&mut self, value: Val, check: u32) -> Option<Val> {
        let (kinds, annotation) = (self.kinds(value), &self.tables.metadata.checks[check as usize].annotation);
        // What is not expected to be anything is probably what it is annotated as.
        let is = |kind| kinds == kind || kinds.may_be(Type::OTHER);
        match annotation {
            Annotation::Int if is(Type::INT) && self.fits_a_word(value) => Some(self.raw(value, Repr::Int)),
            Annotation::Bool => Some(self.raw(value, Repr::Bool)),
            Annotation::Float if kinds == Type::FLOAT => Some(self.raw(value, Repr::Float)),
            Annotation::Float
                if kinds.may_be(Type::INT | Type::FLOAT)
                    && !kinds.is(Type::BOOL | Type::INT | Type::FLOAT) | !kinds.may_be(Type::BOOL) =>
            {
                let boxed = self.boxed(value);
                Some(self.checked(Machine::NumberToFloat, &[boxed]))
            }
            Annotation::Str => Some(self.having(value, Fact::Class(catnipc_abi::layout::class::STR))),
            Annotation::List(parts) if parts.is_empty() => Some(self.having(value, Fact::List)),
            Annotation::List(parts) if let [part] = &parts[..] => {
                let fact = match self.storage(value)? {
                    Storage(Repr::Boxed) => Fact::ListOfClass(
                        self.class_that_passes(&self.speculation.all_items(&self.speculated_types[value]), part)?,
                    ),
                    raw => Some(Fact::ListOf(raw))
                        .filter(|_| Type::accepted_by(part).may_be(raw.0.value_type()) || *part == Annotation::Float)?,
                };
                Some(self.having(value, fact))
            }
            _ => self
                .class_that_passes(&self.speculated_types[value], annotation)
                .map(|class| self.having(value, Fact::Class(class))),
        }
    }

    /// The class that `speculated` has, if an annotation names it or one of its ancestors.
    fn class_that_passes(&self, speculated: &Speculated, annotation: &Annotation) -> Option<u16> {
        let Annotation::Named { name, arguments } = annotation else { return None };
        let class = speculated.only_class().filter(|_| speculated.kinds == Type::INSTANCE && arguments.is_empty())?;
        let is_named = |id: u32| {
            let declaration = &self.tables.metadata.declarations[id as usize];
            declaration.name == *name && self.facts.has_unique_name(declaration)
        };
        self.facts.shape(Owner::Class(class))?.mro().any(is_named).then_some(class)
    }

    /// Code that runs once is kept small instead.
    pub(super) fn wants_inline_paths(&self) -> bool {
        !self.is_cold || self.is_in_loop(self.block)
    }

    /// The kinds for which an operation that stays dynamic gets inline paths.
    pub(super) fn expected_of(&self, inst: &Inst) -> Type {
        let Op::Runtime(operation, immediate) = inst.op else { return Type::NOTHING };
        let kinds = |at: usize| self.kinds(inst.args[at]);
        match operation {
            Operation::CheckValue => Type::accepted_by(&self.tables.metadata.checks[immediate as usize].annotation),
            _ if !self.wants_inline_paths() => Type::NOTHING,
            Operation::Binary | Operation::Compare
                if kinds(0).may_be(Type::NUMBER) && kinds(1).may_be(Type::NUMBER) =>
            {
                kinds(0) & kinds(1) & Type::INT | (kinds(0) | kinds(1)) & Type::FLOAT
            }
            Operation::RangeBound => Type::INT,
            Operation::Truth | Operation::TryTruth | Operation::Call => kinds(0),
            Operation::GetItem | Operation::SetItem if !kinds(1).may_be(Type::INT) => Type::NOTHING,
            Operation::GetItem | Operation::SetItem | Operation::LoopItem => self.possible_storages(inst.args[0]),
            _ => Type::NOTHING,
        }
    }

    /// The instruction as it was.
    pub(super) fn generic(&mut self, inst: &Inst) -> Val {
        self.note_dispatch(inst);
        let operands: Vec<Val> = inst.args.iter().map(|&arg| self.raw(arg, self.source.repr(arg))).collect();
        self.emit_expecting(inst.op, &operands, self.expected_of(inst))
    }

    pub(super) fn note_open_call(&mut self, callee: Val, site: Option<u32>) {
        self.note(site, "call".into(), &[callee]);
    }

    pub(super) fn note_dispatch(&mut self, inst: &Inst) {
        let Op::Runtime(operation, immediate) = inst.op else { return };
        let (at, names) = (immediate as usize, &self.tables.names);
        let (text, operands) = match operation {
            Operation::Binary => (BinaryOp::ALL[at].to_string(), 2),
            Operation::Compare => (CompareOp::ALL[at].to_string(), 2),
            Operation::Unary => (format!("unary {}", UnaryOp::ALL[at]), 1),
            Operation::Truth | Operation::TryTruth => ("truth".into(), 1),
            Operation::GetItem => ("index".into(), 2),
            Operation::SetItem => ("index assignment".into(), 2),
            Operation::GetAttr => (format!(".{}", names.text(Name(immediate))), 1),
            Operation::SetAttr => (format!(".{} assignment", names.text(Name(immediate))), 1),
            Operation::Call if self.source.as_constant(inst.args[0]).is_none() => ("call".into(), 1),
            Operation::CallMethod => {
                (format!(".{}()", self.tables.metadata.call_shapes[at].method.map_or("", |name| names.text(name))), 1)
            }
            Operation::LoopItem => ("iteration".into(), 1),
            Operation::Unpack => ("unpacking".into(), 1),
            _ => return,
        };
        self.note(inst.site, text, &inst.args[..operands]);
    }

    fn note(&mut self, site: Option<u32>, operation: String, operands: &[Val]) {
        let Some(site) = site.filter(|_| self.peeled.is_none()) else { return };
        let kinds: Vec<Type> = operands.iter().map(|&operand| self.kinds(operand) - Type::UNSET).collect();
        let shown = |kind: &Type| match kind.to_string() {
            text if kinds.len() > 1 && text.contains(" or ") => format!("({text})"),
            text => text,
        };
        let listed = kinds.iter().map(shown).collect::<Vec<_>>().join(" and ");
        let reason = if !self.wants_inline_paths() {
            "it runs only a few times, so it is kept small".into()
        } else if self.guarding == Guarding::Nothing {
            format!("the operands are {listed}; types are predicted only from level 2, and not in very large functions")
        } else if kinds.iter().any(|each| each.may_be(Type::OTHER) || *each == Type::NOTHING) {
            format!("the operands are {listed}: a value comes from where types cannot be followed")
        } else if operands.iter().any(|&operand| self.speculated_types[operand].is_big()) {
            "an integer is expected to outgrow 64 bits".into()
        } else if kinds.iter().any(|each| each.is_mixed()) {
            format!("the operands are {listed}: more than one type reaches it")
        } else if kinds[0] == Type::LIST && operation.starts_with("index") {
            "the list holds items of more than one kind".into()
        } else {
            format!("the runtime does this for {listed}")
        };
        let (is_in_loop, is_rare) = (self.is_in_loop(self.block), !self.wants_inline_paths());
        self.dispatches.push(Dispatch { site, operation, is_in_loop, is_rare, reason });
    }
}

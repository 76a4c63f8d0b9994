//! Chooses the form of each instruction, and records those that stay dynamic.

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::ids::{CallShapeId, CheckId, DeclarationId, LocationId};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::{MAX_BLOCK_WORDS, TypeId};
use catnipc_abi::metadata::Annotation;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use super::{Guarding, Specializer, Version};
use crate::analysis::facts::Owner;
use crate::analysis::speculate::Speculated;
use crate::opt::growth;
use crate::ssa::{Const, Fact, Inst, Machine, Op, Repr, Storage, Terminator, Val};

/// An operation that looks at the types of its operands each time it runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dispatch {
    pub location: LocationId,
    pub operation: String,
    pub is_in_loop: bool,
    /// Whether the operation runs only a few times.
    pub is_rare: bool,
    pub reason: String,
}

impl<'a> Specializer<'a> {
    /// Emits `inst` in a form that suits its types and returns the result, or returns `None` if there is no such form.
    pub(super) fn specific(&mut self, inst: &'a Inst) -> Option<Val> {
        use Operation as O;
        let args = &inst.args[..];
        let (operation, immediate) = match inst.op {
            Op::Runtime(operation, immediate) => (operation, immediate),
            Op::Present => {
                return Some(
                    self.put_off_loop_item(args[0])
                        .map(|item| self.loop_item(inst, item))
                        .unwrap_or_else(|| self.present(inst)),
                );
            }
            Op::Box | Op::Machine(Machine::Narrow(_) | Machine::ExpectRows(_)) => return Some(self.held(args[0])),
            Op::NextIteration => {
                let operands = [self.convert(args[0], Repr::Int), self.int(1)];
                return Some(self.emit(Machine::Int(crate::ssa::IntOp::Add), &operands));
            }
            Op::FixedGlobal(_) | Op::Machine(Machine::Load(_)) => {
                let loaded = self.generic(inst);
                return Some(self.unboxed_if_expected(inst, loaded));
            }
            _ => return None,
        };

        match operation {
            O::Binary if let Immediate::Binary(op) = immediate => self.binary(inst, op),
            O::Unary if let Immediate::Unary(op) = immediate => self.unary(op, args[0]),
            O::Compare if let Immediate::Compare(op) = immediate => self.comparison(inst, op),
            O::Truth | O::TryTruth => self.truth(args[0]),
            O::Same => self.same(args[0], args[1]),
            O::TupleItem if let Immediate::Number(index) = immediate => {
                let operands = [self.boxed(args[0]), self.int(index.into())];
                let item = self.emit(Machine::LoadTupleItem, &operands);
                Some(self.unboxed_if_expected(inst, item))
            }
            O::Hold => Some(self.hold(args[0])),
            O::HoldUnlessJoined if !self.kinds(args[0]).may_be(growth::CONTAINERS) => Some(self.hold(args[0])),
            O::Keep => Some(self.keep(inst)),
            O::Finalize => Some(self.finalize()),
            O::MakeTuple => self.allocation(Machine::NewTuple, args),
            O::MakeClosure if let Immediate::Function(function) = immediate => {
                self.allocation(Machine::NewClosure(function), args)
            }
            O::MakeDict => self.empty_record(inst),
            _ if !self.is_guarded() => None,
            O::RangeBound | O::RangeStep if self.fits_unboxed_int(args[0]) => {
                let n = self.unboxed_int(args[0]);
                if operation == O::RangeStep {
                    self.guard_int(n, CompareOp::Ne, 0);
                }
                Some(n)
            }
            O::WriteBarrier => Some(self.having(args[0], Fact::Writable)),
            O::UpgradeLock => {
                let none = self.b.constant(Const::NONE);
                Some(self.checked(Machine::Require(Fact::AllWritable), &[none]))
            }
            O::CheckValue if let Immediate::Check(check) = immediate => self.check(args[0], check),
            O::CheckField if let Immediate::TypeId(type_id) = immediate => self.check(
                args[1],
                self.facts.shape(Owner::TypeId(type_id))?.fields[self.constant_int(args[0])? as usize].check?,
            ),
            O::PrivateCopy | O::CopyFor => self.without_copy(inst),
            O::MakeList => self.new_list(inst),
            O::MakeListFor => self.list_for(inst),
            O::IsLeaf if self.locations[args[0]].is_some_and(|location| location.repr != Repr::Boxed) => {
                Some(self.b.constant(Const::Bool(true)))
            }
            O::GetItem => self.get_item(inst).or_else(|| self.dict_item(inst)).or_else(|| self.mapping_item(inst)),
            O::SetItem => self.set_item(args[0], args[1], args[2]).or_else(|| self.set_dict_item(inst)),
            O::GetSlice => self.slice_text(inst).or_else(|| self.reversed_text(inst)),
            O::ListItem if self.container_kind(args[0]) == Type::LIST => {
                let index = self.convert(args[1], Repr::Int);
                let item = self.item(args[0], index);
                Some(self.unboxed_if_expected(inst, item))
            }
            O::InRange => self.in_range(args),
            O::WalkSize => self.walk_size(args[0]),
            O::SkipGaps => self.skip_gaps(args[0], args[1]),
            O::Format => self.format(args[0], args[1]),
            O::Convert if immediate == Immediate::Number('s'.into()) => self.str_of(args[0]),
            O::Interpolate => self.interpolate(inst),
            O::GetAttr if let Immediate::Name(name) = immediate => {
                self.get_field(inst, name).or_else(|| self.complex_part(args[0], name))
            }
            O::SetAttr if let Immediate::Name(name) = immediate => self.set_field(args[0], name, args[1]),
            O::Unpack if let Immediate::Number(count) = immediate => self.unpack(args[0], count),
            O::ListPush => self.append(args[0], args[1]),
            O::LoopSource if self.is_indexed_in_loops(args[0]) => {
                self.length(args[0], self.container_kind(args[0]));
                Some(self.boxed(args[0]))
            }
            O::Call if immediate == CallShapeId::POSITIONAL.into() => self.library_call(inst),
            O::CallMethod if let Immediate::Shape(shape) = immediate => {
                let shape = &self.tables.metadata.call_shapes[shape];
                self.method_call(inst, shape.method.filter(|_| shape.keywords.is_empty())?)
            }
            _ => None,
        }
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
        if let Some(item) = self.put_off_loop_item(left) {
            return Some(self.is_past_the_end(item));
        }
        let unboxed_kind = Some(self.locations[left]?.repr).filter(|&repr| repr != Repr::Boxed)?.value_type();
        (!self.types.get(right).may_be(unboxed_kind)).then(|| self.b.constant(Const::Bool(false)))
    }

    /// Replaces the check of an annotation with a guard, and returns the checked value.
    pub(super) fn check(&mut self, value: Val, check: CheckId) -> Option<Val> {
        let (kinds, annotation) = (self.kinds(value), &self.tables.metadata.checks[check].annotation);
        // A value of unknown type probably has the type of its annotation.
        let is = |kind| kinds == kind || kinds.may_be(Type::OTHER);
        match annotation {
            Annotation::Int if is(Type::INT) && self.fits_a_word(value) => Some(self.convert(value, Repr::Int)),
            Annotation::Bool => Some(self.convert(value, Repr::Bool)),
            Annotation::Float if kinds == Type::FLOAT => Some(self.convert(value, Repr::Float)),
            Annotation::Float
                if kinds.may_be(Type::INT | Type::FLOAT)
                    && !kinds.is(Type::BOOL | Type::INT | Type::FLOAT) | !kinds.may_be(Type::BOOL) =>
            {
                let boxed = self.boxed(value);
                Some(self.checked(Machine::NumberToFloat, &[boxed]))
            }
            Annotation::Str => Some(self.having(value, Fact::TypeId(TypeId::STR))),
            Annotation::List(parts) if parts.is_empty() => Some(self.having(value, self.any_list())),
            Annotation::List(parts) if let [part] = &parts[..] => {
                let fact = match self.storage(value)? {
                    Storage::Numbers => return None,
                    Storage::Boxed => Fact::ListOfTypeId(
                        self.type_id_that_passes(&self.speculation.all_items(&self.speculated_types[value]), part)?,
                    ),
                    unboxed => Some(Fact::ListOf(unboxed)).filter(|_| {
                        Type::accepted_by(part).may_be(unboxed.repr().value_type()) || *part == Annotation::Float
                    })?,
                };
                Some(self.having(value, fact))
            }
            _ => self
                .type_id_that_passes(&self.speculated_types[value], annotation)
                .map(|type_id| self.having(value, Fact::TypeId(type_id))),
        }
    }

    /// Returns the only type id that `speculated` has, if the annotation names that struct or one of its ancestors.
    fn type_id_that_passes(&self, speculated: &Speculated, annotation: &Annotation) -> Option<TypeId> {
        let Annotation::Named { name, arguments } = annotation else { return None };
        let type_id =
            speculated.only_type_id().filter(|_| speculated.kinds == Type::INSTANCE && arguments.is_empty())?;
        let is_named = |id: DeclarationId| {
            let declaration = &self.tables.metadata.declarations[id];
            declaration.name == *name && self.facts.has_unique_name(declaration)
        };
        self.facts.shape(Owner::TypeId(type_id))?.mro().any(is_named).then_some(type_id)
    }

    /// Whether dynamic operations here get inline fast paths. Code that runs once is kept small instead.
    pub(super) fn wants_inline_paths(&self) -> bool {
        !self.is_cold || self.is_in_loop(self.block)
    }

    /// The kinds for which an operation that stays dynamic gets inline paths.
    pub(super) fn expected_of(&self, inst: &Inst) -> Type {
        let Op::Runtime(operation, immediate) = inst.op else { return Type::NOTHING };
        let kinds = |at: usize| self.kinds(inst.args[at]);
        match operation {
            Operation::CheckValue if let Immediate::Check(check) = immediate => {
                Type::accepted_by(&self.tables.metadata.checks[check].annotation)
            }
            _ if !self.wants_inline_paths() => Type::NOTHING,
            Operation::Binary | Operation::Compare
                if kinds(0).may_be(Type::NUMBER) && kinds(1).may_be(Type::NUMBER) =>
            {
                let shared = if operation == Operation::Compare { Type::INT | Type::STR } else { Type::INT };
                kinds(0) & kinds(1) & shared | (kinds(0) | kinds(1)) & Type::FLOAT
            }
            Operation::Compare if kinds(0).may_be(Type::STR) && kinds(1).may_be(Type::STR) => Type::STR,
            Operation::RangeBound => Type::INT,
            Operation::MapBinary | Operation::MapUnary | Operation::MapWith => self.expected_of_stage(inst),
            Operation::Call
                if let [callee, container] = inst.args[..]
                    && self.is_len(callee) =>
            {
                self.kinds(container) & (Type::LIST | Type::STR)
            }
            Operation::Truth | Operation::TryTruth | Operation::Call => kinds(0),
            Operation::GetItem if self.constant_text(inst.args[1]).is_some() => kinds(0) & Type::DICT,
            Operation::GetItem | Operation::SetItem if !kinds(1).may_be(Type::INT) => Type::NOTHING,
            Operation::GetItem | Operation::SetItem | Operation::LoopItem => self.possible_storages(inst.args[0]),
            _ => Type::NOTHING,
        }
    }

    /// Floats for a stage of a broadcast on a list of floats, and lists too if its operand is another.
    fn expected_of_stage(&self, stage: &Inst) -> Type {
        let holds_floats = |list: Val| self.kinds(list) == Type::LIST && self.storage(list) == Some(Storage::Floats);
        match stage.args.get(1) {
            _ if !self.is_guarded() || !holds_floats(stage.args[0]) => Type::NOTHING,
            Some(&operand) if holds_floats(operand) => Type::FLOAT | Type::LIST,
            Some(&operand) if self.kinds(operand).may_be(Type::CONTAINER) => Type::NOTHING,
            _ => Type::FLOAT,
        }
    }

    fn is_len(&self, callee: Val) -> bool {
        self.source.as_constant(callee).and_then(|callee| self.tables.intrinsic(callee)) == Some(Intrinsic::Len)
    }

    /// Emits the instruction unspecialised.
    pub(super) fn generic(&mut self, inst: &Inst) -> Val {
        self.note_dispatch(inst);
        let operands: Vec<Val> = inst.args.iter().map(|&arg| self.convert(arg, self.source.repr(arg))).collect();
        let expects = self.expected_of(inst);
        if inst.op == Op::runtime(Operation::GetItem) && expects == Type::DICT {
            self.source.as_constant(inst.args[1]).and_then(|key| self.tables.number_key(key));
        }
        self.emit_expecting(inst.op, &operands, expects)
    }

    pub(super) fn note_open_call(&mut self, callee: Val, location: Option<LocationId>) {
        self.note(location, "call".into(), &[callee]);
    }

    pub(super) fn note_dispatch(&mut self, inst: &Inst) {
        let Op::Runtime(operation, immediate) = inst.op else { return };
        let names = &self.tables.names;
        let (text, operands) = match operation {
            Operation::Binary if let Immediate::Binary(op) = immediate => (op.to_string(), 2),
            Operation::Grow if let Immediate::Growth(growth) = immediate => (growth.op.to_string(), 2),
            Operation::Compare if let Immediate::Compare(op) = immediate => (op.to_string(), 2),
            Operation::Unary if let Immediate::Unary(op) = immediate => (format!("unary {}", op), 1),
            Operation::Truth | Operation::TryTruth => ("truth".into(), 1),
            Operation::GetItem => ("index".into(), 2),
            Operation::SetItem => ("index assignment".into(), 2),
            Operation::GetAttr if let Immediate::Name(name) = immediate => (format!(".{}", names.text(name)), 1),
            Operation::SetAttr if let Immediate::Name(name) = immediate => {
                (format!(".{} assignment", names.text(name)), 1)
            }
            Operation::Call if self.source.as_constant(inst.args[0]).is_none() => ("call".into(), 1),
            Operation::CallMethod if let Immediate::Shape(shape) = immediate => (
                format!(".{}()", self.tables.metadata.call_shapes[shape].method.map_or("", |name| names.text(name))),
                1,
            ),
            Operation::Call
                if let Some(function) =
                    self.source.as_constant(inst.args[0]).and_then(|it| self.tables.descriptor(it))
                    && function.intrinsic.is_some_and(Intrinsic::is_inlined)
                    && inst.args.len() > 1 =>
            {
                return self.note(inst.location, format!("{}()", function.name), &inst.args[1..]);
            }
            Operation::GetSlice => ("slice".into(), 1),
            Operation::LoopItem | Operation::WalkItem => ("iteration".into(), 1),
            Operation::Unpack => ("unpacking".into(), 1),
            _ => return,
        };
        self.note(inst.location, text, &inst.args[..operands]);
    }

    /// Whether the current block is expected to run, and not only on the way to an exception.
    fn may_run(&self) -> bool {
        let data = &self.source.blocks[self.block];
        let is_reached = self.guarding == Guarding::Nothing || self.speculation.is_reached(self.id);
        is_reached && !data.is_unexpected() && data.terminator != Terminator::Unreachable
    }

    fn note(&mut self, location: Option<LocationId>, operation: String, operands: &[Val]) {
        let Some(location) = location.filter(|_| self.version == Version::Main && self.may_run()) else { return };
        let kinds: Vec<Type> = operands.iter().map(|&operand| self.kinds(operand) - Type::UNSET).collect();
        let shown = |kind: &Type| match kind.to_string() {
            text if kinds.len() > 1 && text.contains(" or ") => format!("({text})"),
            text => text,
        };
        let listed = kinds.iter().map(shown).collect::<Vec<_>>().join(" and ");
        let reason = if !self.wants_inline_paths() {
            "it runs only a few times, so it is kept small".into()
        } else if self.guarding == Guarding::Nothing {
            format!(
                "the operands are {listed}; types are speculated only from level 2, and not in very large functions"
            )
        } else if kinds.iter().any(|each| each.may_be(Type::OTHER) || *each == Type::NOTHING) {
            format!("the operands are {listed}: a value comes from where types cannot be followed")
        } else if operands.iter().any(|&operand| self.speculated_types[operand].is_big()) {
            "an integer is expected to outgrow 64 bits".into()
        } else if kinds.iter().any(|each| each.is_mixed()) {
            format!("the operands are {listed}: more than one type reaches it")
        } else {
            format!("the runtime does this for {listed}")
        };
        let (is_in_loop, is_rare) = (self.is_in_loop(self.block), !self.wants_inline_paths());
        self.dispatches.push(Dispatch { location, operation, is_in_loop, is_rare, reason });
    }
}

//! The speculated result of each operation, and the places to which it stores its operands.

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::{Annotation, Constant};
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use super::speculated::{Object, USUAL_BITS};
use super::{Place, Speculated, SpeculatedTypes, Speculator};
use crate::analysis::facts::Owner;
use crate::ssa::{Function, Inst, Machine, Op, Slot, Val};

/// The items of a list with that storage, if they are numbers.
fn numbers_in(storage: TypeId) -> Option<Speculated> {
    match storage {
        TypeId::LIST_INT => Some(Speculated::of(Type::INT)),
        TypeId::LIST_FLOAT => Some(Speculated::of(Type::FLOAT)),
        TypeId::LIST_NUMBER => Some(Speculated::of(Type::INT | Type::FLOAT)),
        _ => None,
    }
}

impl Speculator<'_> {
    pub(super) fn inst(&mut self, func: &Function, inst: &Inst, values: &SpeculatedTypes) -> Speculated {
        let args: Vec<Speculated> = inst.args.iter().map(|&arg| values[arg].clone()).collect();
        let (tables, constant) = (&self.program.tables, |value: &Val| func.as_constant(*value));
        let known_int = |value: &Val| tables.scalar(constant(value)?)?.as_int();
        let declared = inst.result.map(|result| Speculated::of(func.repr(result).value_type())).unwrap_or_default();
        self.key = inst.args.get(1).and_then(constant).and_then(|key| tables.text(key)).map(|key| self.key_number(key));
        match inst.op {
            Op::Runtime(Operation::MakeRecord, _)
                if let Some(Constant::Record(keys)) =
                    constant(&inst.args[0]).and_then(|it| tables.heap_constant(it)) =>
            {
                self.record(keys, &args[1..])
            }
            Op::Runtime(operation, immediate) => {
                let known = inst.args.get(usize::from(operation != Operation::CheckField)).and_then(known_int);
                self.runtime(operation, immediate, &args, known).unwrap_or(declared)
            }
            Op::Machine(Machine::Narrow(_)) if args[0].kinds == Type::NOTHING => Speculated::default(),
            Op::Machine(Machine::Narrow(storage)) if let Some(items) = numbers_in(storage) => {
                self.narrowed_list(&items)
            }
            Op::Machine(Machine::ExpectRows(storage)) => self.matrix(&numbers_in(storage).unwrap_or_default()),
            Op::Machine(Machine::Narrow(TypeId::LIST_ANY)) => self.boxed_list(&args[0]),
            Op::Machine(Machine::Narrow(TypeId::DICT)) => args[0].only(Type::DICT),
            Op::Machine(Machine::Narrow(TypeId::SET)) => args[0].only(Type::SET),
            Op::Machine(Machine::Narrow(type_id)) => Speculated::object(Object::Owned(Owner::TypeId(type_id))),
            Op::CallKnown(callee) => self.enter(callee, &args[1..]),
            Op::LoadGlobal(global) => self.read(Place::Global(global)).or(&Speculated::of(Type::UNSET)),
            Op::FixedGlobal(global) => self.read(Place::Global(global)),
            Op::StoreGlobal(global) => {
                self.write(Place::Global(global), &args[0]);
                declared
            }
            Op::Present => args[0].without(Type::UNSET),
            Op::Box => args[0].clone(),
            Op::NewInstance(type_id) => {
                let fields = self.facts.shape(Owner::TypeId(type_id)).map_or(&[][..], |shape| &shape.fields);
                fields
                    .iter()
                    .zip(&args)
                    .for_each(|(field, value)| self.write(Place::Field(type_id, field.name), value));
                Speculated::object(Object::Owned(Owner::TypeId(type_id)))
            }
            Op::Machine(Machine::Load(Slot::Field { name, .. })) => self.field(&args[0], name),
            Op::Machine(Machine::Load(Slot::Capture { index, .. })) => self.capture(&args[0], index),
            Op::Machine(Machine::Store(Slot::Capture { index, .. })) => self.set_capture(&args[0], index, &args[1]),
            _ => declared,
        }
    }

    /// `known` is the right operand, the key or the position, if that is a constant integer.
    fn runtime(
        &mut self,
        operation: Operation,
        immediate: Immediate,
        args: &[Speculated],
        known: Option<i64>,
    ) -> Option<Speculated> {
        use Operation as O;
        let metadata = &self.program.tables.metadata;
        let all = || args.iter().fold(Speculated::default(), Speculated::or);
        Some(match operation {
            O::Binary if let Immediate::Binary(op) = immediate => self.binary(op, &args[0], &args[1], known),
            O::Unary if let Immediate::Unary(op) = immediate => self.unary(op, &args[0]),
            O::Compare if let Immediate::Compare(op) = immediate => self.comparison(op, &args[0], &args[1]),
            O::TypeOf | O::Convert | O::Format | O::Interpolate | O::CaughtMessage => Speculated::of(Type::STR),
            O::RangeBound | O::RangeStep => Speculated::int(args[0].bits.max(USUAL_BITS)),
            O::CheckValue if let Immediate::Check(check) = immediate => {
                self.checked(&args[0], &metadata.checks[check].annotation)
            }
            O::CheckField if let Immediate::TypeId(type_id) = immediate => {
                let field = self.facts.shape(Owner::TypeId(type_id))?.fields[known? as usize];
                self.checked(&args[1], &metadata.checks[field.check?].annotation)
            }
            O::PrivateCopy | O::CopyFor => args[0].clone(),
            // The call reaches the same functions, through an object that is no closure.
            O::Holding => args[0].clone().or(&Speculated::of(Type::OTHER | Type::UNSET)),

            O::GetItem => match known.and_then(|index| usize::try_from(index).ok()) {
                Some(index) if args[0].kinds == Type::TUPLE => self.element(&args[0], index),
                _ => {
                    self.add_keys(&args[0], &args[1]);
                    self.items_under_key(&args[0])
                }
            },
            O::SetItem => {
                // A slice is the only key that is made on the spot and of no known kind.
                let stored = if args[1].kinds == Type::OTHER { self.elements(&args[2]) } else { args[2].clone() };
                self.add_items_under_key(&args[0], &stored);
                self.add_keys(&args[0], &args[1]);
                return None;
            }
            O::MakeSlice => Speculated::of(Type::OTHER),
            O::GetSlice | O::CopyList => self.copy_of(&args[0]),
            O::GetAttr | O::ImportName if let Immediate::Name(name) = immediate => self.attribute(&args[0], name),
            O::ImportLibrary if let Immediate::Name(name) = immediate => {
                self.program.tables.is_library_module(name).then(|| Speculated::object(Object::Module(name)))?
            }
            O::MatchField if let Immediate::Name(name) = immediate => {
                self.field(&args[0], name).or(&Speculated::of(Type::UNSET))
            }
            O::SetAttr if let Immediate::Name(name) = immediate => {
                args[0].type_ids().for_each(|type_id| self.set_field(type_id, name, &args[1]));
                if args[0].hides_objects() {
                    self.write(Place::AnyField(name), &args[1]);
                }
                return None;
            }

            O::Call if let Immediate::Shape(shape) = immediate => self.call(&args[0], &args[1..], shape),
            O::CallMethod if let Immediate::Shape(shape) = immediate => {
                self.call_method(metadata.call_shapes[shape].method?, args, shape)
            }
            O::SuperMethod | O::SuperFunction if let Immediate::Name(name) = immediate => {
                let facts = self.facts;
                let method = |type_id| facts.super_method(type_id, known?, name);
                args[0].type_ids().filter_map(method).fold(Speculated::default(), |all, (function, _)| {
                    self.write(Place::Param(function, 1), &args[0]);
                    all.or(&Speculated::object(if operation == O::SuperMethod {
                        Object::Bound(function)
                    } else {
                        Object::Closure(function)
                    }))
                })
            }
            O::MakeClosure if let Immediate::Function(function) = immediate => {
                args.iter()
                    .enumerate()
                    .for_each(|(at, capture)| self.write(Place::Capture(function, at as u16), capture));
                Speculated::object(Object::Closure(function))
            }
            O::GetCapture if let Immediate::Number(index) = immediate => self.capture(&args[0], index as u16),
            O::SetCapture if let Immediate::Number(index) = immediate => {
                self.set_capture(&args[0], index as u16, &args[1])
            }
            O::GetSlot if let Immediate::Number(slot) = immediate => {
                self.read(Place::Slot(self.current, slot)).or(&Speculated::of(Type::UNSET))
            }
            O::SetSlot if let Immediate::Number(slot) = immediate => {
                self.write(Place::Slot(self.current, slot), &args[1]);
                return None;
            }
            O::Declare if let Immediate::Declaration(id) = immediate => {
                let declaration = &metadata.declarations[id];
                let parents = if declaration.type_id.is_some() { declaration.parents.len() } else { 0 };
                let defaulted = declaration.fields.iter().filter(|field| field.has_default);
                defaulted
                    .zip(&args[parents..])
                    .for_each(|(field, value)| self.write(Place::Default(id, field.name), value));
                Speculated::object(Object::Type(id))
            }

            O::MakeList => self.literal(Type::LIST, args),
            O::MakeListFor => self.literal(Type::LIST, &[]),
            O::MakeTuple => self.literal(Type::TUPLE, args),
            O::MakeSet => self.container(Type::SET, 0, &Speculated::default()),
            O::MakeDict => self.container(Type::DICT, 0, &Speculated::default()),
            O::ListPush | O::ListExtend => {
                let added = if operation == O::ListPush { args[1].clone() } else { self.elements(&args[1]) };
                self.add_items(&args[0], &added);
                return None;
            }
            O::DictUpdate => {
                self.update(&args[0], &args[1]);
                return None;
            }
            // The general call beside it gives the same types.
            O::ReduceSlice => Speculated::of(Type::UNSET),
            O::MakeMemo => self.container(Type::ITERATOR, 0, &Speculated::default()),
            O::Recall => self.items(&args[0]).or(&Speculated::of(Type::UNSET)),
            O::Remember => {
                self.add_items(&args[0], &args[2]);
                return None;
            }
            O::WalkItem if let Immediate::Number(part) = immediate => {
                let pair = [self.elements(&args[0]), self.items(&args[0])];
                pair.get(part as usize).cloned().unwrap_or_else(|| self.tuple(&pair)).or(&Speculated::of(Type::UNSET))
            }
            O::CollectTuple => self.collected(Type::TUPLE, &args[0]),
            O::CollectSet => self.collected(Type::SET, &args[0]),
            O::ListItem => self.items(&args[0]),
            O::LoopSource => args[0].clone(),
            O::LoopItem => self.elements(&args[0]).or(&Speculated::of(Type::UNSET)),
            O::Unpack | O::MatchItems if let Immediate::Number(count) = immediate => {
                let items: Vec<Speculated> = (0..count as usize).map(|index| self.element(&args[0], index)).collect();
                self.tuple(&items).or(&Speculated::of(if operation == O::Unpack { Type::NOTHING } else { Type::UNSET }))
            }
            O::UnpackStarred | O::MatchStarred if let Immediate::Number(count) = immediate => {
                let (rest, each) = (self.collected(Type::LIST, &args[0]), self.elements(&args[0]));
                let items: Vec<Speculated> = (0..i64::from(count))
                    .map(|index| if known == Some(index) { rest.clone() } else { each.clone() })
                    .collect();
                self.tuple(&items).or(&Speculated::of(if operation == O::UnpackStarred {
                    Type::NOTHING
                } else {
                    Type::UNSET
                }))
            }
            O::TupleItem if let Immediate::Number(index) = immediate => self.element(&args[0], index as usize),

            O::MapBinary if let Immediate::Binary(op) = immediate => {
                let operand = self.leaves(&args[1]);
                self.broadcast(&args[0], |this, leaf| this.binary(op, leaf, &operand, None))
            }
            O::MapUnary if let Immediate::Unary(op) = immediate => {
                self.broadcast(&args[0], |this, leaf| this.unary(op, leaf))
            }
            O::MapCompare | O::MapLogical => self.broadcast(&args[0], |_, _| Speculated::of(Type::BOOL)),
            O::MapWith if args[1].kinds.is(Type::LIST | Type::TUPLE) => self.selection(&args[0]),
            O::MapWith | O::NdMap | O::NdMapInThreads | O::NdMapInProcesses => self
                .broadcast(&args[0], |this, leaf| {
                    this.call(&args[1], std::slice::from_ref(leaf), CallShapeId::POSITIONAL)
                }),
            O::FilterWith => {
                let each = self.elements(&args[0]);
                self.call(&args[1], &[each], CallShapeId::POSITIONAL);
                self.selection(&args[0])
            }
            O::FilterBinary | O::FilterCompare | O::FilterLogical | O::FilterUnary => self.selection(&args[0]),
            O::NdRecurse
            | O::NdFunction
            | O::NdRecurseEach
            | O::NdRecurseInThreads
            | O::NdRecurseInProcesses
            | O::VariablesDict => {
                all().functions().for_each(|function| self.escape(function));
                return None;
            }
            _ => return None,
        })
    }

    /// The type of the result of a filter or a mask.
    fn selection(&mut self, target: &Speculated) -> Speculated {
        let kept = self.elements(target).or(&Speculated {
            objects: target.owners().map(Object::Owned).collect(),
            ..target.without(Type::ANY - Type::NUMBER - Type::INSTANCE)
        });
        let list = self.container(Type::LIST, 0, &kept);
        if target.kinds.may_be(Type::TUPLE) { list.or(&self.container(Type::TUPLE, 0, &kept)) } else { list }
    }

    /// The type of the leaves that a broadcast reaches in `target`.
    fn leaves(&mut self, target: &Speculated) -> Speculated {
        let mut all = target.clone();
        while let inner = self.elements(&all.without(Type::STR | Type::BYTES))
            && all.absorb(&inner)
        {}
        all.objects.retain(|object| !matches!(object, Object::Container(..)));
        if all.is_open() { all } else { all.without(Type::CONTAINER) }
    }

    fn broadcast(
        &mut self,
        target: &Speculated,
        apply: impl FnOnce(&mut Self, &Speculated) -> Speculated,
    ) -> Speculated {
        let (leaves, items) = (self.leaves(target), self.elements(target));
        let mapped = apply(self, &leaves);
        let list = self.container(Type::LIST, 2, &Speculated::default());
        let inner =
            if items.kinds.may_be(Type::CONTAINER) { self.container(Type::LIST, 3, &mapped) } else { mapped.clone() };
        self.add_items(&list, &inner);
        match target.kinds {
            Type::NOTHING => Speculated::default(),
            kinds
                if kinds.is(Type::CONTAINER - Type::TUPLE)
                    && (!items.kinds.may_be(Type::CONTAINER) || items.kinds == Type::LIST) =>
            {
                list
            }
            kinds if !kinds.may_be(Type::CONTAINER) => mapped,
            _ if target.hides_objects() => Speculated::unknown(),
            kinds => {
                let tuple = if (kinds | items.kinds).may_be(Type::TUPLE) {
                    self.container(Type::TUPLE, 2, &inner)
                } else {
                    Speculated::default()
                };
                let any = list.or(&tuple).or(&mapped);
                self.add_items(&any.only(Type::LIST), &any);
                any
            }
        }
    }

    pub(super) fn checked(&mut self, value: &Speculated, annotation: &Annotation) -> Speculated {
        match (Type::of_annotation(annotation), annotation) {
            (Type::INT, _) => Speculated::int(value.bits),
            (Type::ANY, _) => value.clone(),
            (kind, _) if !kind.may_be(Type::CONTAINER) => Speculated::of(kind),
            (kind, Annotation::List(parts)) if value.is_open() && parts.len() == 1 => {
                self.container(kind, 0, &Speculated::of(Type::of_annotation(&parts[0])))
            }
            (kind, _) if value.is_open() => self.container(kind, 0, &Speculated::unknown()),
            (kind, _) => value.without(Type::ANY - kind),
        }
    }
}

//! What each operation is expected to give, and where it puts its operands.

use catnipc_runtime::Name;
use catnipc_runtime::call::{Source, binding_plan};
use catnipc_runtime::image::{Annotation, Payload};
use catnipc_runtime::operations::Operation;
use catnipc_runtime::operator::{BinaryOp, CompareOp, UnaryOp};

use super::guess::{BIG_BITS, Object, USUAL_BITS};
use super::{Guess, Guesses, Place, Predictor};
use crate::analysis::facts::Owner;
use crate::analysis::types::Type;
use crate::ssa::{Function, FunctionId, Inst, Machine, Op, Slot, Val};

/// A constant factor of at most this many bits is not taken to make a number grow out of a word.
const SMALL_FACTOR_BITS: u8 = 4;

/// The size of `left op right` on integers; `known` is the right operand, if that is a constant.
fn result_bits(op: BinaryOp, left: u8, right: u8, known: Option<i64>) -> u8 {
    let count = known.map(|count| count.clamp(0, BIG_BITS.into()) as u8);
    match op {
        BinaryOp::Mul if left.min(right) <= SMALL_FACTOR_BITS => left.max(right),
        BinaryOp::Mul => left + right,
        BinaryOp::Mod => right,
        BinaryOp::BitAnd => left.min(right),

        BinaryOp::FloorDiv => left,
        BinaryOp::Shr if left >= BIG_BITS => left,
        BinaryOp::Shr => left.saturating_sub(count.unwrap_or(0)).max(left.min(USUAL_BITS)),
        BinaryOp::Shl => left + count.map_or(USUAL_BITS, |count| if count <= SMALL_FACTOR_BITS { 0 } else { count }),
        BinaryOp::Pow => count.map_or(if left <= SMALL_FACTOR_BITS { 2 * USUAL_BITS } else { BIG_BITS }, |count| {
            left.saturating_mul(count)
        }),
        _ => left.max(right),
    }
}

impl Predictor<'_> {
    pub(super) fn inst(&mut self, func: &Function, inst: &Inst, values: &Guesses) -> Guess {
        let args: Vec<Guess> = inst.args.iter().map(|&arg| values[arg].clone()).collect();
        let known_int = |value: &Val| self.program.tables.scalar(func.as_constant(*value)?)?.as_int();
        let declared = inst.result.map(|result| Guess::of(Type::of_repr(func.repr(result)))).unwrap_or_default();
        match inst.op {
            Op::Runtime(operation, immediate) => self
                .runtime(
                    operation,
                    immediate,
                    &args,
                    inst.args.get(usize::from(operation != Operation::CheckField)).and_then(known_int),
                )
                .unwrap_or(declared),
            Op::CallKnown(callee) => self.enter(callee, &args[1..]),
            Op::LoadGlobal(global) => self.read(Place::Global(global)).or(&Guess::of(Type::UNSET)),
            Op::FixedGlobal(global) => self.read(Place::Global(global)),
            Op::StoreGlobal(global) => {
                self.write(Place::Global(global), &args[0]);
                declared
            }
            Op::Present => args[0].without(Type::UNSET),
            Op::Box => args[0].clone(),
            Op::NewInstance(class) => {
                let fields = self.program.facts.shape(Owner::Class(class)).map_or(&[][..], |shape| &shape.fields);
                fields.iter().zip(&args).for_each(|(field, value)| self.write(Place::Field(class, field.name), value));
                Guess::object(Object::Owned(Owner::Class(class)))
            }
            Op::Machine(Machine::Load(Slot::Field { name, .. })) => self.field(&args[0], name),
            Op::Machine(Machine::Load(Slot::Cell { index, .. })) => self.cell(&args[0], index),
            Op::Machine(Machine::Store(Slot::Cell { index, .. })) => self.set_cell(&args[0], index, &args[1]),
            _ => declared,
        }
    }

    /// `known` is the right operand, the key or the position, if that is a constant integer.
    fn runtime(&mut self, operation: Operation, immediate: u32, args: &[Guess], known: Option<i64>) -> Option<Guess> {
        use Operation as O;
        let (image, at, name) = (&self.program.tables.image, immediate as usize, Name(immediate));
        let all = || args.iter().fold(Guess::default(), Guess::or);
        Some(match operation {
            O::Binary => self.binary(BinaryOp::ALL[at], &args[0], &args[1], known),
            O::Unary => self.unary(UnaryOp::ALL[at], &args[0]),
            O::Compare => self.comparison(CompareOp::ALL[at], &args[0], &args[1]),
            O::TypeOf | O::Convert | O::Format | O::Interpolate | O::CaughtMessage => Guess::of(Type::STR),
            O::RangeBound | O::RangeStep => Guess::int(args[0].bits.max(USUAL_BITS)),
            O::CheckValue => self.checked(&args[0], &image.checks[at].annotation),
            O::CheckField => {
                let field = &self.program.facts.shape(Owner::Class(immediate as u16))?.fields[known? as usize];
                self.checked(&args[1], &image.checks[field.check? as usize].annotation)
            }
            O::PrivateCopy => args[0].clone(),

            O::GetItem => match known.and_then(|index| usize::try_from(index).ok()) {
                Some(index) if args[0].kinds == Type::TUPLE => self.element(&args[0], index),
                _ => {
                    self.add_keys(&args[0], &args[1]);
                    self.items(&args[0])
                }
            },
            O::SetItem => {
                // A slice is the only key that is made on the spot and of no known kind.
                let stored = if args[1].kinds == Type::OTHER { self.elements(&args[2]) } else { args[2].clone() };
                self.add_items(&args[0], &stored);
                self.add_keys(&args[0], &args[1]);
                return None;
            }
            O::MakeSlice => Guess::of(Type::OTHER),
            O::GetSlice | O::CopyList => self.copy_of(&args[0]),
            O::GetAttr => self.attribute(&args[0], name),
            O::MatchField => self.field(&args[0], name).or(&Guess::of(Type::UNSET)),
            O::SetAttr => {
                args[0].classes().for_each(|class| self.set_field(class, name, &args[1]));
                if args[0].is_open() {
                    self.write(Place::AnyField(name), &args[1]);
                }
                return None;
            }

            O::Call => self.call(&args[0], &args[1..], immediate),
            O::CallMethod => self.call_method(image.call_shapes[at].method?, args, immediate),
            O::SuperMethod | O::SuperFunction => {
                let facts = &self.program.facts;
                let method = |class| facts.super_method(class, known?, name);
                args[0].classes().filter_map(method).fold(Guess::default(), |all, (function, _)| {
                    self.write(Place::Param(function, 1), &args[0]);
                    all.or(&Guess::object(if operation == O::SuperMethod {
                        Object::Bound(function)
                    } else {
                        Object::Closure(function)
                    }))
                })
            }
            O::MakeClosure => {
                let function = FunctionId::from_u32(immediate);
                args.iter().enumerate().for_each(|(at, cell)| self.write(Place::Cell(function, at as u16), cell));
                Guess::object(Object::Closure(function))
            }
            O::GetCell => self.cell(&args[0], immediate as u16),
            O::SetCell => self.set_cell(&args[0], immediate as u16, &args[1]),
            O::Declare => {
                let declaration = &image.declarations[at];
                let parents = if declaration.class.is_some() { declaration.parents.len() } else { 0 };
                let defaulted = declaration.fields.iter().filter(|field| field.has_default);
                defaulted
                    .zip(&args[parents..])
                    .for_each(|(field, value)| self.write(Place::Default(immediate, field.name), value));
                Guess::object(Object::Type(immediate))
            }

            O::MakeList => self.list_display(args),
            O::MakeListFor => self.list_display(&[]),
            O::MakeTuple => self.tuple(0, args),
            O::MakeDict => self.container(Type::DICT, 0, &Guess::default()),
            O::ListPush | O::ListExtend => {
                let added = if operation == O::ListPush { args[1].clone() } else { self.elements(&args[1]) };
                self.add_items(&args[0], &added);
                return None;
            }
            O::DictMerge | O::DictUpdate => return self.update(&args[0], &args[1]),
            O::CollectTuple => self.collected(Type::TUPLE, &args[0]),
            O::CollectSet => self.collected(Type::SET, &args[0]),
            O::LoopSource => args[0].clone(),
            O::LoopItem => self.elements(&args[0]).or(&Guess::of(Type::UNSET)),
            O::Unpack | O::MatchItems => {
                let items: Vec<Guess> = (0..at).map(|index| self.element(&args[0], index)).collect();
                self.tuple(0, &items).or(&Guess::of(if operation == O::Unpack { Type::NOTHING } else { Type::UNSET }))
            }
            O::UnpackStarred | O::MatchStarred => {
                let (rest, each) = (self.collected(Type::LIST, &args[0]), self.elements(&args[0]));
                let items: Vec<Guess> = (0..at as i64)
                    .map(|index| if known == Some(index) { rest.clone() } else { each.clone() })
                    .collect();
                self.tuple(0, &items).or(&Guess::of(if operation == O::UnpackStarred {
                    Type::NOTHING
                } else {
                    Type::UNSET
                }))
            }
            O::TupleItem => self.element(&args[0], at),

            O::MapBinary => {
                let operand = self.leaves(&args[1]);
                self.broadcast(&args[0], |this, leaf| this.binary(BinaryOp::ALL[at], leaf, &operand, None))
            }
            O::MapUnary => self.broadcast(&args[0], |this, leaf| this.unary(UnaryOp::ALL[at], leaf)),
            O::MapCompare | O::MapLogical => self.broadcast(&args[0], |_, _| Guess::of(Type::BOOL)),
            O::MapWith if args[1].kinds.is(Type::LIST | Type::TUPLE) => self.selection(&args[0]),
            O::MapWith | O::NdMap => {
                self.broadcast(&args[0], |this, leaf| this.call(&args[1], std::slice::from_ref(leaf), 0))
            }
            O::FilterWith => {
                let each = self.elements(&args[0]);
                self.call(&args[1], &[each], 0);
                self.selection(&args[0])
            }
            O::FilterBinary | O::FilterCompare | O::FilterLogical | O::FilterUnary => self.selection(&args[0]),
            O::NdRecurse | O::NdFunction | O::NdRecurseEach | O::VariablesDict => {
                all().functions().for_each(|function| self.escape(function));
                return None;
            }
            _ => return None,
        })
    }

    /// A short display, such as a pair, is remembered by position too.
    fn list_display(&mut self, items: &[Guess]) -> Guess {
        let number = self.container_number(Type::LIST, 0);
        items.iter().for_each(|item| self.write(Place::Items(number), item));
        items.iter().enumerate().for_each(|(at, item)| self.write(Place::Item(number, at), item));
        Guess::object(Object::Container(Type::LIST, number))
    }

    pub(super) fn collected(&mut self, kind: Type, source: &Guess) -> Guess {
        let elements = self.elements(source);
        self.container(kind, 0, &elements)
    }

    /// What a filter or a mask keeps.
    fn selection(&mut self, target: &Guess) -> Guess {
        let kept = self.elements(target).or(&Guess {
            objects: target.owners().map(Object::Owned).collect(),
            ..target.without(Type::ANY - Type::NUMBER - Type::INSTANCE)
        });
        let list = self.container(Type::LIST, 0, &kept);
        if target.kinds.may_be(Type::TUPLE) { list.or(&self.container(Type::TUPLE, 0, &kept)) } else { list }
    }

    /// What a broadcast reaches in `target`.
    fn leaves(&mut self, target: &Guess) -> Guess {
        let mut all = target.clone();
        while let inner = self.elements(&all.without(Type::STR))
            && all.absorb(&inner)
        {}
        all.objects.retain(|object| !matches!(object, Object::Container(..)));
        if all.is_open() { all } else { all.without(Type::CONTAINER) }
    }

    fn broadcast(&mut self, target: &Guess, apply: impl FnOnce(&mut Self, &Guess) -> Guess) -> Guess {
        let (leaves, items) = (self.leaves(target), self.elements(target));
        let mapped = apply(self, &leaves);
        let list = self.container(Type::LIST, 2, &Guess::default());
        let inner =
            if items.kinds.may_be(Type::CONTAINER) { self.container(Type::LIST, 3, &mapped) } else { mapped.clone() };
        self.add_items(&list, &inner);
        match target.kinds {
            Type::NOTHING => Guess::default(),
            kinds
                if kinds.is(Type::CONTAINER - Type::TUPLE)
                    && (!items.kinds.may_be(Type::CONTAINER) || items.kinds == Type::LIST) =>
            {
                list
            }
            kinds if !kinds.may_be(Type::CONTAINER) => mapped,
            _ => Guess::unknown(),
        }
    }

    pub(super) fn update(&mut self, dict: &Guess, source: &Guess) -> Option<Guess> {
        let (keys, values) = if source.kinds.is(Type::DICT) {
            (self.elements(source), self.items(source))
        } else {
            let pairs = self.elements(source);
            (self.element(&pairs, 0), self.element(&pairs, 1))
        };
        self.add_keys(dict, &keys);
        self.add_items(dict, &values);
        None
    }

    fn checked(&mut self, value: &Guess, annotation: &Annotation) -> Guess {
        match (Type::of_annotation(annotation), annotation) {
            (Type::INT, _) => Guess::int(value.bits),
            (Type::ANY, _) => value.clone(),
            (kind, _) if !kind.may_be(Type::CONTAINER) => Guess::of(kind),
            (kind, Annotation::List(parts)) if value.is_open() && parts.len() == 1 => {
                self.container(kind, 0, &Guess::of(Type::of_annotation(&parts[0])))
            }
            (kind, _) if value.is_open() => self.container(kind, 0, &Guess::unknown()),
            (kind, _) => value.without(Type::ANY - kind),
        }
    }

    // Operators.

    /// The result of the method `name` of each class of `receiver`, on it and `others`.
    fn overloads(&mut self, name: Option<&str>, receiver: &Guess, others: &[Guess]) -> Guess {
        let Some(name) = name.and_then(|name| self.program.tables.names.find(name)) else { return Guess::default() };
        self.methods(name, &[std::slice::from_ref(receiver), others].concat(), 0)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: &Guess, right: &Guess, known: Option<i64>) -> Guess {
        let mut result = self.overloads(Some(op.method_name()), left, std::slice::from_ref(right));
        if left.kinds - Type::INSTANCE != Type::NOTHING {
            result.absorb(&self.overloads(Some(op.method_name()), right, &[left.without(Type::INSTANCE)]));
        }
        if left.is_open() || right.is_open() {
            // Whatever is combined with a float is probably a number.
            return result.or(&if left.kinds == Type::FLOAT || right.kinds == Type::FLOAT {
                Guess::of(Type::FLOAT)
            } else {
                Guess::unknown()
            });
        }
        let kinds = Type::of_arithmetic(if op == BinaryOp::Pow { BinaryOp::Mul } else { op }, left.kinds, right.kinds);
        let kinds = if op == BinaryOp::Pow && known.is_some_and(|exponent| exponent < 0) { Type::FLOAT } else { kinds };
        let bits = if kinds.may_be(Type::INT) {
            result_bits(op, left.bits.max(1), right.bits.max(1), known).min(BIG_BITS)
        } else {
            0
        };
        result.absorb(&Guess { bits, sure_bits: bits.min(left.sure_bits.max(right.sure_bits)), ..Guess::of(kinds) });
        let joinable = Type::STR | Type::CONTAINER;
        let sequences = match op {
            BinaryOp::Mod => Guess::of(left.kinds & Type::STR),
            BinaryOp::Mul => left.clone().or(right),
            _ if (left.kinds & right.kinds).may_be(joinable) => left.clone().or(right),
            _ => return result,
        };
        result.or(&self.copy_of(&sequences))
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Guess) -> Guess {
        match op {
            UnaryOp::Not => Guess::of(Type::BOOL),
            _ => self.overloads(op.method_name(), operand, &[]).or(&self.binary(
                BinaryOp::Sub,
                &Guess::int(0),
                &Guess { objects: Default::default(), ..operand.clone() },
                None,
            )),
        }
    }

    pub(super) fn comparison(&mut self, op: CompareOp, left: &Guess, right: &Guess) -> Guess {
        let (receiver, other) = if op >= CompareOp::In { (right, left) } else { (left, right) };
        self.overloads(op.method_name(), receiver, std::slice::from_ref(other)).or(&Guess::of(Type::BOOL))
    }

    // Fields and cells.

    fn field(&mut self, object: &Guess, name: Name) -> Guess {
        let start = if object.is_open() { Guess::unknown() } else { self.read(Place::AnyField(name)) };
        object.classes().fold(start, |all, class| all.or(&self.read(Place::Field(class, name))))
    }

    fn set_field(&mut self, class: u16, name: Name, value: &Guess) {
        let program = self.program;
        let Some(field) =
            program.facts.shape(Owner::Class(class)).and_then(|shape| shape.fields.get(shape.field_index(name)?))
        else {
            return;
        };
        let value = field.check.map_or_else(
            || value.clone(),
            |check| self.checked(value, &program.tables.image.checks[check as usize].annotation),
        );
        self.write(Place::Field(class, name), &value);
    }

    fn attribute(&mut self, object: &Guess, name: Name) -> Guess {
        let facts = &self.program.facts;
        let mut found = self.field(object, name);
        for (function, _) in object.owners().filter_map(|owner| facts.method(owner, name)) {
            self.write(Place::Param(function, 1), object);
            found.absorb(&Guess::object(Object::Bound(function)));
        }
        if object.kinds - Type::INSTANCE - Type::VARIANT - Type::NONE != Type::NOTHING
            && object.owners().next().is_none()
        {
            found.absorb(&Guess::unknown());
        }
        found
    }

    fn cell(&mut self, closure: &Guess, index: u16) -> Guess {
        let start = if closure.is_open() && closure.functions().next().is_none() {
            Guess::of(Type::ANY | Type::UNSET)
        } else {
            Guess::default()
        };
        closure.functions().fold(start, |all, function| all.or(&self.read(Place::Cell(function, index))))
    }

    fn set_cell(&mut self, closure: &Guess, index: u16, value: &Guess) -> Guess {
        closure.functions().for_each(|function| self.write(Place::Cell(function, index), value));
        Guess::default()
    }

    // Calls.

    fn call_function(&mut self, function: FunctionId, args: &[Guess], shape: u32) -> Guess {
        let image = &self.program.tables.image;
        let keywords = &image.call_shapes[shape as usize].keywords;
        let positional = args.len() - keywords.len();
        let params =
            binding_plan(&image.functions[function.as_u32() as usize], positional, keywords).map(
                |source| match source {
                    Source::Argument(at) => args[at].clone(),
                    Source::Surplus(from) => {
                        self.container(Type::LIST, 4, &args[from..positional].iter().fold(Guess::default(), Guess::or))
                    }
                    Source::Default => Guess::of(Type::UNSET),
                    Source::Missing => Guess::of(Type::NONE),
                },
            );
        let params: Vec<Guess> = params.collect();
        self.enter(function, &params)
    }

    pub(super) fn call(&mut self, callee: &Guess, args: &[Guess], shape: u32) -> Guess {
        let mut result = if callee.is_open() { self.unknown_call(args) } else { Guess::default() };
        for &object in &callee.objects {
            result.absorb(&match object {
                Object::Closure(function) => self.call_function(function, args, shape),
                Object::Bound(function) => self.call_function(function, &[&[Guess::default()], args].concat(), shape),
                Object::Type(declaration) => {
                    self.construct(self.program.tables.image.declarations[declaration as usize].class, args, shape)
                }
                Object::Library(constant) => self.library_call(constant, args, shape),
                Object::Owned(_) | Object::Container(..) => continue,
            });
        }
        result
    }

    fn construct(&mut self, class: Option<u16>, args: &[Guess], shape: u32) -> Guess {
        let program = self.program;
        let Some((class, layout)) = class.and_then(|class| Some((class, program.facts.shape(Owner::Class(class))?)))
        else {
            return self.unknown_call(args);
        };
        let keywords = &program.tables.image.call_shapes[shape as usize].keywords;
        let (positional, named) = args.split_at(args.len() - keywords.len());
        for (at, field) in layout.fields.iter().enumerate() {
            let given =
                positional.get(at).or_else(|| named.get(keywords.iter().position(|&keyword| keyword == field.name)?));
            let value = given.cloned().unwrap_or_else(|| self.read(Place::Default(field.declaration, field.name)));
            self.set_field(class, field.name, &value);
        }
        let instance = Guess::object(Object::Owned(Owner::Class(class)));
        self.methods(Name::INIT, std::slice::from_ref(&instance), 0);
        instance
    }

    /// Calls the method `name` of each struct or variant that the first argument may be.
    pub(super) fn methods(&mut self, name: Name, args: &[Guess], shape: u32) -> Guess {
        let facts = &self.program.facts;
        let mut result = Guess::default();
        for (owner, (function, _)) in args[0].owners().filter_map(|owner| Some((owner, facts.method(owner, name)?))) {
            result.absorb(&self.call_function(
                function,
                &[&[Guess::object(Object::Owned(owner))], &args[1..]].concat(),
                shape,
            ));
        }
        for &function in facts.methods_named(name).iter().filter(|_| args[0].is_open()) {
            result.absorb(&self.call_function(function, args, shape));
        }
        result
    }

    fn call_method(&mut self, name: Name, args: &[Guess], shape: u32) -> Guess {
        let (program, receiver) = (self.program, &args[0]);
        let mut result = self.methods(name, args, shape);
        if receiver.classes().any(|class| program.facts.field(class, name).is_some()) {
            let held = self.field(receiver, name);
            result.absorb(&self.call(&held, &args[1..], shape));
        }
        for &object in &receiver.objects {
            let Object::Type(declaration) = object else { continue };
            let variant = program.tables.image.declarations[declaration as usize]
                .variants
                .iter()
                .find(|variant| variant.name == name);
            result.absorb(&match variant.map(|variant| &variant.payload) {
                Some(&Payload::Fields { class, .. }) => self.construct(class, &args[1..], shape),
                _ => self.unknown_call(args),
            });
        }
        if receiver.is_open() || receiver.objects.iter().any(|object| matches!(object, Object::Library(_))) {
            return result.or(&self.unknown_call(args));
        }
        result.or(&self.library_method(program.tables.names.text(name), args, shape))
    }
}

//! Speculates on the type of every value in the program, by following values through calls, fields, captures, globals
//! and containers until nothing changes.
//!
//! The analysis is optimistic: it ignores what it cannot see. That is safe because no pass relies on a speculated type
//! without a guard. In `f = (x) => { x + 1 }; f(2)`, `x` is speculated to be an integer, even if Python may also call
//! `f`.

mod calls;
mod containers;
mod library;
mod members;
mod operations;
mod operators;
mod speculated;

use std::collections::VecDeque;

use catnipc_abi::ids::DeclarationId;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::Constant;
use catnipc_runtime::types::number;
use catnipc_runtime::{Name, Value, View};
use cranelift_entity::{EntitySet, SecondaryMap};
use foldhash::HashMap;
use indexmap::IndexSet;

pub(crate) use self::speculated::Speculated;
use catnipc_abi::value_type::Type;

use self::containers::Containers;
use self::speculated::{BIG_BITS, Object, UNSIGNED_BITS};
use crate::analysis::calls::CallGraph;
use crate::analysis::facts::{Facts, Owner};
use crate::ssa::{Const, FunctionId, GlobalId, Program, Storage, Terminator, Val, flow};

pub(crate) type SpeculatedTypes = SecondaryMap<Val, Speculated>;

/// A place outside any function's SSA values, through which values flow.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// A parameter, by position. The closure is number zero.
    Param(FunctionId, usize),
    Result(FunctionId),
    Global(GlobalId),
    Capture(FunctionId, u16),
    /// A local that is kept in the frame.
    Slot(FunctionId, u32),
    Field(TypeId, Name),
    /// The default of a field of a declaration.
    Default(DeclarationId, Name),
    /// What is stored to that attribute of objects of unknown type.
    AnyField(Name),
    /// The items of a container; for a dict, its values.
    Items(u32),
    Keys(u32),
    /// An item of a tuple that is made with a known length.
    Item(u32, usize),
    /// The value of a dict under a constant string, by that string's number.
    Named(u32, u32),
    /// What is stored in a container at unknown positions, or under unknown keys.
    Unplaced(u32),
}

#[derive(Default)]
pub(crate) struct Speculation {
    values: SecondaryMap<FunctionId, SpeculatedTypes>,
    /// The speculated type of each place, with the functions to analyse again when it grows.
    places: HashMap<Place, (Speculated, IndexSet<FunctionId>)>,
    reached: EntitySet<FunctionId>,
    containers: Containers,
}

impl Speculation {
    pub(crate) fn of(program: &Program, facts: &Facts, graph: &CallGraph) -> Speculation {
        let mut speculator = Speculator {
            has_bytes: program
                .tables
                .metadata
                .constants
                .iter()
                .any(|it| matches!(it, catnipc_abi::metadata::Constant::Bytes(_))),
            program,
            facts,
            found: Speculation::default(),
            key_numbers: HashMap::default(),
            key: None,
            pending: VecDeque::new(),
            is_pending: EntitySet::new(),
            is_called: EntitySet::new(),
            current: graph.live[0],
            maker: None,
            frozen_containers: None,
        };
        program.tables.metadata.modules.iter().for_each(|module| speculator.escape(module.function));
        speculator.solve();
        // No visible call reaches the other functions: most are unused, or inlined everywhere. They are analysed on
        // arguments of any type, so the types found until now are frozen first.
        speculator.found.reached = speculator.is_called.clone();
        speculator.frozen_containers = Some(speculator.found.containers.count());
        graph
            .live
            .iter()
            .filter(|&&id| !speculator.found.reached.contains(id))
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| speculator.escape(id));
        speculator.solve();
        speculator.found
    }

    pub(crate) fn of_function(&self, id: FunctionId) -> &SpeculatedTypes {
        &self.values[id]
    }

    /// Whether some call, or the start of the program, is seen to lead to a function.
    pub(crate) fn is_reached(&self, id: FunctionId) -> bool {
        self.reached.contains(id)
    }

    fn at(&self, place: Place) -> Speculated {
        self.places.get(&place).map(|(speculated, _)| speculated.clone()).unwrap_or_default()
    }

    pub(crate) fn result_of(&self, id: FunctionId) -> Speculated {
        self.at(Place::Result(id))
    }

    /// Returns the speculated type of the items of all the lists that `speculated` may be.
    pub(crate) fn all_items(&self, speculated: &Speculated) -> Speculated {
        self.items_of(speculated, Type::LIST).fold(Speculated::default(), |all, items| all.or(&items))
    }

    /// The items of each container among `kinds` that `speculated` may be.
    pub(crate) fn items_of<'a>(
        &'a self,
        speculated: &'a Speculated,
        kinds: Type,
    ) -> impl Iterator<Item = Speculated> + 'a {
        speculated.containers(kinds).map(|(_, number)| self.at(Place::Items(number)))
    }

    /// The storage of each list that `speculated` may be, apart from those that stay empty.
    fn storages<'a>(&'a self, speculated: &'a Speculated) -> impl Iterator<Item = Option<Storage>> + 'a {
        let lists = speculated.containers(Type::LIST).map(|(_, number)| (number, self.at(Place::Items(number))));
        let filled = lists.filter(|(_, items)| items.kinds != Type::NOTHING);
        filled
            .map(
                |(number, items)| if self.containers.is_boxed(number) { Some(Storage::Boxed) } else { items.storage() },
            )
            .chain(speculated.hides_objects().then_some(None))
    }

    /// The storage as which all the lists that `speculated` may be can be read.
    pub(crate) fn storage(&self, speculated: &Speculated) -> Option<Storage> {
        let common = |a, b| match (a?, b?) {
            (Storage::Floats, Storage::Numbers) | (Storage::Numbers, Storage::Floats) => Some(Storage::Numbers),
            (a, b) => (a == b).then_some(a),
        };
        self.storages(speculated).reduce(common)?
    }

    /// Whether each of those lists holds both integers and floats.
    pub(crate) fn mixes_numbers(&self, speculated: &Speculated) -> bool {
        self.storages(speculated).map(|it| it == Some(Storage::Numbers)).reduce(|a, b| a && b) == Some(true)
    }

    /// Whether `value` is just the container of that kind that its own instruction makes.
    pub(crate) fn is_made_here(&self, id: FunctionId, value: Val, kind: Type) -> bool {
        let speculated = &self.values[id][value];
        let is_own = |(_, number)| self.containers.made_by(id, value, kind).any(|own| own == number);
        speculated.kinds == kind && speculated.containers(kind).all(is_own)
    }

    /// Whether the dicts that `speculated` may be get only constant strings as keys.
    pub(crate) fn is_record(&self, speculated: &Speculated) -> bool {
        let is_record = |(_, number)| {
            self.at(Place::Unplaced(number)).kinds == Type::NOTHING
                && self.at(Place::Items(number)).kinds != Type::NOTHING
        };
        speculated.containers(Type::DICT).all(is_record)
    }

    pub(crate) fn field(&self, type_id: TypeId, name: Name) -> Speculated {
        self.at(Place::Field(type_id, name)).or(&self.at(Place::AnyField(name)))
    }
}

struct Speculator<'a> {
    /// Whether the program has a literal of bytes.
    has_bytes: bool,
    program: &'a Program,
    facts: &'a Facts,
    found: Speculation,
    key_numbers: HashMap<&'a str, u32>,
    /// The number of the second operand of the instruction that is being followed, if that is a constant string.
    key: Option<u32>,
    pending: VecDeque<FunctionId>,
    is_pending: EntitySet<FunctionId>,
    is_called: EntitySet<FunctionId>,
    current: FunctionId,
    /// The result of the instruction that is being followed.
    maker: Option<Val>,
    /// How many containers the reached functions make, once their analysis is complete. The types of those are frozen.
    frozen_containers: Option<u32>,
}

impl Speculator<'_> {
    fn enqueue(&mut self, id: FunctionId) {
        if self.is_pending.insert(id) {
            self.pending.push_back(id);
        }
    }

    fn solve(&mut self) {
        while let Some(id) = self.pending.pop_front() {
            self.is_pending.remove(id);
            self.follow(id);
        }
    }

    fn read(&mut self, place: Place) -> Speculated {
        let (speculated, readers) = self.found.places.entry(place).or_default();
        readers.insert(self.current);
        speculated.clone()
    }

    fn write(&mut self, place: Place, speculated: &Speculated) {
        let is_final = match place {
            Place::Param(id, _) | Place::Result(id) => self.found.reached.contains(id),
            Place::Items(number)
            | Place::Keys(number)
            | Place::Item(number, _)
            | Place::Named(number, _)
            | Place::Unplaced(number) => Some(number) < self.frozen_containers,
            _ => self.frozen_containers.is_some(),
        };
        let (known, _) = self.found.places.entry(place).or_default();
        let is_in_object = matches!(
            place,
            Place::Items(_) | Place::Item(..) | Place::Named(..) | Place::Unplaced(_) | Place::Field(..)
        );
        if !is_final && if is_in_object { known.absorb(&speculated.stored()) } else { known.absorb(speculated) } {
            self.wake_readers(place);
        }
    }

    fn wake_readers(&mut self, place: Place) {
        for reader in std::mem::take(&mut self.found.places.entry(place).or_default().1) {
            self.enqueue(reader);
        }
    }

    /// Passes exactly its parameters to a function, and returns its result.
    fn enter(&mut self, id: FunctionId, params: &[Speculated]) -> Speculated {
        if self.is_called.insert(id) {
            self.enqueue(id);
        }
        self.write(Place::Param(id, 0), &Speculated::object(Object::Closure(self.program.origin(id))));
        params.iter().enumerate().for_each(|(at, param)| self.write(Place::Param(id, at + 1), param));
        self.read(Place::Result(id))
    }

    fn escape(&mut self, id: FunctionId) {
        let defaults = &self.program.tables.metadata.functions[id].has_default;
        let params: Vec<_> = defaults
            .iter()
            .map(|&has_default| Speculated::of(if has_default { Type::ANY | Type::UNSET } else { Type::ANY }))
            .collect();
        self.enter(id, &params);
    }

    fn constant(&mut self, value: Val, constant: Const) -> Speculated {
        let tables = &self.program.tables;
        match (constant, tables.heap_constant(constant)) {
            (Const::Heap(number), Some(Constant::Builtin { .. } | Constant::Member { .. })) => {
                Speculated::object(Object::Library(number))
            }
            (_, Some(&Constant::Function(function))) => Speculated::object(Object::Closure(function)),
            (_, Some(Constant::Ints(_))) => {
                self.maker = Some(value);
                self.container(Type::LIST, 0, &Speculated::of(Type::INT))
            }
            (_, Some(Constant::Bytes(_))) => Speculated::of(Type::BYTES),
            (_, Some(Constant::Imaginary(_))) => Speculated::of(Type::COMPLEX),
            (Const::Word(word), _)
                if let Some(View::Variant(number)) = Value::immediate(word).as_ref().map(Value::view) =>
            {
                Speculated::object(Object::Owned(Owner::Variant(number)))
            }
            _ => match tables.type_of(constant) {
                Type::INT => {
                    // A modulus of `2 ** 64` leaves as many bits as the mask below it.
                    let bits = |n: Value| match (
                        n.as_int(),
                        number::as_ibig(&n).map(|n| u64::try_from(n - dashu_int::IBig::ONE)),
                    ) {
                        (Some(n), _) => (64 - n.unsigned_abs().leading_zeros()).min(63) as u8,
                        (_, Some(Ok(_))) => UNSIGNED_BITS,
                        _ => BIG_BITS,
                    };
                    let bits = tables.scalar(constant).map_or(BIG_BITS, bits);
                    Speculated { sure_bits: bits, ..Speculated::int(bits) }
                }
                kind => Speculated::of(kind),
            },
        }
    }

    /// Follows the values of a function until none of its own changes.
    fn follow(&mut self, id: FunctionId) {
        self.current = id;
        let func = &self.program.functions[id];
        let mut values = std::mem::take(&mut self.found.values[id]);
        for (value, constant) in func.values().filter_map(|value| Some((value, func.as_constant(value)?))) {
            values[value] = self.constant(value, constant);
        }
        for (at, &param) in func.params().iter().enumerate() {
            values[param] = self.read(Place::Param(id, at));
        }
        let order = flow::reverse_postorder(func);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut is_reached = EntitySet::new();
            is_reached.insert(order[0]);
            for (block, data) in order.iter().map(|&block| (block, &func.blocks[block])) {
                if !is_reached.contains(block) || data.is_unexpected() {
                    continue;
                }
                for inst in &data.insts {
                    self.maker = inst.result;
                    let speculated = self.inst(func, inst, &values);
                    if let Some(result) = inst.result {
                        values[result].absorb(&speculated);
                    }
                }
                for edge in data.terminator.edges() {
                    let is_backward = !is_reached.insert(edge.to);
                    for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                        let arg = values[arg].clone();
                        changed |= values[param].absorb(&arg) && is_backward;
                    }
                }
                (self.maker, self.key) = (None, None);
                let operands: Vec<Speculated> =
                    data.terminator.operands().iter().map(|&operand| values[operand].clone()).collect();
                let result = match data.terminator {
                    Terminator::Return(_) => operands[0].clone(),
                    Terminator::TailCall { callee, .. } => self.enter(callee, &operands[1..]),
                    Terminator::TailCallValue { shape, .. } => self.call(&operands[0], &operands[1..], shape),
                    _ => continue,
                };
                self.write(Place::Result(id), &result);
            }
        }
        self.found.values[id] = values;
    }
}

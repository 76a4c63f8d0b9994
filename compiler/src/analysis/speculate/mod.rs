//! Speculates on the type of every value in the program, by following values through calls, fields, captures, globals
//! and containers until nothing changes.
//!
//! The analysis is optimistic: it ignores what it cannot see. That is safe because no pass relies on a speculated type
//! without a guard. In `f = (x) => { x + 1 }; f(2)`, `x` is speculated to be an integer, even if Python may also call
//! `f`.

mod calls;
mod library;
mod members;
mod operations;
mod operators;
mod speculated;

use std::collections::VecDeque;

use catnipc_abi::ids::{CallShapeId, DeclarationId};
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::Constant;
use catnipc_abi::operator::CompareOp;
use catnipc_runtime::{Name, Value, View};
use cranelift_entity::{EntitySet, SecondaryMap};
use foldhash::HashMap;
use indexmap::IndexSet;

pub(crate) use self::speculated::Speculated;
use catnipc_abi::value_type::Type;

use self::speculated::{BIG_BITS, Object};
use crate::analysis::calls::CallGraph;
use crate::analysis::facts::{Facts, Owner};
use crate::ssa::{Const, FunctionId, GlobalId, Program, Terminator, Val, flow};

pub(crate) type SpeculatedTypes = SecondaryMap<Val, Speculated>;

/// A place outside any function's SSA values, through which values flow.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// A parameter, by position. The closure is number zero.
    Param(FunctionId, usize),
    Result(FunctionId),
    Global(GlobalId),
    Capture(FunctionId, u16),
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
    /// What is stored in a container of that kind at unknown positions.
    Unplaced(u32),
}

#[derive(Default)]
pub(crate) struct Speculation {
    values: SecondaryMap<FunctionId, SpeculatedTypes>,
    /// The speculated type of each place, with the functions to analyse again when it grows.
    places: HashMap<Place, (Speculated, IndexSet<FunctionId>)>,
    reached: EntitySet<FunctionId>,
}

impl Speculation {
    pub(crate) fn of(program: &Program, facts: &Facts, graph: &CallGraph) -> Speculation {
        let mut speculator = Speculator {
            program,
            facts,
            found: Speculation::default(),
            containers: HashMap::default(),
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
        speculator.frozen_containers = Some(speculator.containers.len() as u32);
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
}

struct Speculator<'a> {
    program: &'a Program,
    facts: &'a Facts,
    found: Speculation,
    /// The number of each container that an instruction makes. One instruction may make several.
    containers: HashMap<(FunctionId, Option<Val>, Type, u8), u32>,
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
            Place::Items(number) | Place::Keys(number) | Place::Item(number, _) | Place::Unplaced(number) => {
                Some(number) < self.frozen_containers
            }
            _ => self.frozen_containers.is_some(),
        };
        let (known, readers) = self.found.places.entry(place).or_default();
        let is_in_object = matches!(place, Place::Items(_) | Place::Item(..) | Place::Unplaced(_) | Place::Field(..));
        if !is_final && if is_in_object { known.absorb(&speculated.stored()) } else { known.absorb(speculated) } {
            for reader in std::mem::take(readers) {
                self.enqueue(reader);
            }
        }
    }

    /// Passes exactly its parameters to a function, and returns its result.
    fn enter(&mut self, id: FunctionId, params: &[Speculated]) -> Speculated {
        if self.is_called.insert(id) {
            self.enqueue(id);
        }
        self.write(Place::Param(id, 0), &Speculated::object(Object::Closure(id)));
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
            (Const::Word(word), _)
                if let Some(View::Variant(number)) = Value::immediate(word).as_ref().map(Value::view) =>
            {
                Speculated::object(Object::Owned(Owner::Variant(number)))
            }
            _ => match tables.type_of(constant) {
                Type::INT => {
                    let bits = tables
                        .scalar(constant)
                        .and_then(|n| n.as_int())
                        .map_or(BIG_BITS, |n| (64 - n.unsigned_abs().leading_zeros()) as u8);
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
                self.maker = None;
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

    // Containers.

    fn container_number(&mut self, kind: Type, part: u8) -> u32 {
        let next = self.containers.len() as u32;
        *self.containers.entry((self.current, self.maker, kind, part)).or_insert(next)
    }

    /// Returns the container that the current instruction makes, holding `items`. `part` tells apart several of one
    /// kind.
    fn container(&mut self, kind: Type, part: u8, items: &Speculated) -> Speculated {
        let number = self.container_number(kind, part);
        self.write(Place::Items(number), items);
        self.write(Place::Unplaced(number), items);
        Speculated::object(Object::Container(kind, number))
    }

    fn tuple(&mut self, part: u8, items: &[Speculated]) -> Speculated {
        let number = self.container_number(Type::TUPLE, part);
        for (at, item) in items.iter().enumerate() {
            self.write(Place::Item(number, at), item);
            self.write(Place::Items(number), item);
        }
        Speculated::object(Object::Container(Type::TUPLE, number))
    }

    /// Joins the types at `place` in each container that `speculated` may be.
    fn gather(&mut self, speculated: &Speculated, place: impl Fn(Type, u32) -> Place) -> Speculated {
        let start =
            if speculated.is_open() { Speculated::unknown() } else { Speculated::of(speculated.kinds & Type::STR) };
        speculated.containers(Type::ANY).fold(start, |all, (kind, number)| all.or(&self.read(place(kind, number))))
    }

    /// The type of the result of indexing.
    fn items(&mut self, speculated: &Speculated) -> Speculated {
        self.gather(speculated, |_, number| Place::Items(number))
    }

    /// The type of the items that iteration yields.
    fn elements(&mut self, speculated: &Speculated) -> Speculated {
        self.gather(
            speculated,
            |kind, number| if kind == Type::DICT { Place::Keys(number) } else { Place::Items(number) },
        )
    }

    /// The element at a known position.
    fn element(&mut self, speculated: &Speculated, at: usize) -> Speculated {
        let placed =
            self.gather(
                speculated,
                |kind, number| if kind == Type::DICT { Place::Keys(number) } else { Place::Item(number, at) },
            );
        placed.or(&self.gather(speculated, |_, number| Place::Unplaced(number)))
    }

    fn add_items(&mut self, container: &Speculated, items: &Speculated) {
        for (_, number) in container.containers(Type::ANY - Type::TUPLE) {
            self.write(Place::Items(number), items);
            self.write(Place::Unplaced(number), items);
        }
    }

    fn add_keys(&mut self, dict: &Speculated, keys: &Speculated) {
        dict.containers(Type::DICT).for_each(|(_, number)| self.write(Place::Keys(number), keys));
        if dict.kinds.may_be(Type::DICT | Type::SET) && keys.type_ids().next().is_some() {
            self.methods(Name::OP_HASH, std::slice::from_ref(keys), CallShapeId::POSITIONAL);
            self.comparison(CompareOp::Eq, keys, keys);
        }
    }

    /// New containers of the same kinds as `source`, with the same contents.
    fn copy_of(&mut self, source: &Speculated) -> Speculated {
        let mut copy = if source.is_open() { Speculated::unknown() } else { Speculated::of(source.kinds & Type::STR) };
        for (kind, number) in source.containers(Type::ANY) {
            let (items, keys) = (self.read(Place::Items(number)), self.read(Place::Keys(number)));
            let made = self.container(kind, 0, &items);
            self.add_keys(&made, &keys);
            copy.absorb(&made);
        }
        copy
    }
}

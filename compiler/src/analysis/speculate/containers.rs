//! Follows values into and out of containers. One abstract container stands for all that one instruction makes.

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use foldhash::{HashMap, HashSet};

use super::speculated::Object;
use super::{Place, Speculated, Speculator};
use crate::analysis::facts::Owner;
use crate::ssa::{FunctionId, Val};

/// The further literals of a function are mostly the rows of a table, so those that look alike become one container.
const MOST_SEPARATE_LITERALS: u32 = 24;
/// A dict with more constant keys than this has one type for the others.
const MOST_NAMED_KEYS: usize = 64;
/// How many containers of one kind an instruction can make.
const PARTS: u8 = 5;

/// What tells apart the rows of different tables: the kinds and the structs of their items.
type Likeness = (FunctionId, Type, Vec<(Type, Vec<Owner>)>);

#[derive(Default)]
pub(super) struct Containers {
    /// The number of each container that an instruction makes. One instruction may make several.
    numbers: HashMap<(FunctionId, Option<Val>, Type, u8), u32>,
    literal_counts: HashMap<FunctionId, u32>,
    shared_literals: HashMap<Likeness, u32>,
    /// The constant keys of each dict.
    named_keys: HashMap<u32, Vec<u32>>,
    /// Those that stand for any list with one storage, which no store changes.
    narrowed: HashSet<u32>,
    /// Those of them whose items are boxed, numbers too.
    boxed: HashSet<u32>,
}

impl Containers {
    pub(super) fn is_boxed(&self, number: u32) -> bool {
        self.boxed.contains(&number)
    }

    /// A bound on the numbers so far.
    pub(super) fn count(&self) -> u32 {
        self.numbers.len() as u32
    }

    pub(super) fn made_by(&self, function: FunctionId, value: Val, kind: Type) -> impl Iterator<Item = u32> {
        (0..PARTS).filter_map(move |part| self.numbers.get(&(function, Some(value), kind, part)).copied())
    }
}

impl<'a> Speculator<'a> {
    fn container_number(&mut self, kind: Type, part: u8) -> u32 {
        debug_assert!(part < PARTS);
        let containers = &mut self.found.containers;
        let next = containers.count();
        *containers.numbers.entry((self.current, self.maker, kind, part)).or_insert(next)
    }

    fn literal_number(&mut self, kind: Type, items: &[Speculated]) -> u32 {
        let (containers, place) = (&mut self.found.containers, (self.current, self.maker, kind, 0));
        let is_row = !items.is_empty() && items.iter().all(|item| item.kinds != Type::NOTHING);
        if is_row && !containers.numbers.contains_key(&place) {
            let (next, count) = (containers.count(), containers.literal_counts.entry(self.current).or_default());
            *count += 1;
            if *count > MOST_SEPARATE_LITERALS {
                let looks = items.iter().map(|item| (item.kinds, item.owners().collect())).collect();
                let shared = *containers.shared_literals.entry((self.current, kind, looks)).or_insert(next);
                containers.numbers.insert(place, shared);
            }
        }
        self.container_number(kind, 0)
    }

    /// Returns the container that the current instruction makes, holding `items`. `part` tells apart several of one
    /// kind.
    pub(super) fn container(&mut self, kind: Type, part: u8, items: &Speculated) -> Speculated {
        let number = self.container_number(kind, part);
        self.write(Place::Items(number), items);
        self.write(Place::Unplaced(number), items);
        Speculated::object(Object::Container(kind, number))
    }

    /// A list that is known to hold `items` and nothing else.
    pub(super) fn narrowed_list(&mut self, items: &Speculated) -> Speculated {
        let number = self.container_number(Type::LIST, 0);
        self.found.containers.narrowed.insert(number);
        self.container(Type::LIST, 0, items)
    }

    /// One of the `lists`, which is known to hold its items boxed.
    pub(super) fn boxed_list(&mut self, lists: &Speculated) -> Speculated {
        let (number, items) = (self.container_number(Type::LIST, 0), self.items(&lists.only(Type::LIST)));
        self.found.containers.boxed.insert(number);
        self.narrowed_list(&items)
    }

    /// A list that is known to hold its items boxed, and expected to hold lists like `row`.
    pub(super) fn matrix(&mut self, row: &Speculated) -> Speculated {
        let (inner, outer) = (self.container_number(Type::LIST, 1), self.container_number(Type::LIST, 0));
        self.found.containers.narrowed.extend([inner, outer]);
        let rows = self.container(Type::LIST, 1, row);
        self.container(Type::LIST, 0, &rows)
    }

    /// The items of a list or a tuple literal are recorded by position too.
    pub(super) fn literal(&mut self, kind: Type, items: &[Speculated]) -> Speculated {
        let number = self.literal_number(kind, items);
        self.with_positions(kind, number, items)
    }

    pub(super) fn tuple(&mut self, items: &[Speculated]) -> Speculated {
        let number = self.container_number(Type::TUPLE, 0);
        self.with_positions(Type::TUPLE, number, items)
    }

    fn with_positions(&mut self, kind: Type, number: u32, items: &[Speculated]) -> Speculated {
        for (at, item) in items.iter().enumerate() {
            self.write(Place::Item(number, at), item);
            self.write(Place::Items(number), item);
        }
        Speculated::object(Object::Container(kind, number))
    }

    pub(super) fn key_number(&mut self, text: &'a str) -> u32 {
        let next = self.key_numbers.len() as u32;
        *self.key_numbers.entry(text).or_insert(next)
    }

    pub(super) fn record(&mut self, keys: &'a [String], values: &[Speculated]) -> Speculated {
        let number = self.literal_number(Type::DICT, values);
        for (key, value) in keys.iter().zip(values) {
            let key = self.key_number(key);
            self.add_named(number, key, value);
        }
        Speculated::object(Object::Container(Type::DICT, number))
    }

    fn add_named(&mut self, dict: u32, key: u32, value: &Speculated) {
        let keys = self.found.containers.named_keys.entry(dict).or_default();
        let place = match keys.contains(&key) {
            true => Place::Named(dict, key),
            false if keys.len() == MOST_NAMED_KEYS => Place::Unplaced(dict),
            false => {
                keys.push(key);
                self.wake_readers(Place::Keys(dict));
                Place::Named(dict, key)
            }
        };
        self.write(place, value);
        self.write(Place::Items(dict), value);
        self.write(Place::Keys(dict), &Speculated::of(Type::STR));
    }

    /// Joins the types at `place` in each container that `speculated` may be.
    fn gather(&mut self, speculated: &Speculated, place: impl Fn(Type, u32) -> Place) -> Speculated {
        let bytes = if speculated.kinds.may_be(Type::BYTES | Type::BYTE_ARRAY) { Type::INT } else { Type::NOTHING };
        let start = match speculated.hides_objects() {
            true => Speculated::unknown(),
            false => Speculated::of(speculated.kinds & Type::STR | bytes),
        };
        speculated.containers(Type::ANY).fold(start, |all, (kind, number)| all.or(&self.read(place(kind, number))))
    }

    /// The type of the result of indexing.
    pub(super) fn items(&mut self, speculated: &Speculated) -> Speculated {
        self.gather(speculated, |_, number| Place::Items(number))
    }

    /// The same, under the key of the current instruction.
    pub(super) fn items_under_key(&mut self, speculated: &Speculated) -> Speculated {
        let Some(key) = self.key else { return self.items(speculated) };
        let dicts = speculated.only(Type::KEYED);
        let named = self.gather(&dicts, |_, number| Place::Named(number, key));
        named.or(&self.gather(&dicts, |_, number| Place::Unplaced(number)))
    }

    /// The type of the items that iteration yields.
    pub(super) fn elements(&mut self, speculated: &Speculated) -> Speculated {
        self.gather(
            speculated,
            |kind, number| if kind.is(Type::KEYED) { Place::Keys(number) } else { Place::Items(number) },
        )
    }

    /// The element at a known position.
    pub(super) fn element(&mut self, speculated: &Speculated, at: usize) -> Speculated {
        let placed =
            self.gather(
                speculated,
                |kind, number| if kind.is(Type::KEYED) { Place::Keys(number) } else { Place::Item(number, at) },
            );
        placed.or(&self.gather(speculated, |_, number| Place::Unplaced(number)))
    }

    pub(super) fn add_items(&mut self, container: &Speculated, items: &Speculated) {
        for (_, number) in container.containers(Type::ANY - Type::TUPLE) {
            if !self.found.containers.narrowed.contains(&number) {
                self.write(Place::Items(number), items);
                self.write(Place::Unplaced(number), items);
            }
        }
    }

    /// Stores `items` under the key of the current instruction.
    pub(super) fn add_items_under_key(&mut self, container: &Speculated, items: &Speculated) {
        match self.key {
            Some(key) => container.containers(Type::KEYED).for_each(|(_, number)| self.add_named(number, key, items)),
            None => self.add_items(container, items),
        }
    }

    pub(super) fn add_keys(&mut self, dict: &Speculated, keys: &Speculated) {
        dict.containers(Type::KEYED).for_each(|(_, number)| self.write(Place::Keys(number), keys));
        if dict.kinds.may_be(Type::KEYED | Type::SET) && keys.type_ids().next().is_some() {
            self.methods(Name::OP_HASH, std::slice::from_ref(keys), CallShapeId::POSITIONAL);
            self.comparison(CompareOp::Eq, keys, keys);
        }
    }

    /// Adds the pairs of `source`, which is a dict or an iterable of pairs.
    pub(super) fn update(&mut self, dict: &Speculated, source: &Speculated) {
        if source.kinds.is(Type::KEYED) && !source.is_partial {
            return source.containers(Type::KEYED).for_each(|(_, number)| self.add_pairs(dict, number));
        }
        let pairs = self.elements(source);
        let (keys, values) = (self.element(&pairs, 0), self.element(&pairs, 1));
        self.add_keys(dict, &keys);
        self.add_items(dict, &values);
        source.containers(Type::KEYED).for_each(|(_, number)| self.add_pairs(dict, number));
    }

    fn add_pairs(&mut self, dict: &Speculated, source: u32) {
        let (keys, unplaced) = (self.read(Place::Keys(source)), self.read(Place::Unplaced(source)));
        self.add_keys(dict, &keys);
        self.add_items(dict, &unplaced);
        for key in self.found.containers.named_keys.get(&source).cloned().unwrap_or_default() {
            let value = self.read(Place::Named(source, key));
            dict.containers(Type::KEYED).for_each(|(_, number)| self.add_named(number, key, &value));
        }
    }

    /// New containers of the same kinds as `source`, with the same contents.
    pub(super) fn copy_of(&mut self, source: &Speculated) -> Speculated {
        let mut copy = match source.is_open() {
            true => Speculated::unknown(),
            false => Speculated {
                is_partial: source.is_partial,
                ..Speculated::of(source.kinds & (Type::STR | Type::BYTES | Type::BYTE_ARRAY))
            },
        };
        for (kind, number) in source.containers(Type::ANY) {
            let items = if kind.is(Type::KEYED) { Speculated::default() } else { self.read(Place::Items(number)) };
            let made = self.container(kind, 0, &items);
            if kind.is(Type::KEYED) {
                self.add_pairs(&made, number);
            }
            copy.absorb(&made);
        }
        copy
    }

    pub(super) fn collected(&mut self, kind: Type, source: &Speculated) -> Speculated {
        let elements = self.elements(source);
        self.container(kind, 0, &elements)
    }
}

//! Direct access to lists, tuples, strings and fields, through their layout. Only guarded code uses it.

use catnipc_abi::ids::CheckId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::{MAX_BLOCK_WORDS, TypeId};
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::analysis::facts::Owner;
use crate::analysis::speculate::Speculated;
use crate::ssa::{Fact, Inst, IntOp, Machine, Op, Repr, Slot, Storage, Val};

#[derive(PartialEq)]
pub(super) struct FieldCheck {
    pub(super) check: CheckId,
    /// The struct's type id and the field's position, which the message of a failed check needs.
    only_type_id: Option<(TypeId, usize)>,
}

/// Returns the storage of a list of such items, or `None` if they are of mixed kinds, which any storage may hold.
fn storage_for(items: &Speculated) -> Option<Storage> {
    Some(Storage(items.repr())).filter(|storage| storage.0 != Repr::Boxed || !items.kinds.may_be(Type::NUMBER))
}

impl Specializer<'_> {
    /// The kind of a value that is being indexed, measured or iterated.
    pub(super) fn container_kind(&self, value: Val) -> Type {
        self.kinds(value) - Type::NONE - Type::NUMBER - Type::INSTANCE - Type::VARIANT - Type::CLOSURE
    }

    pub(super) fn storage(&self, list: Val) -> Option<Storage> {
        let mut storages = self
            .speculation
            .items_of(&self.speculated_types[list], Type::LIST)
            .filter(|items| items.kinds != Type::NOTHING)
            .map(|items| storage_for(&items));
        let first = storages.next()??;
        (storages.all(|other| other == Some(first)) && !self.speculated_types[list].is_open()).then_some(first)
    }

    /// The storages that a list may have, as the kinds for which to write inline paths.
    pub(super) fn possible_storages(&self, list: Val) -> Type {
        let items = self
            .speculation
            .items_of(&self.speculated_types[list], Type::LIST)
            .fold(Type::NOTHING, |all, items| all | items.kinds);
        let unboxed = if self.speculated_types[list].is_open() || !self.is_guarded() {
            Type::INT | Type::FLOAT
        } else {
            items & (Type::INT | Type::FLOAT)
        };
        if self.kinds(list).may_be(Type::LIST) { unboxed | Type::LIST } else { Type::NOTHING }
    }

    /// The fact that a value is a list whose length generated code can read.
    pub(super) fn any_list(&self) -> Fact {
        if self.tables.metadata.meets_python() { Fact::UnforwardedList } else { Fact::List }
    }

    /// The length of a list, tuple or string.
    pub(super) fn length(&mut self, value: Val, kind: Type) -> Option<Val> {
        let (fact, slot) = match kind {
            _ if !self.is_guarded() => return None,
            Type::LIST => (self.any_list(), Slot::ListLength),
            Type::TUPLE => (Fact::TypeId(TypeId::TUPLE), Slot::TupleLength),
            Type::STR => (Fact::TypeId(TypeId::STR), Slot::StrLength),
            _ => return None,
        };
        let object = self.having(value, fact);
        Some(self.emit(Machine::Load(slot), &[object]))
    }

    /// Whether [`Self::item`] can read a value.
    fn has_known_items(&self, value: Val) -> bool {
        let kind = self.container_kind(value);
        kind == Type::TUPLE || kind == Type::STR || kind == Type::LIST && self.storage(value).is_some()
    }

    /// Guards on the list's storage, and returns the list and the address of its items.
    fn list_data(&mut self, list: Val, storage: Storage) -> [Val; 2] {
        let list = self.having(list, Fact::TypeId(storage.type_id()));
        [list, self.emit(Machine::Load(Slot::ListData), &[list])]
    }

    /// The item at an unboxed index that is known to be within the container.
    fn item(&mut self, container: Val, index: Val) -> Val {
        let kind = self.container_kind(container);
        if let Some(storage) = self.storage(container).filter(|_| kind == Type::LIST) {
            let [list, data] = self.list_data(container, storage);
            return self.emit(Machine::LoadItem(storage), &[list, data, index]);
        }
        let object = self.boxed(container);
        self.emit(if kind == Type::STR { Machine::LoadCharacter } else { Machine::LoadTupleItem }, &[object, index])
    }

    /// Returns `key` as an unboxed index, with a guard that it is within bounds.
    fn index(&mut self, container: Val, key: Val) -> Option<Val> {
        let kind = self.container_kind(container);
        if let Some(storage) = self.storage(container).filter(|_| kind == Type::LIST) {
            // The guard on the storage comes first, so that value numbering can drop the guard for any list that
            // follows.
            self.having(container, Fact::TypeId(storage.type_id()));
        }
        let operands = [self.unboxed_int(key), self.length(container, kind)?];
        Some(self.checked(Machine::CheckIndex, &operands))
    }

    pub(super) fn get_item(&mut self, inst: &Inst) -> Option<Val> {
        let [container, key] = [inst.args[0], inst.args[1]];
        let index =
            (self.has_known_items(container) && self.fits_unboxed_int(key)).then(|| self.index(container, key))??;
        let item = self.item(container, index);
        Some(self.unboxed_if_expected(inst, item))
    }

    /// Deoptimises unless the thread may change `object`. The baseline version then runs the write barrier, which may
    /// wait.
    fn require_writable(&mut self, object: Val) {
        if self.has_threads {
            self.checked(Machine::Require(Fact::Writable), &[object]);
        }
    }

    pub(super) fn set_item(&mut self, list: Val, key: Val, item: Val) -> Option<Val> {
        let storage =
            self.storage(list).filter(|_| self.container_kind(list) == Type::LIST && self.fits_unboxed_int(key))?;
        let (item, index, [list, data]) =
            (self.convert(item, storage.0), self.index(list, key)?, self.list_data(list, storage));
        self.require_writable(list);
        Some(self.emit(Machine::StoreItem(storage), &[list, data, index, item]))
    }

    pub(super) fn append(&mut self, list: Val, item: Val) -> Option<Val> {
        let (storage, expects) = (self.storage(list), self.possible_storages(list));
        let object = (self.container_kind(list) == Type::LIST).then(|| self.having(list, self.any_list()))?;
        self.require_writable(object);
        let operands = [object, self.convert(item, storage.map_or(Repr::Boxed, |storage| storage.0))];
        let op = storage.map_or(Op::runtime(Operation::ListPush), |storage| Machine::Append(storage).into());
        Some(self.emit_expecting(op, &operands, expects))
    }

    pub(super) fn pop(&mut self, list: Val) -> Option<Val> {
        let storage = self.storage(list).filter(|_| self.container_kind(list) == Type::LIST)?;
        let object = self.having(list, Fact::TypeId(storage.type_id()));
        self.require_writable(object);
        let operands = [self.emit(Machine::Load(Slot::ListLength), &[object]), self.int(1)];
        self.guard_int(operands[0], CompareOp::Gt, 0);
        let last = self.emit(Machine::Int(IntOp::Sub), &operands);
        Some(self.emit(Machine::Pop(storage), &[object, last]))
    }

    /// `ord` of a string of one character.
    pub(super) fn code_of(&mut self, text: Val) -> Option<Val> {
        let length = self.length(text, Some(self.container_kind(text)).filter(|&kind| kind == Type::STR)?)?;
        self.guard_int(length, CompareOp::Eq, 1);
        let operands = [self.boxed(text), self.int(0)];
        Some(self.emit(Machine::LoadCode, &operands))
    }

    pub(super) fn unpack(&mut self, value: Val, count: u32) -> Option<Val> {
        let kind = Some(self.container_kind(value))
            .filter(|_| self.has_known_items(value) && (count as usize) < MAX_BLOCK_WORDS - 2)?;
        let length = self.length(value, kind)?;
        self.guard_int(length, CompareOp::Eq, count.into());
        if kind == Type::TUPLE {
            return Some(self.boxed(value));
        }
        let item = |at: u32| {
            let index = self.int(at.into());
            let item = self.item(value, index);
            self.box_new(item)
        };
        let items: Vec<Val> = (0..count).map(item).collect();
        Some(self.emit(Machine::NewTuple, &items))
    }

    // A `for` loop is lowered to `LoopItem`, a test for unset, and `Present`. Over a list, tuple or string, the test
    // becomes a comparison of the iteration's number with the length, and `Present` loads the item.

    /// Returns the container and the index of the loop item `value`, if its load has been put off in that way.
    pub(super) fn direct_loop_item(&self, value: Val) -> Option<[Val; 2]> {
        let inst = self.definitions[value]
            .filter(|inst| inst.op == Op::runtime(Operation::LoopItem) && self.locations[value].is_none())?;
        Some([inst.args[0], inst.args[1]])
    }

    pub(super) fn is_indexed_in_loops(&self, source: Val) -> bool {
        [Type::LIST, Type::TUPLE, Type::STR].contains(&self.container_kind(source))
    }

    pub(super) fn is_past_the_end(&mut self, [source, iteration]: [Val; 2]) -> Val {
        let length = self.length(source, self.container_kind(source)).expect("the loop's source has a length");
        let operands = [self.convert(iteration, Repr::Int), length];
        self.emit(Machine::Compare(CompareOp::Ge), &operands)
    }

    pub(super) fn loop_item(&mut self, inst: &Inst, [source, iteration]: [Val; 2]) -> Val {
        let iteration = self.convert(iteration, Repr::Int);
        if self.has_known_items(source) {
            let item = self.item(source, iteration);
            return self.unboxed_if_expected(inst, item);
        }
        let (list, expects) = (self.boxed(source), self.possible_storages(source));
        self.emit_expecting(Op::runtime(Operation::LoopItem), &[list, iteration], expects)
    }

    pub(super) fn get_field(&mut self, inst: &Inst, name: Name) -> Option<Val> {
        let field = self.speculated_types[inst.args[0]].common_field(name, self.facts)?;
        let instance = self.having(inst.args[0], field.test);
        let value = self.emit(Machine::Load(field.slot), &[instance]);
        Some(self.unboxed_if_expected(inst, value))
    }

    /// Guards that a store to the field is allowed, and returns the instance, the field's slot and its annotation.
    pub(super) fn writable_field(&mut self, object: Val, name: Name) -> Option<(Val, Slot, Option<FieldCheck>)> {
        let field = self.speculated_types[object].common_field(name, self.facts)?;
        let check_in = |&type_id: &TypeId| {
            let shape = self.facts.shape(Owner::TypeId(type_id))?;
            let index = shape.field_index(name)?;
            Some(FieldCheck {
                check: shape.fields[index].check?,
                only_type_id: Some((type_id, index)).filter(|_| field.type_ids.len() == 1),
            })
        };
        let mut checks = field.type_ids.iter().map(check_in);
        let check = checks.next().filter(|first| checks.all(|other| other == *first))?;
        let instance = self.having(object, field.test);
        self.require_writable(instance);
        self.checked(Machine::Require(Fact::Unfrozen), &[instance]);
        Some((instance, field.slot, check))
    }

    pub(super) fn set_field(&mut self, object: Val, name: Name, value: Val) -> Option<Val> {
        let (instance, slot, check) = self.writable_field(object, name)?;
        let value = match check {
            None => self.held(value),
            Some(FieldCheck { check, only_type_id }) => self.check(value, check).or_else(|| {
                let (type_id, index) = only_type_id?;
                let operands = [self.int(index as i64), self.boxed(value)];
                Some(self.emit(Op::Runtime(Operation::CheckField, Immediate::TypeId(type_id)), &operands))
            })?,
        };
        let value = self.box_new(value);
        Some(self.emit(Machine::Store(slot), &[instance, value]))
    }
}

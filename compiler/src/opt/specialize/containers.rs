//! Direct access to lists, tuples, strings, bytes and byte arrays, through their layout. Only guarded code uses it.

use catnipc_abi::layout::{self, MAX_BLOCK_WORDS, TypeId};
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::ssa::{Fact, Inst, IntOp, Machine, Op, Repr, Slot, Storage, Table, Val};

impl Specializer<'_> {
    /// The kind of a value that is being indexed, measured or iterated.
    pub(super) fn container_kind(&self, value: Val) -> Type {
        self.kinds(value) - Type::NONE - Type::NUMBER - Type::INSTANCE - Type::VARIANT - Type::CLOSURE
    }

    pub(super) fn storage(&self, list: Val) -> Option<Storage> {
        self.speculation.storage(&self.speculated_types[list])
    }

    /// The storage as which a list takes `item`. One that may hold only floats is not given an integer in place.
    fn storage_taking(&self, list: Val, item: Val) -> Option<Storage> {
        let takes_ints = self.speculation.mixes_numbers(&self.speculated_types[list]);
        self.storage(list)
            .filter(|&storage| storage != Storage::Numbers || takes_ints || self.kinds(item) == Type::FLOAT)
    }

    /// Gives a list that has just been made the storage for integers and floats, if it is expected to take both.
    pub(super) fn mix_if_new_list(&mut self, list: Val) {
        if self.speculation.mixes_numbers(&self.speculated_types[list])
            && self.speculation.is_made_here(self.id, list, Type::LIST)
        {
            let list = self.boxed(list);
            let latest = self.b.func.blocks[self.b.current()].insts.last();
            if latest.is_none_or(|inst| inst.op != Machine::NewList(Storage::Numbers).into()) {
                self.run(Operation::MixList, &[list]);
            }
        }
    }

    /// A short literal, with the storage that all of its items are expected to need.
    pub(super) fn new_list(&mut self, inst: &Inst) -> Option<Val> {
        let list = inst.result.filter(|_| layout::list_room(inst.args.len()).is_some())?;
        let mixes = self.speculation.mixes_numbers(&self.speculated_types[list]);
        let storage = self.storage(list).filter(|&it| it != Storage::Numbers || mixes)?;
        let items = Vec::from_iter(inst.args.iter().map(|&item| self.stored(item, storage)));
        Some(self.emit(Machine::NewList(storage), &items))
    }

    /// `MakeListFor`, with the storage that the items are expected to need.
    pub(super) fn list_for(&mut self, inst: &Inst) -> Option<Val> {
        let (storage, model) = (self.storage(inst.result?)?.type_id(), self.boxed(inst.args[0]));
        Some(self.emit(Op::Runtime(Operation::MakeListOf, storage.into()), &[model]))
    }

    /// The storages that a list may have, as the kinds for which to write inline paths.
    pub(super) fn possible_storages(&self, list: Val) -> Type {
        let items = self
            .speculation
            .items_of(&self.speculated_types[list], Type::LIST)
            .fold(Type::NOTHING, |all, items| all | items.kinds);
        let unboxed = if self.speculated_types[list].hides_objects() || !self.is_guarded() {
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

    /// The length of a list, a tuple, a string, bytes, a dict or a set.
    pub(super) fn length(&mut self, value: Val, kind: Type) -> Option<Val> {
        let (fact, op) = match kind {
            _ if !self.is_guarded() => return None,
            Type::LIST => (self.any_list(), Machine::Load(Slot::ListLength).into()),
            Type::TUPLE => (Fact::TypeId(TypeId::TUPLE), Machine::Load(Slot::TupleLength).into()),
            Type::STR => (Fact::TypeId(TypeId::STR), Machine::Load(Slot::StrLength).into()),
            Type::BYTES => (Fact::TypeId(TypeId::BYTES), Op::runtime(Operation::BytesLength)),
            Type::BYTE_ARRAY if self.reads_tables() && !self.has_threads => {
                let array = self.boxed(value);
                let length = self.run(Operation::ArrayLength, &[array]);
                self.guard_int(length, CompareOp::Ge, 0);
                return Some(length);
            }
            _ => {
                let table = Table::of(kind).filter(|_| self.reads_tables())?;
                (Fact::TypeId(table.type_id()), Machine::Load(Slot::TableLength(table)).into())
            }
        };
        let object = self.having(value, fact);
        Some(self.emit(op, &[object]))
    }

    /// Guards on the list's storage, and returns the list.
    fn having_storage(&mut self, list: Val, storage: Storage) -> Val {
        let takes_ints = self.speculation.mixes_numbers(&self.speculated_types[list]);
        self.having(
            list,
            if storage == Storage::Numbers { Fact::Numbers { takes_ints } } else { Fact::TypeId(storage.type_id()) },
        )
    }

    /// As [`Self::having_storage`], with the address of the items.
    fn list_data(&mut self, list: Val, storage: Storage) -> [Val; 2] {
        let list = self.having_storage(list, storage);
        [list, self.emit(Machine::Load(Slot::ListData), &[list])]
    }

    /// The item at an unboxed index that is known to be within a sequence whose length has been read.
    pub(super) fn item(&mut self, container: Val, index: Val) -> Val {
        let object = self.boxed(container);
        match self.container_kind(container) {
            Type::LIST if let Some(storage) = self.storage(container) => {
                let [list, data] = self.list_data(container, storage);
                self.emit(Machine::LoadItem(storage), &[list, data, index])
            }
            Type::LIST => self.emit_expecting(
                Op::runtime(Operation::ListItem),
                &[object, index],
                self.possible_storages(container),
            ),
            Type::BYTES => {
                let data = self.run(Operation::BytesAddress, &[object]);
                self.emit(Machine::LoadByte, &[object, data, index])
            }
            Type::BYTE_ARRAY => {
                let data = self.run(Operation::ArrayAddress, &[object]);
                self.emit(Machine::LoadByte, &[object, data, index])
            }
            Type::STR => {
                let code = self.emit(Machine::LoadCode, &[object, index]);
                self.emit(Machine::Character, &[code])
            }
            _ => self.emit(Machine::LoadTupleItem, &[object, index]),
        }
    }

    /// Returns `key` as an unboxed index, with a guard that it is within bounds.
    fn index(&mut self, container: Val, key: Val) -> Option<Val> {
        let kind = self.container_kind(container);
        if let Some(storage) = self.storage(container).filter(|_| kind == Type::LIST) {
            // The guard on the storage comes first, so that value numbering can drop the guard for any list that
            // follows.
            self.having_storage(container, storage);
        }
        let operands = [self.unboxed_int(key), self.length(container, kind)?];
        Some(self.checked(Machine::CheckIndex, &operands))
    }

    pub(super) fn get_item(&mut self, inst: &Inst) -> Option<Val> {
        let [container, key] = [inst.args[0], inst.args[1]];
        let is_sequence = self.is_indexed_in_loops(container) || self.container_kind(container) == Type::BYTE_ARRAY;
        let index = (is_sequence && self.fits_unboxed_int(key)).then(|| self.index(container, key))??;
        let item = self.item(container, index);
        Some(self.unboxed_if_expected(inst, item))
    }

    /// Deoptimises unless the thread may change `object`. The baseline version then runs the write barrier, which may
    /// wait.
    pub(super) fn require_writable(&mut self, object: Val) {
        if self.has_threads {
            self.checked(Machine::Require(Fact::Writable), &[object]);
        }
    }

    /// Converts a value to an item of that storage.
    fn stored(&mut self, item: Val, storage: Storage) -> Val {
        match storage {
            Storage::Numbers if self.kinds(item) == Type::FLOAT => {
                let x = self.convert(item, Repr::Float);
                self.box_new(x)
            }
            Storage::Numbers => self.having(item, Fact::SmallNumber),
            _ => self.convert(item, storage.repr()),
        }
    }

    fn set_byte(&mut self, array: Val, key: Val, byte: Val) -> Option<Val> {
        let index = (self.fits_unboxed_int(key) && self.fits_unboxed_int(byte)).then(|| self.index(array, key))??;
        let (array, byte) = (self.boxed(array), self.unboxed_int(byte));
        self.guard_within(byte, 0, u8::MAX.into());
        let data = self.run(Operation::ArrayAddressToChange, &[array]);
        Some(self.emit(Machine::StoreByte, &[array, data, index, byte]))
    }

    pub(super) fn set_item(&mut self, list: Val, key: Val, item: Val) -> Option<Val> {
        if self.container_kind(list) == Type::BYTE_ARRAY {
            return self.set_byte(list, key, item);
        }
        (self.container_kind(list) == Type::LIST && self.fits_unboxed_int(key)).then_some(())?;
        let Some(storage) = self.storage_taking(list, item) else {
            let operands = [self.boxed(list), self.index(list, key)?, self.boxed(item)];
            self.require_writable(operands[0]);
            return Some(self.emit_expecting(
                Op::runtime(Operation::SetListItem),
                &operands,
                self.possible_storages(list),
            ));
        };
        let (item, index, [list, data]) =
            (self.stored(item, storage), self.index(list, key)?, self.list_data(list, storage));
        self.require_writable(list);
        Some(self.emit(Machine::StoreItem(storage), &[list, data, index, item]))
    }

    pub(super) fn append(&mut self, list: Val, item: Val) -> Option<Val> {
        let mixes = self.speculation.mixes_numbers(&self.speculated_types[list]);
        let (storage, expects) =
            (self.storage(list).filter(|&it| it != Storage::Numbers || mixes), self.possible_storages(list));
        let object = (self.container_kind(list) == Type::LIST).then(|| self.having(list, self.any_list()))?;
        self.require_writable(object);
        let operands = [object, self.stored(item, storage.unwrap_or(Storage::Boxed))];
        let op = storage.map_or(Op::runtime(Operation::ListPush), |storage| Machine::Append(storage).into());
        Some(self.emit_expecting(op, &operands, expects))
    }

    pub(super) fn pop(&mut self, list: Val) -> Option<Val> {
        let storage = (self.container_kind(list) == Type::LIST).then(|| self.storage(list))?;
        let object = match storage {
            Some(storage) => self.having_storage(list, storage),
            None => self.having(list, self.any_list()),
        };
        self.require_writable(object);
        let operands = [self.emit(Machine::Load(Slot::ListLength), &[object]), self.int(1)];
        self.guard_int(operands[0], CompareOp::Gt, 0);
        let Some(storage) = storage else {
            return Some(self.emit_expecting(
                Op::runtime(Operation::PopListItem),
                &[object],
                self.possible_storages(list),
            ));
        };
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
            .filter(|_| self.is_indexed_in_loops(value) && (count as usize) < MAX_BLOCK_WORDS - 2)?;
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
}

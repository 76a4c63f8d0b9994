//! The items of lists, in each storage.

use catnipc_abi::layout::{self, TypeId, offset};
use catnipc_abi::value_type::Type;
use catnipc_compiler::ssa::{Repr, Storage};
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::emitter::Emitter;
use super::symbols::{Routine, machine_type};

/// The storages for which an operation that expects these kinds of item gets an inline path. The path for numbers serves
/// floats too.
pub(super) fn expected_storages(expects: Type) -> impl Iterator<Item = Storage> {
    let cases = [(Type::LIST, Storage::Boxed), (Type::INT, Storage::Ints), (Type::FLOAT, Storage::Numbers)];
    cases.into_iter().filter(move |&(kind, _)| expects.may_be(kind)).map(|(_, storage)| storage)
}

impl Emitter<'_> {
    pub(super) fn item_address(&mut self, storage: Storage, data: Value, index: Value) -> Value {
        let distance = self.ins().ishl_imm_u(index, i64::from(machine_type(storage.repr()).bytes().ilog2()));
        self.ins().iadd(data, distance)
    }

    pub(super) fn load_item(&mut self, storage: Storage, data: Value, index: Value) -> Value {
        let address = self.item_address(storage, data, index);
        if storage != Storage::Numbers {
            return self.load(machine_type(storage.repr()), address, 0);
        }
        // An integer lies there as the NaN whose boxed form it is.
        let raw = self.load(F64, address, 0);
        self.boxed(Repr::Float, raw)
    }

    /// Writes an item where there is none yet.
    fn write_item(&mut self, storage: Storage, address: Value, item: Value) {
        let item = if storage == Storage::Numbers { self.unbox_known(Repr::Float, item) } else { item };
        self.store(item, address, 0);
    }

    /// See [`catnipc_compiler::ssa::Machine::NewList`].
    pub(super) fn new_list(&mut self, storage: Storage, items: &[Value]) -> Value {
        let room = layout::list_room(items.len()).expect("the items fit a block");
        let list = self.allocate_block(storage.type_id(), layout::LIST_WORDS + room);
        let data = self.ins().iadd_imm_u(list, i64::from(offset::LIST_ROOM));
        let [length, capacity] = [items.len(), room].map(|count| self.word(count as u64));
        for (value, offset) in
            [(length, offset::LIST_LEN), (data, offset::LIST_DATA), (capacity, offset::LIST_CAPACITY)]
        {
            self.store(value, list, offset);
        }
        for (at, &item) in items.iter().enumerate() {
            let index = self.word(at as u64);
            let address = self.item_address(storage, data, index);
            self.write_item(storage, address, item);
        }
        self.value_at(list)
    }

    pub(super) fn store_item(&mut self, storage: Storage, list: Value, data: Value, index: Value, item: Value) {
        if storage == Storage::Boxed {
            self.note_list_store(list, item);
        }
        let address = self.item_address(storage, data, index);
        if storage == Storage::Boxed { self.replace(item, address, 0) } else { self.write_item(storage, address, item) }
    }

    pub(super) fn pop(&mut self, storage: Storage, value: Value, last: Value) -> Value {
        let list = self.address(value);
        self.store(last, list, offset::LIST_LEN);
        let data = self.load(I64, list, offset::LIST_DATA);
        self.load_item(storage, data, last)
    }

    /// Appends to a list that has this storage. It branches to `full` if there is no room.
    fn push(&mut self, storage: Storage, value: Value, item: Value, full: Block) {
        if storage == Storage::Boxed {
            self.note_list_store(value, item);
        }
        let list = self.address(value);
        let (length, capacity) = (self.load(I64, list, offset::LIST_LEN), self.load(I64, list, offset::LIST_CAPACITY));
        self.require_below(length, capacity, full);
        let data = self.load(I64, list, offset::LIST_DATA);
        let (address, longer) = (self.item_address(storage, data, length), self.ins().iadd_imm_u(length, 1));
        self.write_item(storage, address, item);
        self.store(longer, list, offset::LIST_LEN);
    }

    pub(super) fn append(&mut self, storage: Storage, value: Value, item: Value) {
        let (other, done, list) = (self.cold_block(), self.next_block(), self.address(value));
        let own = self.type_id_at(list);
        self.require(own, IntCC::Equal, storage.type_id().as_u16().into(), other);
        self.push(storage, value, item, other);
        self.jump(done, &[]);

        self.switch_to_block(other);
        let item = self.boxed(storage.repr(), item);
        let push = if storage == Storage::Numbers { Operation::PushNumber } else { Operation::ListPush };
        self.call(Routine::PreserveAll(push), &[value, item]);
        self.jump(done, &[]);
        self.switch_to_block(done);
    }

    /// The fast path of a dynamic operation on a list that has this storage. It branches to `elsewhere` for any other
    /// value. An operation with no result returns a meaningless word, as the runtime's does.
    pub(super) fn on_list(
        &mut self,
        operation: Operation,
        storage: Storage,
        args: &[Value],
        elsewhere: Block,
    ) -> Value {
        use Operation as O;
        let first = if storage == Storage::Numbers { TypeId::LIST_FLOAT } else { storage.type_id() };
        let is_checked = matches!(operation, O::ListItem | O::SetListItem | O::PopListItem | O::ListPush);
        let list = if is_checked {
            let list = self.address(args[0]);
            let type_id = self.type_id_at(list);
            let fits = self.is_between(type_id, first, storage.type_id());
            self.branch_unless(fits, elsewhere);
            list
        } else {
            self.require_type_id(args[0], first, storage.type_id(), elsewhere)
        };
        if matches!(operation, O::SetItem | O::Pop) {
            self.require_writable(args[0], elsewhere);
        }
        let length = self.load(I64, list, offset::LIST_LEN);
        let index = match operation {
            O::ListPush => {
                let item = self.accepted(storage, list, args[1], elsewhere);
                self.push(storage, args[0], item, elsewhere);
                return args[0];
            }
            O::Pop | O::PopListItem => self.ins().iadd_imm_s(length, -1),
            O::GetItem | O::SetItem => self.unbox_immediate(Repr::Int, args[1], elsewhere),
            _ => args[1],
        };
        if !is_checked {
            self.require_below(index, length, elsewhere);
        }
        if matches!(operation, O::Pop | O::PopListItem) {
            let item = self.pop(storage, args[0], index);
            return self.boxed(storage.repr(), item);
        }
        let data = self.load(I64, list, offset::LIST_DATA);
        let is_store = matches!(operation, O::SetItem | O::SetListItem);
        let item = if is_store {
            self.accepted(storage, list, args[2], elsewhere)
        } else {
            self.load_item(storage, data, index)
        };
        if storage == Storage::Boxed {
            self.retain(item);
        }
        if is_store {
            self.store_item(storage, args[0], data, index, item);
            return index;
        }
        self.boxed(storage.repr(), item)
    }

    /// Returns a boxed value as an item of the list at an address. It branches to `elsewhere` if that would have to change
    /// its storage.
    fn accepted(&mut self, storage: Storage, list: Value, item: Value, elsewhere: Block) -> Value {
        if storage != Storage::Numbers {
            return self.unbox_immediate(storage.repr(), item, elsewhere);
        }
        let (is_float, fits) = (self.is_float(item), self.next_block());
        self.branch_if(is_float, fits);
        self.unbox_immediate(Repr::Int, item, elsewhere);
        let type_id = self.type_id_at(list);
        self.require(type_id, IntCC::Equal, TypeId::LIST_NUMBER.as_u16().into(), elsewhere);
        self.jump(fits, &[]);
        self.switch_to_block(fits);
        item
    }
}

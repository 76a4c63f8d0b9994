//! Direct access to dicts and sets.
//!
//! An access first finds where the key is, and then loads or stores there. The search runs no user code and changes
//! nothing, so value numbering makes one search of a read and the write that follows it.

use catnipc_abi::metadata::Constant;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::dict::direct::ABSENT;

use super::Specializer;
use crate::ssa::{Const, Fact, Inst, Machine, Repr, Slot, Table, Val};

impl Specializer<'_> {
    /// Whether generated code may read tables. One that Python holds has nothing to read.
    pub(super) fn reads_tables(&self) -> bool {
        self.is_guarded() && !self.tables.metadata.meets_python()
    }

    /// Whether a key is expected to be one that the runtime can hash and compare by itself.
    fn is_plain_key(&self, key: Val) -> bool {
        let (plain, speculated) = (Type::SCALAR | Type::VARIANT, &self.speculated_types[key]);
        // A list or a dict in its place would only raise.
        let kinds = self.kinds(key) - Type::LIST - Type::DICT;
        let has_plain_parts = || {
            !speculated.hides_objects()
                && self.speculation.items_of(speculated, Type::TUPLE).all(|it| it.kinds.is(plain))
        };
        kinds.is(plain) || kinds.is(plain | Type::TUPLE) && has_plain_parts()
    }

    /// Guards on the kind of `container`, and returns it with what [`Operation::Locate`] gives for `key`.
    pub(super) fn locate(&mut self, table: Table, container: Val, key: Val) -> Option<[Val; 2]> {
        (self.reads_tables() && self.is_plain_key(key)).then_some(())?;
        let number =
            self.source.as_constant(key).filter(|_| table == Table::Dict).and_then(|key| self.tables.number_key(key));
        let mut own = self.boxed(container);
        if self.container_kind(container) == Type::MAPPING {
            own = self.run(Operation::BackingDict, &[own]);
        }
        self.checked(Machine::Require(Fact::TypeId(table.type_id())), &[own]);
        let operands = [own, self.boxed(key)];
        let Some(number) = number else { return Some([operands[0], self.run(Operation::Locate, &operands)]) };
        let loaded = [Slot::RecordKeys, Slot::DictValues].map(|slot| self.emit(Machine::Load(slot), &operands[..1]));
        Some([operands[0], self.emit(Machine::LocateConstant(number), &[operands, loaded].concat())])
    }

    /// As [`Self::locate`], for a value that is indexed.
    fn locate_index(&mut self, dict: Val, key: Val) -> Option<[Val; 2]> {
        let sequences = Type::LIST | Type::TUPLE | Type::STR | Type::BYTES | Type::BYTE_ARRAY;
        let useless = if self.kinds(key).may_be(Type::INT_OR_BOOL | Type::OTHER) { Type::NOTHING } else { sequences };
        (self.container_kind(dict) - useless == Type::DICT).then(|| self.locate(Table::Dict, dict, key))?
    }

    pub(super) fn dict_item(&mut self, inst: &Inst) -> Option<Val> {
        let entry = self.locate_index(inst.args[0], inst.args[1])?;
        self.guard_int(entry[1], CompareOp::Gt, ABSENT);
        let value = self.emit(Machine::LoadEntry, &entry);
        Some(self.unboxed_if_expected(inst, value))
    }

    /// Reads a subtype of `dict`, which has its own way with a key that is absent.
    pub(super) fn mapping_item(&mut self, inst: &Inst) -> Option<Val> {
        let entry = self.locate_in_mapping(inst.args[0], inst.args[1])?;
        let (item, [missing, done]) = (self.b.variable(Repr::Boxed), [(); 2].map(|()| self.b.block()));
        let is_there = self.compare_int(CompareOp::Gt, entry[1], ABSENT);
        self.force_deferred();
        self.b.branch_if(is_there, false, missing);
        let found = self.emit(Machine::LoadEntry, &entry);
        self.b.write(item, found);
        self.b.jump(done);
        self.b.switch_to(missing);
        let operands = [inst.args[0], inst.args[1]].map(|operand| self.boxed(operand));
        let made = self.emit(inst.op, &operands);
        self.b.write(item, made);
        self.b.continue_at(done);
        Some(self.b.read(item))
    }

    fn locate_in_mapping(&mut self, mapping: Val, key: Val) -> Option<[Val; 2]> {
        (self.container_kind(mapping) == Type::MAPPING).then(|| self.locate(Table::Dict, mapping, key))?
    }

    /// `dict.get(key)`, with or without a default.
    pub(super) fn dict_get(&mut self, inst: &Inst) -> Option<Val> {
        let [dict, place] = self.locate(Table::Dict, inst.args[0], inst.args[1])?;
        self.guard_int(place, CompareOp::Ge, ABSENT);
        let default =
            inst.args.get(2).map(|&default| self.boxed(default)).unwrap_or_else(|| self.b.constant(Const::NONE));
        let value = self.emit(Machine::LoadEntryOr, &[dict, place, default]);
        Some(self.unboxed_if_expected(inst, value))
    }

    pub(super) fn set_dict_item(&mut self, inst: &Inst) -> Option<Val> {
        let (key, value) = (inst.args[1], inst.args[2]);
        // With no search to share, the runtime's own is the shorter way.
        let is_searched = self.source.as_constant(key).is_some() || self.uses[key] > 1;
        let [dict, place] = is_searched
            .then(|| self.locate_index(inst.args[0], key).or_else(|| self.locate_in_mapping(inst.args[0], key)))??;
        let operands = [dict, place, self.boxed(value), self.boxed(key)];
        self.guard_int(place, CompareOp::Ge, ABSENT);
        self.require_writable(dict);
        Some(self.emit(Machine::PutEntry, &operands))
    }

    /// Starts an empty dict as a record, if only constant strings are expected to become its keys.
    pub(super) fn empty_record(&mut self, inst: &Inst) -> Option<Val> {
        let made = &self.speculated_types[inst.result?];
        let template = (made.kinds == Type::DICT && self.speculation.is_record(made))
            .then(|| self.tables.constant(Constant::Record(Vec::new())))?;
        let template = self.b.constant(template);
        Some(self.run(Operation::MakeRecord, &[template]))
    }
}

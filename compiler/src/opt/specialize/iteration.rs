//! Loops that read their items by position.
//!
//! A `for` loop is lowered to `LoopItem` or `WalkItem`, a test for unset, and `Present`. Here the first is put off, the
//! test becomes a comparison of the position with the end, and `Present` loads the item.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::types::dict::Part;
use catnipc_runtime::types::set;

use super::Specializer;
use crate::ssa::{Block, Inst, IntOp, Machine, Op, Repr, Slot, Table, Terminator, Val};

impl<'a> Specializer<'a> {
    pub(super) fn is_indexed_in_loops(&self, source: Val) -> bool {
        [Type::LIST, Type::TUPLE, Type::STR, Type::BYTES].contains(&self.container_kind(source))
    }

    fn walked_table(&self, source: Val) -> Option<Table> {
        Table::of(self.container_kind(source)).filter(|_| self.reads_tables())
    }

    pub(super) fn puts_off_loop_item(&self, inst: &Inst) -> bool {
        match inst.op {
            Op::Runtime(Operation::LoopItem, _) => self.is_guarded() && self.is_indexed_in_loops(inst.args[0]),
            Op::Runtime(Operation::WalkItem, _) => self.walked_table(inst.args[0]).is_some(),
            _ => false,
        }
    }

    /// Whether something acts between a loop item and its test, as the release of a lock does. A guard after that
    /// resumes with the item, which must then have been read.
    pub(super) fn acts_after(&self, item: &Inst) -> bool {
        let onward = |&block: &Block| match &self.source.blocks[block].terminator {
            Terminator::Jump(edge) | Terminator::Try { ok: edge, .. } => Some(edge.to),
            _ => None,
        };
        let mut later = std::iter::successors(onward(&self.block), onward);
        let next = self.next_after(item).or_else(|| later.find_map(|block| self.source.blocks[block].insts.first()));
        next.is_some_and(|next| next.op.effects().acts)
    }

    /// Returns the instruction of the loop item `value`, if its load has been put off.
    pub(super) fn put_off_loop_item(&self, value: Val) -> Option<&'a Inst> {
        self.definitions[value].filter(|inst| inst.op.is_loop_item() && self.locations[value].is_none())
    }

    pub(super) fn is_past_the_end(&mut self, item: &Inst) -> Val {
        let (source, position) = (item.args[0], self.convert(item.args[1], Repr::Int));
        let mut end = self.length(source, self.container_kind(source)).expect("the loop's source has a length");
        if let Some(table) = self.walked_table(source) {
            let sizes = [end, self.convert(item.args[3], Repr::Int)];
            let is_unchanged = self.emit(Machine::Compare(CompareOp::Eq), &sizes);
            self.guard(is_unchanged, true);
            end = self.load_from(source, Slot::TableEnd(table));
        }
        self.emit(Machine::Compare(CompareOp::Ge), &[position, end])
    }

    /// Loads the item that `present` has found there.
    pub(super) fn loop_item(&mut self, present: &Inst, item: &Inst) -> Val {
        let (source, position) = (item.args[0], self.convert(item.args[1], Repr::Int));
        let loaded = match (item.op, self.walked_table(source)) {
            (Op::Runtime(_, Immediate::Number(part)), Some(table)) => {
                self.walked_item(item, table, Part::ALL[part as usize])
            }
            _ => self.item(source, position),
        };
        self.unboxed_if_expected(present, loaded)
    }

    fn load_from(&mut self, object: Val, slot: Slot) -> Val {
        let object = self.boxed(object);
        self.emit(Machine::Load(slot), &[object])
    }

    fn stride(&mut self, source: Val, table: Table) -> Val {
        match table {
            Table::Dict => self.load_from(source, Slot::DictStride),
            Table::Set => self.int(set::direct::offset::SLOT_BYTES.into()),
        }
    }

    fn walked_item(&mut self, item: &Inst, table: Table, part: Part) -> Val {
        let (source, [position, iteration, size]) =
            (item.args[0], [1, 2, 3].map(|at| self.convert(item.args[at], Repr::Int)));
        if table == Table::Dict {
            let has_same_keys = self.emit(Machine::Compare(CompareOp::Lt), &[iteration, size]);
            self.guard(has_same_keys, true);
        }
        let stride = self.stride(source, table);
        let distance = self.emit(Machine::Int(IntOp::Mul), &[position, stride]);
        let mut address = |first: Slot| {
            let first = self.load_from(source, first);
            self.emit(Machine::Int(IntOp::Add), &[first, distance])
        };
        let key = address(Slot::TableKeys(table));
        let value = (table == Table::Dict).then(|| address(Slot::DictValues));
        let source = self.boxed(source);
        let Some(value) = value else { return self.emit(Machine::LoadEntry, &[source, key]) };
        // A search that may run the program's own `op_hash` or `==` cannot be spared.
        let key = match self.facts.methods_named(Name::OP_HASH).is_empty() && !self.tables.may_overload(CompareOp::Eq) {
            true => self.emit(Machine::LoadKey, &[source, key, value]),
            false => self.emit(Machine::LoadEntry, &[source, key]),
        };
        let pair = [key, self.emit(Machine::LoadEntry, &[source, value])];
        match part {
            Part::Keys => pair[0],
            Part::Values => pair[1],
            Part::Items => self.emit(Machine::NewTuple, &pair),
        }
    }

    pub(super) fn walk_size(&mut self, source: Val) -> Option<Val> {
        self.walked_table(source)?;
        self.length(source, self.container_kind(source))
    }

    pub(super) fn skip_gaps(&mut self, source: Val, position: Val) -> Option<Val> {
        let table = self.walked_table(source)?;
        self.length(source, self.container_kind(source))?;
        let operands = [
            self.boxed(source),
            self.convert(position, Repr::Int),
            self.load_from(source, Slot::TableKeys(table)),
            self.stride(source, table),
            self.load_from(source, Slot::TableEnd(table)),
        ];
        Some(self.emit(Machine::SkipGaps(table), &operands))
    }
}

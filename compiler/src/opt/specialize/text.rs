//! Operators on values that are speculated to be strings.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;

use super::{Guarding, Specializer};
use crate::analysis::facts::Facts;
use crate::analysis::speculate::Speculation;
use crate::analysis::types::Types;
use crate::opt::growth;
use crate::ssa::{Const, Fact, FunctionId, Inst, Machine, Op, Program, Val};

/// Runs [`growth`] on a function, but leaves to [`Specializer::concatenate`] what that does better.
pub(super) fn prepare_growth(
    program: &mut Program,
    id: FunctionId,
    (guarding, is_cold): (Guarding, bool),
    facts: &Facts,
    speculation: &Speculation,
) {
    let (func, speculated) = (&mut program.functions[id], speculation.of_function(id));
    let proved = Types::of(func, id, &program.tables);
    let kinds = |value| match (speculated[value].kinds, proved.get(value)) {
        (expected, proved) if expected.may_be(proved) && !proved.may_be(Type::OTHER) => expected & proved,
        (expected, proved) if expected == Type::NOTHING || !proved.may_be(Type::OTHER) => proved,
        (expected, _) => expected,
    };
    let appends_text = |attribute: Option<(Val, Name)>| {
        guarding != Guarding::Nothing
            && attribute.is_none_or(|(object, name)| speculated[object].common_field(name, facts).is_some())
    };
    growth::run(func, &program.tables, &growth::Knowledge { kinds: &kinds, is_cold, appends_text: &appends_text });
}

impl Specializer<'_> {
    fn texts(&mut self, inst: &Inst) -> [Val; 2] {
        [inst.args[0], inst.args[1]].map(|operand| self.having(operand, Fact::TypeId(TypeId::STR)))
    }

    pub(super) fn compare_texts(&mut self, inst: &Inst, op: CompareOp) -> Val {
        let texts = self.texts(inst);
        if op > CompareOp::Ne {
            let operands = [self.emit(Op::runtime(Operation::OrderTexts), &texts), self.int(0)];
            return self.emit(Machine::Compare(op), &operands);
        }
        let equal = self.emit(Machine::SameText, &texts);
        if op == CompareOp::Eq { equal } else { self.emit(Op::Not, &[equal]) }
    }

    /// A method such as `isdigit`, with its answers for the ASCII characters worked out beforehand.
    pub(super) fn test_character(&mut self, inst: &Inst, name: Name) -> Option<Val> {
        if self.container_kind(inst.args[0]) != Type::STR {
            return None;
        }
        let answers = (self.tables.catalogue.ascii_answers)(self.tables.names.text(name))?;
        let operands = [
            self.having(inst.args[0], Fact::TypeId(TypeId::STR)),
            self.int(answers as i64),
            self.int((answers >> 64) as i64),
        ];
        Some(self.emit(Op::Runtime(Operation::TestText, Immediate::Name(name)), &operands))
    }

    /// In `place = place + text`, the place gives up its string first, so that it can grow where it is.
    pub(super) fn concatenate(&mut self, inst: &Inst) -> Val {
        let (texts, none) = (self.texts(inst), self.b.constant(Const::NONE));
        let next =
            self.next_after(inst).filter(|next| next.args.last().copied() == inst.result && self.b.handler.is_none());
        match next.map(|next| (next.op, next.args[0])) {
            Some((op @ Op::StoreGlobal(_), _)) => _ = self.emit(op, &[none]),
            Some((op @ Op::Machine(Machine::Store(_)), closure)) => {
                let closure = self.boxed(closure);
                self.emit(op, &[closure, none]);
            }
            Some((Op::Runtime(Operation::SetAttr, Immediate::Name(name)), object)) if Some(object) != inst.result => {
                if let Some((instance, field, check)) = self.writable_field(object, name)
                    && check.is_none_or(|field| {
                        Type::STR.is(Type::accepted_by(&self.tables.metadata.checks[field.check].annotation))
                    })
                {
                    self.emit(Machine::Store(field), &[instance, none]);
                }
            }
            _ => {}
        }
        // A later guard that resumed before this would need the old string, which could then not grow.
        self.has_acted = true;
        self.emit(Op::runtime(Operation::Concatenate), &texts)
    }
}

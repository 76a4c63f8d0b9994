//! Operators on values that are speculated to be strings.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::TypeId;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::{LONGEST_UNCHECKED_TEXT, Operation};

use super::Specializer;
use crate::ssa::{Const, Fact, Inst, IntOp, LONGEST_INLINE_TEXT, Machine, Op, Slot, Val};

/// Where in a string an affix is looked for.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    At(Val),
    End,
}

impl Specializer<'_> {
    /// Guards that a value is a string, and returns it.
    pub(super) fn text(&mut self, value: Val) -> Val {
        if self.types.get(value) == Type::STR {
            self.boxed(value)
        } else {
            self.having(value, Fact::TypeId(TypeId::STR))
        }
    }

    fn texts(&mut self, inst: &Inst) -> [Val; 2] {
        [inst.args[0], inst.args[1]].map(|operand| self.text(operand))
    }

    /// `text[start:stop]`
    pub(super) fn slice_text(&mut self, inst: &Inst) -> Option<Val> {
        let &[text, start, stop, step] = &inst.args[..] else { return None };
        let is_none = |this: &Self, bound| this.source.as_constant(bound) == Some(Const::NONE);
        let is_bound = |bound| is_none(self, bound) || self.kinds(bound) == Type::INT && self.fits_a_word(bound);
        (self.container_kind(text) == Type::STR && is_bound(start) && is_bound(stop) && is_none(self, step))
            .then_some(())?;
        let (length, zero) = (self.length(text, Type::STR)?, self.int(0));
        let [start, stop] = [(start, zero), (stop, length)]
            .map(|(bound, end)| if is_none(self, bound) { end } else { self.clamped(bound, length) });
        let (text, stop) = (self.boxed(text), self.int_op(IntOp::Max, start, stop));
        let size = self.emit(Machine::Int(IntOp::Sub), &[stop, start]);
        self.guard_int(size, CompareOp::Le, LONGEST_UNCHECKED_TEXT);
        let [start, stop] = [start, stop].map(|index| self.run(Operation::ByteOffset, &[text, index]));
        Some(self.run(Operation::SliceText, &[text, start, stop]))
    }

    /// `text[::-1]`
    pub(super) fn reversed_text(&mut self, inst: &Inst) -> Option<Val> {
        let is_whole = inst.args[1..3].iter().all(|&bound| self.source.as_constant(bound) == Some(Const::NONE));
        let is_reversed =
            is_whole && self.constant_int(inst.args[3]) == Some(-1) && self.container_kind(inst.args[0]) == Type::STR;
        let (length, text) = (is_reversed.then(|| self.length(inst.args[0], Type::STR))??, self.boxed(inst.args[0]));
        self.guard_int(length, CompareOp::Le, LONGEST_UNCHECKED_TEXT);
        Some(self.run(Operation::ReverseText, &[text]))
    }

    /// `==` on a short constant string and a scalar that may be another, or `None`.
    pub(super) fn is_text(&mut self, value: Val, text: Val) -> Option<Val> {
        self.constant_text(text)
            .filter(|it| it.len() <= LONGEST_INLINE_TEXT && self.kinds(value).is(Type::SCALAR | Type::VARIANT))?;
        let Const::Heap(text) = self.source.as_constant(text)? else { return None };
        let value = self.having(value, Fact::Outside(TypeId::OBJECT, TypeId::LAST));
        let operands = [value, self.int(0), self.emit(Machine::TextSize, &[value])];
        Some(self.emit(Machine::TextIs(text), &operands))
    }

    /// The bound of a slice, from zero to `length`.
    fn clamped(&mut self, bound: Val, length: Val) -> Val {
        let (index, top, zero) = (self.unboxed_int(bound), self.int(63), self.int(0));
        let signs = self.int_op(IntOp::Shr, index, top);
        let from_the_end = self.int_op(IntOp::And, signs, length);
        let counted = self.emit(Machine::Int(IntOp::Add), &[index, from_the_end]);
        let counted = self.int_op(IntOp::Max, counted, zero);
        self.int_op(IntOp::Min, counted, length)
    }

    /// `startswith` or `endswith`, with a short constant or a tuple of them.
    pub(super) fn has_affix(&mut self, text: Val, affixes: Val, anchor: Anchor) -> Option<Val> {
        let short = |&affix: &Val| {
            let size =
                self.constant_text(affix).map(str::len).filter(|size| (1..=LONGEST_INLINE_TEXT).contains(size))?;
            if let Const::Heap(number) = self.source.as_constant(affix)? { Some((number, size)) } else { None }
        };
        let listed = self.tuple_literal(affixes).unwrap_or(std::slice::from_ref(&affixes));
        let affixes = listed.iter().map(short).collect::<Option<Vec<_>>>()?;
        let from = match anchor {
            Anchor::At(index) => {
                let length = self.length(text, Type::STR)?;
                let operands = [self.boxed(text), self.clamped(index, length)];
                self.run(Operation::ByteOffset, &operands)
            }
            Anchor::Start | Anchor::End => self.int(0),
        };
        let text = self.text(text);
        let bytes = self.emit(Machine::Load(Slot::StrBytes), &[text]);
        let left = self.emit(Machine::Int(IntOp::Sub), &[bytes, from]);
        let answers = Vec::from_iter(affixes.into_iter().map(|(affix, size)| {
            let size = self.int(size as i64);
            let size = self.int_op(IntOp::Min, size, left);
            let [start, end] = match anchor {
                Anchor::End => [self.emit(Machine::Int(IntOp::Sub), &[bytes, size]), bytes],
                _ => [from, self.emit(Machine::Int(IntOp::Add), &[from, size])],
            };
            self.emit(Machine::TextIs(affix), &[text, start, end])
        }));
        answers.into_iter().reduce(|any, next| self.emit(Machine::Either, &[any, next]))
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
        let answers = (self.tables.catalogue.ascii_answers)(self.tables.names.text(name))?;
        let operands = [self.text(inst.args[0]), self.int(answers as i64), self.int((answers >> 64) as i64)];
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
        self.force_deferred();
        self.has_acted = true;
        self.emit(Op::runtime(Operation::Concatenate), &texts)
    }
}

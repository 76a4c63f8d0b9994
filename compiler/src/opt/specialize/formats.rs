//! The fields of f-strings that are numbers and strings, whose specs are parsed here and which run no user code.

use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::protocol::format::packed;

use super::Specializer;
use crate::analysis::types::sample;
use crate::ssa::{Fact, Inst, Repr, Val};

impl Specializer<'_> {
    /// Whether a value is expected to be a float, or an integer that fits a word.
    fn is_plain_number(&self, value: Val) -> bool {
        self.kinds(value).is(Type::INT | Type::FLOAT) && self.fits_a_word(value)
    }

    pub(super) fn is_plain(&self, value: Val) -> bool {
        self.kinds(value) == Type::STR || self.is_plain_number(value)
    }

    /// Packs a spec, if it suits whatever `value` is expected to be.
    pub(super) fn packed_spec(&self, value: Val, spec: &str) -> Option<i64> {
        let kinds = [Type::INT, Type::FLOAT, Type::STR].into_iter().filter(|&kind| self.kinds(value).may_be(kind));
        let packed = kinds.map(|kind| packed::pack(spec.into(), &sample(kind)?)).reduce(Option::and)?;
        packed.filter(|_| self.is_plain(value))
    }

    /// Guards that a value is the string or the plain number that it is expected to be, and returns it boxed.
    pub(super) fn plain(&mut self, value: Val) -> Val {
        let unboxed = match self.kinds(value) {
            Type::STR => return self.text(value),
            Type::INT => self.convert(value, Repr::Int),
            Type::FLOAT => self.convert(value, Repr::Float),
            _ => return self.having(value, Fact::SmallNumber),
        };
        self.box_new(unboxed)
    }

    fn format_number(&mut self, number: Val, packed: i64) -> Val {
        let operands = [self.plain(number), self.int(packed)];
        self.run(Operation::FormatNumber, &operands)
    }

    pub(super) fn format(&mut self, value: Val, spec: Val) -> Option<Val> {
        let packed = self.packed_spec(value, self.constant_text(spec)?)?;
        if self.kinds(value) == Type::STR {
            let field = [self.text(value), self.b.constant(self.tables.int(packed))];
            return Some(self.run(Operation::InterpolatePacked, &field));
        }
        Some(self.format_number(value, packed))
    }

    /// `!s`
    pub(super) fn str_of(&mut self, value: Val) -> Option<Val> {
        match self.kinds(value) {
            Type::STR => Some(self.text(value)),
            _ => self.is_plain_number(value).then(|| self.format_number(value, 0)),
        }
    }

    pub(super) fn interpolate(&mut self, inst: &Inst) -> Option<Val> {
        inst.args.iter().all(|&part| self.is_plain(part)).then_some(())?;
        let no_spec = self.b.constant(self.tables.int(0));
        let parts = Vec::from_iter(inst.args.iter().flat_map(|&part| [self.plain(part), no_spec]));
        Some(self.run(Operation::InterpolatePacked, &parts))
    }
}

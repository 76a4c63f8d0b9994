//! The flags of a pattern, and `RegexFlag`, the value that a program combines them in.

use std::fmt::Write;

use catnipc_runtime::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_runtime::{FromValue, Name, Object, Place, Result, Value, arith, compare, number};

pub(super) const IGNORECASE: i64 = 2;
pub(super) const LOCALE: i64 = 4;
pub(super) const MULTILINE: i64 = 8;
pub(super) const DOTALL: i64 = 16;
pub(super) const UNICODE: i64 = 32;
pub(super) const VERBOSE: i64 = 64;
pub(super) const ASCII: i64 = 256;
/// The flags that say what a letter is, of which a pattern has at most one.
pub(super) const ALPHABETS: i64 = ASCII | LOCALE | UNICODE;

/// Each flag with its name, its short name and its letter in a pattern.
pub(super) const ALL: [(i64, &str, &str, char); 7] = [
    (ASCII, "ASCII", "A", 'a'),
    (IGNORECASE, "IGNORECASE", "I", 'i'),
    (LOCALE, "LOCALE", "L", 'L'),
    (UNICODE, "UNICODE", "U", 'u'),
    (MULTILINE, "MULTILINE", "M", 'm'),
    (DOTALL, "DOTALL", "S", 's'),
    (VERBOSE, "VERBOSE", "X", 'x'),
];

pub(super) fn of_letter(letter: char) -> Option<i64> {
    ALL.iter().find(|flag| flag.3 == letter).map(|flag| flag.0)
}

#[derive(Clone, Copy, Default)]
pub(super) struct Flags(pub i64);

impl FromValue<'_> for Flags {
    fn from_value(value: &Value, _: Place) -> Result<Flags> {
        value.downcast().copied().map_or_else(|| number::to_i64(value).map(Flags), Ok)
    }
}

/// Writes `re.IGNORECASE|re.DOTALL`, in the order of `known`.
pub(super) fn write(mut bits: i64, known: [(i64, &str, &str, char); 7], out: &mut String) {
    let mut separator = "";
    for (flag, name, ..) in known {
        if bits & flag != 0 {
            out.extend([std::mem::replace(&mut separator, "|"), "re.", name]);
            bits ^= flag;
        }
    }
    if bits != 0 {
        let _ = write!(out, "{separator}{bits:#x}");
    }
}

fn plain(value: &Value) -> Value {
    value.downcast::<Flags>().map_or_else(|| value.clone(), |flags| flags.0.into())
}

impl Object for Flags {
    fn type_name(&self) -> &str {
        "RegexFlag"
    }

    fn write_repr(&self, _: &Value, out: &mut String) -> Result<()> {
        if self.0 == 0 {
            out.push_str("re.NOFLAG")
        } else {
            write(self.0, ALL, out)
        }
        Ok(())
    }

    fn truth(&self) -> bool {
        self.0 != 0
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Ok(self.0))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(compare::equals(&self.0.into(), &plain(other)))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        Some(compare::test(op, &self.0.into(), &plain(other)))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        let is_bitwise = matches!(op, BinaryOp::BitOr | BinaryOp::BitAnd | BinaryOp::BitXor);
        Some(
            arith::try_binary(op, &plain(left), &plain(right))?
                .map(|result| result.as_int().filter(|_| is_bitwise).map_or(result, |bits| Value::object(Flags(bits)))),
        )
    }

    fn unary(&self, op: UnaryOp) -> Option<Result<Value>> {
        let every = ALL.iter().fold(0, |every, flag| every | flag.0);
        (op.symbol() == "~").then(|| Ok(Value::object(Flags(every & !self.0))))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "value" => Some(Ok(self.0.into())),
            "name" => ALL.iter().find(|flag| flag.0 == self.0).map(|flag| Ok(flag.1.into())),
            _ => None,
        }
    }
}

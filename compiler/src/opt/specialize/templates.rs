//! The constant templates of `%` and `str.format`, as f-strings. One with anything unusual is left to the runtime.

use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;

use super::Specializer;
use crate::ssa::{Inst, Val};

#[derive(Debug, PartialEq)]
enum Piece {
    Text(String),
    /// The number of an argument, and the spec that `format` would take.
    Field(usize, String),
}

/// The pieces of a template whose fields are `{}` or `{0}`, with or without a spec.
fn parse_braces(template: &str) -> Option<Vec<Piece>> {
    let mut parts = template.split('{');
    let (mut pieces, mut is_automatic) = (vec![Piece::Text(parts.next()?.into())], None);
    for (count, part) in parts.enumerate() {
        let (field, text) = part.split_once('}')?;
        let (name, spec) = field.split_once(':').unwrap_or((field, ""));
        let is_consistent = *is_automatic.get_or_insert(name.is_empty()) == name.is_empty();
        (is_consistent && name.bytes().all(|byte| byte.is_ascii_digit())).then_some(())?;
        let number = if name.is_empty() { count } else { name.parse().ok()? };
        pieces.extend([Piece::Field(number, spec.into()), Piece::Text(text.into())]);
    }
    pieces.iter().all(|piece| !matches!(piece, Piece::Text(text) if text.contains('}'))).then_some(pieces)
}

/// The pieces of a template of `%`, for arguments of those kinds.
fn parse_percents(template: &str, kinds: &[Type]) -> Option<Vec<Piece>> {
    let mut parts = template.split('%');
    let mut pieces = vec![Piece::Text(parts.next()?.into())];
    for (number, part) in parts.enumerate() {
        let end = part.find(|it: char| !matches!(it, '0'..='9' | '.' | '-'))?;
        let (size, mut rest) = (&part[..end], part[end..].chars());
        let (align, size) = size.strip_prefix('-').map_or(("", size), |size| ("<", size));
        let is_usual = !size.contains('-') && (align.is_empty() || !size.starts_with('0'));
        let spec = match (rest.next().filter(|_| is_usual)?, *kinds.get(number)?) {
            ('s', _) if size.is_empty() => String::new(),
            ('s', Type::STR) if !size.starts_with('0') => {
                format!("{}{size}", if align.is_empty() { ">" } else { align })
            }
            (letter @ ('d' | 'x'), Type::INT) if !size.contains('.') => format!("{align}{size}{letter}"),
            (letter @ ('e' | 'f'), Type::FLOAT) => format!("{align}{size}{letter}"),
            _ => return None,
        };
        pieces.extend([Piece::Field(number, spec), Piece::Text(rest.as_str().into())]);
    }
    (pieces.len() == 1 + 2 * kinds.len()).then_some(pieces)
}

impl Specializer<'_> {
    /// `template.format(args...)`
    pub(super) fn format_method(&mut self, inst: &Inst) -> Option<Val> {
        self.fill(&parse_braces(self.constant_text(inst.args[0])?)?, &inst.args[1..])
    }

    /// `template % operand`
    pub(super) fn percent(&mut self, template: Val, operand: Val) -> Option<Val> {
        let args = self.tuple_literal(operand).unwrap_or(std::slice::from_ref(&operand));
        let kinds = Vec::from_iter(args.iter().map(|&arg| self.kinds(arg)));
        self.fill(&parse_percents(self.constant_text(template)?, &kinds)?, args)
    }

    fn fill(&mut self, pieces: &[Piece], args: &[Val]) -> Option<Val> {
        let packed = |piece: &Piece| match piece {
            Piece::Text(_) => Some(0),
            Piece::Field(number, spec) => self.packed_spec(*args.get(*number)?, spec),
        };
        let (specs, mut operands) = (pieces.iter().map(packed).collect::<Option<Vec<i64>>>()?, Vec::new());
        for (piece, spec) in pieces.iter().zip(specs) {
            let part = match piece {
                Piece::Text(text) if text.is_empty() => continue,
                Piece::Text(text) => self.b.constant(self.tables.string(text)),
                Piece::Field(number, _) => self.plain(args[*number]),
            };
            operands.extend([part, self.b.constant(self.tables.int(spec))]);
        }
        Some(self.run(Operation::InterpolatePacked, &operands))
    }
}

#[cfg(test)]
mod tests {
    use catnipc_runtime::Value;
    use catnipc_runtime::protocol::format::{fill_template, format_field, percent};

    use super::*;

    /// Holds `parse` to `general` on random templates made of `fragments`.
    fn compare(
        fragments: &[&str],
        parse: impl Fn(&str, Type) -> Option<Vec<Piece>>,
        general: impl Fn(&str, &Value) -> Option<Value>,
    ) {
        let values: [Value; 7] =
            [0.into(), (-255).into(), (-0.0).into(), 2.345.into(), f64::INFINITY.into(), "".into(), "é€x".into()];
        let (mut random, mut parsed) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let template =
                String::from_iter((0..random.usize(..6)).map(|_| fragments[random.usize(..fragments.len())]));
            let value = &values[random.usize(..values.len())];
            let written = |piece: &Piece| match piece {
                Piece::Text(text) => Some(text.clone()),
                Piece::Field(0, spec) => {
                    Some(format_field(value, &spec.as_str().into()).ok()?.as_text()?.escaped().into_owned())
                }
                Piece::Field(..) => None,
            };
            let pieces = parse(&template, value.kind()).filter(|pieces| pieces.len() > 1);
            if let Some(own) = pieces.and_then(|pieces| pieces.iter().map(written).collect::<Option<String>>()) {
                let expected = general(&template, value).and_then(|it| Some(it.as_text()?.escaped().into_owned()));
                assert_eq!(Some(own), expected, "{template} on {value:?}");
                parsed += 1;
            }
        }
        assert!(parsed > 500, "only {parsed} templates were parsed");
    }

    #[test]
    fn percents_give_what_the_runtime_gives() {
        compare(
            &["%", "%", "%", "%", "-", "0", "7", ".", ".2", "s", "d", "x", "f", "e", "é"],
            |template, kind| parse_percents(template, &[kind]),
            |template, value| percent(template.into(), value).ok(),
        );
    }

    #[test]
    fn braces_give_what_the_runtime_gives() {
        compare(
            &["{", "{", "{:", "}", "}", "{}", "0", "+", "7", ".2", "!r", "[", "f", "é"],
            |template, _| parse_braces(template),
            |template, value| {
                fill_template(template.into(), Some(std::slice::from_ref(value)), &|_| unreachable!()).ok()
            },
        );
    }
}

//! `string`: the ASCII alphabets, `capwords` and `Template`.

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::library::Yielded;
use catnipc_runtime::protocol::{attribute, compare, index, iter, text};
use catnipc_runtime::{
    Args, Builtin, Error, Keywords, Name, Object, Result, Text, TextBuf, Trace, Value, builtins, library_module,
    members, serialize_fields,
};

use super::copy::itself;

library_module! {
    string,
    functions: builtins![
        capwords(; s, sep) [needs(&["capitalize", "join", "split"])],
    ],
    values: members![
        "printable": value [DIGITS, LOWERCASE, UPPERCASE, PUNCTUATION, WHITESPACE].concat(),
        "ascii_letters": value [LOWERCASE, UPPERCASE].concat(),
        "ascii_lowercase": value LOWERCASE,
        "ascii_uppercase": value UPPERCASE,
        "hexdigits": value "0123456789abcdefABCDEF",
        "octdigits": value "01234567",
        "digits": value DIGITS,
        "punctuation": value PUNCTUATION,
        "whitespace": value WHITESPACE,
        "Template": type TEMPLATE,
    ],
    yields_to_python: Yielded::Members(&["Template"]),
    methods: &[("Template", METHODS)],
}

const DIGITS: &str = "0123456789";
const LOWERCASE: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPERCASE: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const PUNCTUATION: &str = r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;
const WHITESPACE: &str = " \t\n\r\x0b\x0c";

fn capwords(text: Value, separator: Option<Value>) -> Result<Value> {
    let method = |name, arguments: &[Value]| attribute::call_method(Name::of(name), Args::new(arguments));
    let separator = separator.unwrap_or_default();
    let words = iter::collect(&method("split", &[text, separator.clone()])?)?;
    let words: Vec<Value> = words.into_iter().map(|word| method("capitalize", &[word])).collect::<Result<_>>()?;
    method("join", &[if compare::truth(&separator)? { separator } else { " ".into() }, words.into()])
}

#[derive(Trace)]
struct Template(TextBuf);

static TEMPLATE: TypeObject =
    TypeObject::new("string.Template", constructor!(new_template as "Template"(; template) [pure]), |value| {
        value.downcast::<Template>().is_some()
    })
    .with_methods(METHODS);

static METHODS: &[Builtin] = builtins![
    substitute(template, mapping; ; keywords) [pure],
    safe_substitute(template, mapping; ; keywords) [pure],
    get_identifiers(template) [pure],
    is_valid(template) [pure],
    itself as "__copy__"(template) [pure],
];

fn new_template(template: &Text) -> Value {
    Value::object(Template(template.to_owned()))
}

#[derive(PartialEq)]
enum Piece<'a> {
    Text(&'a Text),
    Placeholder {
        name: &'a Text,
        written: &'a Text,
    },
    /// A `$` that starts nothing, and the offset of what follows it.
    Invalid(usize),
}

/// The identifier that `text` starts with, or nothing.
fn identifier(text: &Text) -> &Text {
    let length = text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    if text.as_bytes().first().is_some_and(u8::is_ascii_digit) { &text[..0] } else { &text[..length] }
}

impl Template {
    fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let mut rest = self.0.as_text();
        std::iter::from_fn(move || {
            let placeholder = |name, length| (Piece::Placeholder { name, written: &rest[..length] }, length);
            let (piece, length) = match rest.strip_prefix('$') {
                None if rest.is_empty() => return None,
                None => {
                    let length = rest.find('$').unwrap_or(rest.len());
                    (Piece::Text(&rest[..length]), length)
                }
                Some(after) if after.starts_with('$') => (Piece::Text(&after[..1]), 2),
                Some(after) => match (identifier(after), after.strip_prefix('{').map(identifier).unwrap_or_default()) {
                    (name, _) if !name.is_empty() => placeholder(name, name.len() + 1),
                    (_, name) if !name.is_empty() && after[name.len() + 1..].starts_with('}') => {
                        placeholder(name, name.len() + 3)
                    }
                    _ => (Piece::Invalid(self.0.len() - after.len()), 1),
                },
            };
            rest = &rest[length..];
            Some(piece)
        })
    }

    /// With `is_safe`, what cannot be filled stays as it is written.
    fn fill(&self, mapping: Option<&Value>, keywords: Keywords, is_safe: bool) -> Result<TextBuf> {
        let find = |name: &Text| match (keywords.get(name.to_str()?), mapping) {
            (Some(value), _) => Ok(value.clone()),
            (None, Some(mapping)) => index::get_item(mapping, &name.into()),
            (None, None) => Err(catnipc_runtime::types::dict::missing_key(&name.into())),
        };
        let mut out = TextBuf::new();
        for piece in self.pieces() {
            match piece {
                Piece::Text(text) => out.push_text(text),
                Piece::Placeholder { name, written } => match find(name) {
                    Err(error) if is_safe && error.is_caught_by("KeyError") => out.push_text(written),
                    found => text::write_str(&found?, &mut out)?,
                },
                Piece::Invalid(_) if is_safe => out.push('$'),
                Piece::Invalid(end) => {
                    let before = self.0[..end].classified();
                    let lines = before.lines();
                    let (line, column) = (lines.clone().count(), lines.last().unwrap_or_default().chars().count());
                    return Err(Error::value(format!("Invalid placeholder in string: line {line}, col {column}")));
                }
            }
        }
        Ok(out)
    }
}

fn substitute(template: &Template, mapping: Option<&Value>, keywords: Keywords) -> Result<TextBuf> {
    template.fill(mapping, keywords, false)
}

fn safe_substitute(template: &Template, mapping: Option<&Value>, keywords: Keywords) -> Result<TextBuf> {
    template.fill(mapping, keywords, true)
}

fn get_identifiers(template: &Template) -> Vec<Value> {
    let mut names = Vec::new();
    for piece in template.pieces() {
        if let Piece::Placeholder { name, .. } = piece
            && !names.contains(&name)
        {
            names.push(name);
        }
    }
    names.into_iter().map(Value::from).collect()
}

fn is_valid(template: &Template) -> bool {
    !template.pieces().any(|piece| matches!(piece, Piece::Invalid(_)))
}

impl Object for Template {
    fn type_name(&self) -> &str {
        "Template"
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "template" => Some(Ok(self.0.as_text().into())),
            "delimiter" => Some(Ok("$".into())),
            _ => None,
        }
    }

    serialize_fields!(0);
}

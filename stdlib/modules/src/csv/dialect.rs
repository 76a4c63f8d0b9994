//! Dialects: how fields are separated and quoted, and the register of named ones.

use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{attribute, compare, text};
use catnipc_runtime::{
    Args, CodePoint, Error, Keywords, Name, Object, Result, Text, TextBuf, Trace, Value, program_local, serialize_data,
    serialize_fields,
};

use super::error;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    Minimal,
    All,
    NonNumeric,
    None,
    Strings,
    NotNull,
}

serialize_data! { enum Quoting { Minimal, All, NonNumeric, None, Strings, NotNull } }

impl Quoting {
    const ALL: [Quoting; 6] =
        [Quoting::Minimal, Quoting::All, Quoting::NonNumeric, Quoting::None, Quoting::Strings, Quoting::NotNull];

    fn of(value: &Value) -> Result<Quoting> {
        let number = value.plain().as_int().ok_or_else(|| Error::type_error("\"quoting\" must be an integer"))?;
        let found = Quoting::ALL.into_iter().find(|&quoting| quoting as i64 == number);
        found.ok_or_else(|| Error::type_error("bad \"quoting\" value"))
    }

    /// Whether an empty field without quotes stands for `None`.
    pub fn has_nulls(self) -> bool {
        matches!(self, Quoting::Strings | Quoting::NotNull)
    }
}

#[derive(Clone, Trace)]
#[trace(skip)]
pub(super) struct Dialect {
    pub delimiter: CodePoint,
    pub quote: Option<CodePoint>,
    pub escape: Option<CodePoint>,
    pub doubles_quotes: bool,
    pub skips_initial_space: bool,
    pub terminator: TextBuf,
    pub quoting: Quoting,
    pub is_strict: bool,
}

const SETTINGS: [&str; 8] =
    ["delimiter", "doublequote", "escapechar", "lineterminator", "quotechar", "quoting", "skipinitialspace", "strict"];

program_local! {
    static REGISTER: SharedRefCell<Vec<(TextBuf, Dialect)>> = SharedRefCell::new(vec![
        ("excel".into(), Dialect::excel()),
        ("excel-tab".into(), Dialect::excel_tab()),
        ("unix".into(), Dialect::unix()),
    ]);
}

impl Dialect {
    pub fn excel() -> Dialect {
        Dialect {
            delimiter: ','.into(),
            quote: Some('"'.into()),
            escape: None,
            doubles_quotes: true,
            skips_initial_space: false,
            terminator: "\r\n".into(),
            quoting: Quoting::Minimal,
            is_strict: false,
        }
    }

    pub fn excel_tab() -> Dialect {
        Dialect { delimiter: '\t'.into(), ..Dialect::excel() }
    }

    pub fn unix() -> Dialect {
        Dialect { terminator: "\n".into(), quoting: Quoting::All, ..Dialect::excel() }
    }

    /// `base` is a registered name, or any value with settings as attributes. The keywords override it.
    pub fn chosen(base: Option<&Value>, keywords: Keywords) -> Result<Dialect> {
        let (mut dialect, base) = (Dialect::excel(), base.or(keywords.get("dialect")));
        match base {
            Some(name) if name.plain().as_text().is_some() => dialect = registered(name)?,
            Some(base) => SETTINGS.iter().try_for_each(|name| {
                attribute::get(Name::of(name), base).map_or(Ok(()), |value| dialect.set(name, &value))
            })?,
            None => {}
        }
        for (name, value) in keywords.iter().filter(|(name, _)| name.text() != "dialect") {
            dialect.set(name.text(), value)?;
        }
        if dialect.quote.is_none() && base.is_none() && keywords.get("quoting").is_none() {
            dialect.quoting = Quoting::None;
        }
        dialect.check().map(|()| dialect)
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let optional = || (!value.is_none()).then(|| character(name, "string or None", value)).transpose();
        match name {
            "delimiter" => self.delimiter = character(name, "string", value)?,
            "quotechar" => self.quote = optional()?,
            "escapechar" => self.escape = optional()?,
            "doublequote" => self.doubles_quotes = compare::truth(value)?,
            "skipinitialspace" => self.skips_initial_space = compare::truth(value)?,
            "strict" => self.is_strict = compare::truth(value)?,
            "quoting" => self.quoting = Quoting::of(value)?,
            "lineterminator" => {
                let refuse = || Error::type_error("\"lineterminator\" must be a string");
                self.terminator = value.plain().as_text().ok_or_else(refuse)?.into();
            }
            _ => return Err(Error::type_error(format!("this function got an unexpected keyword argument '{name}'"))),
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        if self.quote.is_none() && self.quoting != Quoting::None {
            return Err(Error::type_error("quotechar must be set if quoting enabled"));
        }
        let roles = [("delimiter", Some(self.delimiter)), ("escapechar", self.escape), ("quotechar", self.quote)];
        for (name, character) in roles {
            let Some(character) = character else { continue };
            let is_skipped = character == ' ' && self.skips_initial_space && name != "delimiter";
            if is_skipped || matches!(character.classified(), '\r' | '\n') {
                return Err(Error::value(format!("bad {name} value")));
            } else if self.terminator.contains(character) {
                return Err(Error::value(format!("bad {name} or lineterminator value")));
            }
        }
        for [(first, one), (second, other)] in [[roles[0], roles[1]], [roles[0], roles[2]], [roles[1], roles[2]]] {
            if one.is_some() && one == other {
                return Err(Error::value(format!("bad {first} or {second} value")));
            }
        }
        Ok(())
    }

    /// Which bytes may start a character that has a meaning, given `others` that have one too.
    pub fn special_bytes(&self, others: &Text) -> Box<[bool; 256]> {
        let mut table = Box::new([false; 256]);
        for character in [self.delimiter, '\r'.into(), '\n'.into()]
            .into_iter()
            .chain(self.quote)
            .chain(self.escape)
            .chain(others.code_points())
        {
            table[usize::from(character.encode(&mut [0; 4]).as_bytes()[0])] = true;
        }
        table
    }
}

fn character(name: &str, expected: &str, value: &Value) -> Result<CodePoint> {
    let refuse = || Error::type_error(format!("\"{name}\" must be {expected}, not {}", text::type_name(value)));
    let text = value.plain().as_text().ok_or_else(refuse)?;
    text.only_code_point().ok_or_else(|| Error::type_error(format!("\"{name}\" must be a 1-character string")))
}

fn position(name: &Value) -> Result<usize> {
    let found = REGISTER
        .with_borrow(|register| register.iter().position(|(known, _)| Some(&**known) == name.plain().as_text()));
    found.ok_or_else(|| error("unknown dialect").declined())
}

fn registered(name: &Value) -> Result<Dialect> {
    position(name).map(|at| REGISTER.with_borrow(|register| register[at].1.clone()))
}

pub(super) fn get_dialect(name: &Value) -> Result<Value> {
    registered(name).map(Value::object)
}

pub(super) fn register_dialect(name: &Value, base: Option<&Value>, keywords: Keywords) -> Result<()> {
    let text = name.plain().as_text().ok_or_else(|| Error::type_error("dialect name must be a string"))?;
    let dialect = Dialect::chosen(base, keywords)?;
    match position(name) {
        Ok(at) => REGISTER.with_borrow_mut(|register| register[at].1 = dialect),
        Err(_) => REGISTER.with_borrow_mut(|register| register.push((text.into(), dialect))),
    }
    Ok(())
}

pub(super) fn unregister_dialect(name: &Value) -> Result<()> {
    position(name).map(|at| drop(REGISTER.with_borrow_mut(|register| register.remove(at))))
}

pub(super) fn list_dialects() -> Vec<Value> {
    REGISTER.with_borrow(|register| register.iter().map(|(name, _)| name.as_text().into()).collect())
}

impl Object for Dialect {
    fn type_name(&self) -> &str {
        "Dialect"
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match name.text() {
            "delimiter" => self.delimiter.into(),
            "quotechar" => self.quote.into(),
            "escapechar" => self.escape.into(),
            "doublequote" => self.doubles_quotes.into(),
            "skipinitialspace" => self.skips_initial_space.into(),
            "strict" => self.is_strict.into(),
            "quoting" => (self.quoting as i64).into(),
            "lineterminator" => self.terminator.as_text().into(),
            _ => return None,
        }))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        SETTINGS.map(TextBuf::from).into()
    }

    serialize_fields!(self);
}

serialize_data! {
    struct Dialect { delimiter, quote, escape, doubles_quotes, skips_initial_space, terminator, quoting, is_strict }
}

/// What stands for a class of dialect, such as `excel` or a sniffer's guess. Programs may change its settings, and
/// calling it returns a copy.
#[derive(Trace)]
#[trace(skip)]
pub(super) struct Draft(SharedRefCell<Dialect>);

impl Draft {
    pub fn of(dialect: Dialect) -> Value {
        Value::object(Draft(dialect.into()))
    }
}

impl Object for Draft {
    fn type_name(&self) -> &str {
        "Dialect"
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        let is_bare = args.positional.is_empty() && args.keywords.is_empty();
        Some(
            is_bare
                .then(|| Draft::of(self.0.borrow().clone()))
                .ok_or_else(|| Error::type_error("Dialect() takes no arguments")),
        )
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        self.0.borrow().attribute(this, name)
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        SETTINGS.contains(&name.text()).then(|| {
            let mut changed = self.0.borrow().clone();
            changed.set(name.text(), value).map(|()| drop(self.0.replace(changed)))
        })
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        self.0.borrow().attribute_names()
    }

    serialize_fields!(0);
}

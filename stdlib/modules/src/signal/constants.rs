//! The three enumerations of `signal`, whose members are integers with a name.

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::{format, hash, iter, text};
use catnipc_runtime::sys::signals;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::types::number::Integer;
use catnipc_runtime::{Args, Error, Name, Object, Result, Text, TextBuf, Trace, Tuple, Value, program_local};

#[derive(Clone, Copy, PartialEq, Trace)]
#[trace(skip)]
pub(super) enum Enumeration {
    Signals,
    Handlers,
    Sigmasks,
}

/// The signals from 1 on, which have these numbers on x86-64 and on aarch64.
const NAMES: &str = "SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 \
    SIGPIPE SIGALRM SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM \
    SIGPROF SIGWINCH SIGIO SIGPWR SIGSYS";
const ALIASES: [(&str, &str); 3] = [("SIGIOT", "SIGABRT"), ("SIGCLD", "SIGCHLD"), ("SIGPOLL", "SIGIO")];

program_local! {
    /// The members of each enumeration, as a tuple, so that `is` recognises them.
    static VALUES: [SharedRefCell<Option<Value>>; 3] = {
        release_at_exit(|| VALUES.iter().for_each(|values| drop(values.take())));
        Default::default()
    };
}

impl Enumeration {
    const ALL: [Enumeration; 3] = [Enumeration::Signals, Enumeration::Handlers, Enumeration::Sigmasks];

    fn name(self) -> &'static str {
        ["Signals", "Handlers", "Sigmasks"][self as usize]
    }

    fn rows(self) -> Vec<(&'static str, i32)> {
        let (first, last) = signals::real_time_range();
        match self {
            Enumeration::Signals => {
                NAMES.split(' ').zip(1..).chain([("SIGRTMIN", first), ("SIGRTMAX", last)]).collect()
            }
            Enumeration::Handlers => vec![("SIG_DFL", 0), ("SIG_IGN", 1)],
            Enumeration::Sigmasks => vec![
                ("SIG_BLOCK", signals::SIG_BLOCK),
                ("SIG_UNBLOCK", signals::SIG_UNBLOCK),
                ("SIG_SETMASK", signals::SIG_SETMASK),
            ],
        }
    }

    fn members(self) -> Value {
        let member = |(name, number)| Value::object(Constant { owner: self, name, number: Value::from(number) });
        VALUES[self as usize].get_or_make(|| Tuple::from_vec(self.rows().into_iter().map(member).collect()))
    }

    fn find(self, test: impl Fn(&Constant) -> bool) -> Option<Value> {
        self.members().as_tuple()?.iter().find(|member| member.downcast().is_some_and(&test)).cloned()
    }

    fn named(self, name: &str) -> Option<Value> {
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, name)| name);
        self.find(|member| member.name == name)
    }

    fn equal_to(self, value: &Value) -> Option<Value> {
        let number = Integer::of(value)?.saturated();
        self.find(|member| member.number.as_int() == Some(number))
    }

    /// The member of a name that it has.
    pub fn member(self, name: &str) -> Value {
        self.named(name).expect("the module lists only members that exist")
    }

    /// The member with that number, or else the plain number.
    pub fn wrap(self, number: i32) -> Value {
        self.equal_to(&number.into()).unwrap_or(number.into())
    }

    fn by_name(self) -> Value {
        let members = Dict::default();
        let names = self.rows().into_iter().map(|(name, _)| name).chain(ALIASES.map(|(alias, _)| alias));
        names.for_each(|name| self.named(name).into_iter().for_each(|member| members.insert_str(name, member)));
        members.into()
    }
}

/// A member of an enumeration.
#[derive(Trace)]
struct Constant {
    owner: Enumeration,
    #[trace(skip)]
    name: &'static str,
    number: Value,
}

impl Object for Constant {
    fn type_name(&self) -> &str {
        self.owner.name()
    }

    fn type_of(&self) -> std::borrow::Cow<'_, str> {
        "int".into()
    }

    fn base(&self) -> Option<&Value> {
        Some(&self.number)
    }

    fn write_repr(&self, this: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<", self.owner.name(), ".", self.name, ": "]);
        self.write_str(this, out)?;
        out.push('>');
        Ok(())
    }

    fn write_str(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_str(&self.number, out)
    }

    fn write_formatted(&self, spec: &Text, out: &mut TextBuf) -> Option<Result<()>> {
        Some(format::write_field(&self.number, spec, out))
    }

    fn truth(&self) -> bool {
        self.number.as_int() != Some(0)
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(hash::hash(&self.number))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "name" => Some(Ok(self.name.into())),
            "value" => Some(Ok(self.number.clone())),
            _ => None,
        }
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        vec!["name".into(), "value".into()]
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        to.put(&(self.owner as usize)).put(&self.name);
        Some(|from| Ok(Enumeration::ALL[from.take::<usize>()].member(from.take())))
    }
}

impl Object for Enumeration {
    fn type_name(&self) -> &str {
        "EnumType"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.extend(["<enum '", self.name(), "'>"]);
        Ok(())
    }

    fn has_instance(&self, value: &Value) -> Option<bool> {
        Some(value.downcast::<Constant>().is_some_and(|member| member.owner == *self))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        let ([number], true) = (args.positional, args.keywords.is_empty()) else {
            return Some(Err(Error::type_error(format!("{}() takes one number", self.name()))));
        };
        let invalid = || Err(Error::value(format!("{} is not a valid {}", text::repr(number)?, self.name())));
        Some(self.equal_to(number).map_or_else(invalid, Ok))
    }

    fn get_item(&self, key: &Value) -> Option<Result<Value>> {
        Some(
            key.plain()
                .as_text()
                .and_then(|name| self.named(&name.escaped()))
                .map_or_else(|| Err(Error::key(text::repr(key)?)), Ok),
        )
    }

    fn length(&self) -> Option<Result<usize>> {
        Some(Ok(self.rows().len()))
    }

    fn iterate(&self, _: &Value) -> Option<Result<Value>> {
        Some(iter::iterator(&self.members()))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "__name__" => Some(Ok(self.name().into())),
            "__members__" => Some(Ok(self.by_name())),
            name => self.named(name).map(Ok),
        }
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        self.rows().into_iter().map(|(name, _)| name.into()).collect()
    }
}

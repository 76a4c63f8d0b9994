//! The functions of `io`, which need no import, and `argv`, `logger` and `debug`.

use std::slice;
use std::time::SystemTime;

use catnipc_runtime::core::error::EOF_ERROR;
use catnipc_runtime::core::program::program;
use catnipc_runtime::core::sync::cell::PerThread;
use catnipc_runtime::host::console;
use catnipc_runtime::protocol::{attribute, text};
use catnipc_runtime::types::namespace::{self, Kind, Namespace};
use catnipc_runtime::{
    Args, Builtin, Error, Keywords, List, Member, Name, OrNone, Rest, Result, Text, TextBuf, Value, builtins, members,
};

use crate::file::{self, open};

/// A line that grew the scratch string beyond this does not leave it for the next.
const KEPT_BYTES: usize = 1 << 16;

pub static FUNCTIONS: &[Builtin] = builtins![
    print(values; ; sep, end, file, flush) [output, keeps_nothing, needs(&["write", "flush"])],
    write(values; ; file, flush) [output, keeps_nothing, needs(&["write", "flush"])],
    writeln(values; ; file, flush) [output, keeps_nothing, needs(&["write", "flush"])],
    eprint(values; ; sep, end, flush) [output, keeps_nothing],
    input(; prompt) [io, usually(Type::STR)],
    open(; file, mode, buffering, encoding, errors, newline) [io, intrinsic(Intrinsic::Open)],
];

pub(super) static VALUES: &[Member] = members![
    "argv": value arguments(),
    "logger": value Namespace::value(Kind::Open, "MinimalLogger", namespace::functions(LOGGER)),
    "debug": value Value::object(&LOGGER[0]),
];

static LOGGER: &[Builtin] = builtins![
    ignore as "debug"(values; ; options) [output, keeps_nothing],
    ignore as "info"(values; ; options) [output, keeps_nothing],
    log as "warning"(values; ; sep) [output, keeps_nothing],
    log as "error"(values; ; sep) [output, keeps_nothing],
    log as "critical"(values; ; sep) [output, keeps_nothing],
];

thread_local! {
    static SCRATCH: PerThread<TextBuf> = const { PerThread::new(TextBuf::new()) };
}

pub fn arguments() -> Value {
    List::of(program().arguments.iter().map(|word| Text::from_os(word).into()))
}

/// Gives `send` the `str` of the values, joined and ended.
#[inline]
fn compose(values: Rest, sep: &str, end: &str, send: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    let mut line = SCRATCH.take();
    for (at, value) in values.0.iter().enumerate() {
        if at > 0 {
            line.push_str(sep);
        }
        text::write_str(value, &mut line)?;
    }
    line.push_str(end);
    let sent = send(line.to_str()?);
    if line.capacity() <= KEPT_BYTES {
        line.clear();
        SCRATCH.set(line);
    }
    sent
}

/// `file` is anything with the methods `write` and `flush`; without one, the text goes to standard output.
#[inline]
fn send(text: &str, file: Option<&Value>, flush: bool) -> Result<()> {
    let Some(file) = file else {
        console::write(text.as_bytes())?;
        return if flush { console::flush() } else { Ok(()) };
    };
    attribute::call_method(Name::of("write"), Args::new(&[file.clone(), text.into()]))?;
    if flush {
        attribute::call_method(Name::of("flush"), Args::new(slice::from_ref(file)))?;
    }
    Ok(())
}

fn print(values: Rest, sep: OrNone<&str>, end: OrNone<&str>, file: OrNone<&Value>, flush: Option<bool>) -> Result<()> {
    compose(values, sep.0.unwrap_or(" "), end.0.unwrap_or("\n"), |line| send(line, file.0, flush.unwrap_or(false)))
}

fn write(values: Rest, file: OrNone<&Value>, flush: Option<bool>) -> Result<()> {
    compose(values, "", "", |line| send(line, file.0, flush.unwrap_or(true)))
}

fn writeln(values: Rest, file: OrNone<&Value>, flush: Option<bool>) -> Result<()> {
    compose(values, "", "\n", |line| send(line, file.0, flush.unwrap_or(true)))
}

/// Standard error has no buffer, so there is never anything to flush.
fn eprint(values: Rest, sep: OrNone<&str>, end: OrNone<&str>, _flush: Option<bool>) -> Result<()> {
    compose(values, sep.0.unwrap_or(" "), end.0.unwrap_or("\n"), |line| console::write_error(line.as_bytes()))
}

fn input(prompt: Option<&str>) -> Result<Value> {
    console::write(prompt.unwrap_or_default().as_bytes())?;
    let line = file::next_input_line()?;
    let line = line.as_ref().and_then(Value::as_text).ok_or_else(|| Error::new(&EOF_ERROR, "end of input"))?;
    Ok(line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line)).into())
}

/// The time is UTC.
fn log(values: Rest, sep: OrNone<&str>) -> Result<()> {
    let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string().replace(['T', 'Z'], " ");
    compose(values, sep.0.unwrap_or(" "), "\n", |line| console::write_error((time + line).as_bytes()))
}

/// The levels below `warning` are switched off.
fn ignore(_values: Rest, _options: Keywords) {}

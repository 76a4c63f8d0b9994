//! The functions of `io`, which need no import, and `argv`, `logger` and `debug`.

use std::time::SystemTime;

use catnipc_runtime::core::error::EOF_ERROR;
use catnipc_runtime::core::program::program;
use catnipc_runtime::core::sync::cell::PerThread;
use catnipc_runtime::host::standard::{self, Standard};
use catnipc_runtime::protocol::text;
use catnipc_runtime::types::namespace::{self, Kind, Namespace};
use catnipc_runtime::{
    Builtin, Error, Keywords, List, Member, OrNone, Rest, Result, Text, TextBuf, Value, builtins, concat_text, members,
};

use crate::file::{self, open};

const SPACE: &Text = Text::new(" ");
const LINE_FEED: &Text = Text::new("\n");
const NOTHING: &Text = Text::new("");

/// A line that grew the scratch string beyond this does not leave it for the next.
const KEPT_BYTES: usize = 1 << 16;

pub static FUNCTIONS: &[Builtin] = builtins![
    print(values; ; sep, end, file, flush) [output, keeps_nothing, needs(&["write", "flush"])],
    write(values; ; file, flush) [output, keeps_nothing, needs(&["write", "flush"])],
    writeln(values; ; file, flush) [output, keeps_nothing, needs(&["write", "flush"])],
    eprint(values; ; sep, end, flush) [output, keeps_nothing],
    input(; prompt) [io, uses_streams, usually(Type::STR)],
    open(; file, mode, buffering, encoding, errors, newline, closefd, opener) [calls(opener), io, finalized],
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
fn compose(values: Rest, sep: &Text, end: &Text, send: impl FnOnce(&Text) -> Result<()>) -> Result<()> {
    let mut line = SCRATCH.take();
    for (at, value) in values.0.iter().enumerate() {
        if at > 0 {
            line.push_text(sep);
        }
        text::write_str(value, &mut line)?;
    }
    line.push_text(end);
    let sent = send(&line);
    if line.capacity() <= KEPT_BYTES {
        line.clear();
        SCRATCH.set(line);
    }
    sent
}

/// Without a `file`, the text goes to `sys.stdout`.
#[inline]
fn send(text: &Text, file: Option<&Value>, flush: bool) -> Result<()> {
    match file {
        Some(file) => standard::print_to(file, text, flush),
        None => standard::print(Standard::Output, text, flush),
    }
}

fn print(
    values: Rest,
    sep: OrNone<&Text>,
    end: OrNone<&Text>,
    file: OrNone<&Value>,
    flush: Option<bool>,
) -> Result<()> {
    compose(values, sep.0.unwrap_or(SPACE), end.0.unwrap_or(LINE_FEED), |line| {
        send(line, file.0, flush.unwrap_or(false))
    })
}

fn write(values: Rest, file: OrNone<&Value>, flush: Option<bool>) -> Result<()> {
    compose(values, NOTHING, NOTHING, |line| send(line, file.0, flush.unwrap_or(true)))
}

fn writeln(values: Rest, file: OrNone<&Value>, flush: Option<bool>) -> Result<()> {
    compose(values, NOTHING, LINE_FEED, |line| send(line, file.0, flush.unwrap_or(true)))
}

fn eprint(values: Rest, sep: OrNone<&Text>, end: OrNone<&Text>, flush: Option<bool>) -> Result<()> {
    let send = |line: &Text| standard::print(Standard::Error, line, flush.unwrap_or(true));
    compose(values, sep.0.unwrap_or(SPACE), end.0.unwrap_or(LINE_FEED), send)
}

fn input(prompt: Option<&Text>) -> Result<Value> {
    if let Some(prompt) = prompt {
        // The console is flushed if the read has to wait, and a replacement must be told.
        standard::print(Standard::Output, prompt, false)?;
        standard::target(Standard::Output)?.map_or(Ok(()), |file| standard::flush_if_able(&file))?;
    }
    let line = file::standard::next_line()?;
    let line = line.as_ref().and_then(Value::as_text).ok_or_else(|| Error::new(&EOF_ERROR, "end of input"))?;
    Ok(line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line)).into())
}

/// The time is UTC.
fn log(values: Rest, sep: OrNone<&Text>) -> Result<()> {
    let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string().replace(['T', 'Z'], " ");
    let send = |line: &Text| standard::print(Standard::Error, &concat_text!(time, line), true);
    compose(values, sep.0.unwrap_or(SPACE), LINE_FEED, send)
}

/// The levels below `warning` are switched off.
fn ignore(_values: Rest, _options: Keywords) {}

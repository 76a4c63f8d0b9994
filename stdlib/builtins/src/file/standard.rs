//! The standard streams as files: the originals, and reading and assigning `sys.stdin`, `sys.stdout` and `sys.stderr`.

use std::sync::Arc;

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::host::console;
use catnipc_runtime::host::standard::{self, Standard};
use catnipc_runtime::{Error, Object, Result, Value, program_local};

use super::mode::Mode;
use super::shared::Shared;
use super::source::{Source, ask};
use super::stream::{BUFFER_BYTES, Stream};
use super::system::SystemFile;
use super::text::{Newline, Settings};
use super::{File, Layer};

program_local! {
    static ORIGINALS: [SharedRefCell<Option<Value>>; 3] = {
        release_at_exit(|| ORIGINALS.iter().for_each(|file| drop(file.take())));
        Default::default()
    };
}

fn make(which: Standard) -> Value {
    let source = SystemFile::standard(which as i32);
    let errors = if which == Standard::Error { "backslashreplace" } else { "surrogateescape" };
    let is_unbuffered = console::is_unbuffered();
    let settings = Settings {
        is_line_buffered: !is_unbuffered && (which == Standard::Error || source.is_terminal()),
        writes_through: is_unbuffered,
        ..Settings::new(Some("utf-8"), Some(errors), Newline::Only("\n"))
    };
    let (mode, mode_name) = if which == Standard::Input { (Mode::READ, "r") } else { (Mode::WRITE, "w") };
    let shared = Shared::new(Stream::new(Source::System(source), BUFFER_BYTES, 0));
    let layer = Layer::of_text(settings).expect("the default codec exists");
    let mut file = File::new(shared, mode, layer).named(Some(format!("<{}>", which.name()).into()));
    file.text_mode = Some(mode_name.to_owned());
    Value::object(file)
}

/// The original file of a stream, if the program has asked for it.
pub fn made(which: Standard) -> Option<Value> {
    ORIGINALS[which as usize].borrow().clone()
}

/// `sys.__stdin__`, `sys.__stdout__` or `sys.__stderr__`.
pub fn original(which: Standard) -> Result<Value> {
    if let Some(file) = made(which) {
        return Ok(file);
    }
    let file = ORIGINALS[which as usize].get_or_make(|| make(which));
    if which == Standard::Input {
        standard::tell_peer(which)?;
    }
    Ok(file)
}

/// `sys.stdin`, `sys.stdout` or `sys.stderr`.
pub fn current(which: Standard) -> Result<Value> {
    if let Some(file) = standard::replacement(which)?.or_else(|| made(which)) {
        return Ok(file);
    }
    // If Python has read from standard input already, its file now takes the place of the original.
    let original = original(which)?;
    Ok(standard::replacement(which)?.unwrap_or(original))
}

pub fn assign(which: Standard, file: &Value) -> Result<()> {
    let is_original = made(which).is_some_and(|original| original.is(file));
    standard::replace(which, (!is_original).then(|| file.clone()))
}

/// The next line of `sys.stdin`, with its ending.
pub fn next_line() -> Result<Option<Value>> {
    let file = current(Standard::Input)?;
    if file.is_none() {
        return Err(Error::runtime("input(): lost sys.stdin"));
    }
    let line = match file.downcast::<File>() {
        Some(file) => file.next_item()?,
        None => Some(ask(&file, "readline", &[])?),
    };
    match line.as_ref().map(Value::as_text) {
        Some(None) => Err(Error::type_error("object.readline() returned non-string")),
        Some(Some(text)) if text.is_empty() => Ok(None),
        _ => Ok(line),
    }
}

/// Notes that `file` has been closed, detached or reconfigured. If that concerns an original output, `print` must go
/// through it from now on, and this returns which.
pub(super) fn note_change(file: &File) -> Option<Standard> {
    [Standard::Output, Standard::Error].into_iter().find(|&which| {
        let shares =
            |original: &Value| original.downcast::<File>().is_some_and(|own| Arc::ptr_eq(&own.shared, &file.shared));
        made(which).filter(shares).map(|original| standard::alter(which, original)).is_some()
    })
}

/// The `encoding`, `errors` and `newline` of an original file, if the program has asked for it.
pub fn settings(which: Standard) -> Option<[Value; 3]> {
    let file = made(which)?;
    let Settings { encoding, errors, newline, .. } = file.downcast::<File>()?.text()?.borrow().settings.clone();
    Some([encoding.into(), errors.into(), newline.argument().into()])
}

//! Keeps Python's standard streams the same as the program's. `streams.py` is the other half.

use catnipc_builtins::file::standard as files;
use catnipc_runtime::host::standard::{self, Peer, Standard};
use catnipc_runtime::protocol::attribute;
use catnipc_runtime::{Args, Error, Keywords, Name, Result, Value};

use super::ffi::{self, Exact};
use super::glue::ask;
use super::{apply, interpreter};

/// Gives Python what the program has done to the streams so far. The glue has been loaded.
pub fn share() -> Result<()> {
    apply("start_streams", &[interpreter::is_embedded().into()])?;
    for which in Standard::ALL {
        follow(which)?;
        standard::replacement(which)?.map_or(Ok(()), |file| replace(which, Some(&file)))?;
    }
    standard::share_with(Peer { fetch, replace, follow });
    Ok(())
}

/// Flushes the replacements and gives them up, while Python's objects can still be used.
pub fn end() -> Result<()> {
    let flushed = standard::flush_replacements();
    let ended = apply("end_streams", &[]);
    Standard::ALL.into_iter().for_each(|which| standard::record(which, None));
    flushed.and(ended.map(drop))
}

fn number(which: Standard) -> Value {
    (which as i32).into()
}

fn numbered(number: &Value) -> Result<Standard> {
    let found = Standard::ALL.into_iter().find(|&which| number.as_int() == Some(which as i64));
    found.ok_or_else(|| Error::value("no standard stream has that number"))
}

fn fetch() -> Result<()> {
    // The usual answer needs only the GIL, so workers go on printing in parallel.
    let have_changed = ffi::with_gil(|gil| {
        ask(gil, "have_streams_changed", []).map(|answer| matches!(gil.exact(&answer), Exact::Bool(true)))
    });
    if !have_changed.unwrap_or(Ok(false))? {
        return Ok(());
    }
    let changes = apply("changed_streams", &[])?;
    for change in changes.as_tuple().into_iter().flat_map(|all| all.iter()).filter_map(Value::as_tuple) {
        standard::record(numbered(&change[0])?, change.get(1).cloned());
    }
    Ok(())
}

fn replace(which: Standard, file: Option<&Value>) -> Result<()> {
    apply("replace_stream", &[number(which), file.cloned().unwrap_or(Value::UNSET)]).map(drop)
}

fn follow(which: Standard) -> Result<()> {
    match (which, files::made(which), files::settings(which)) {
        (Standard::Input, Some(file), _) => apply("share_input", &[file]).map(drop),
        (_, _, Some([encoding, errors, newline])) => {
            apply("follow_settings", &[number(which), encoding, errors, newline]).map(drop)
        }
        _ => Ok(()),
    }
}

pub fn original_stream(number: &Value) -> Result<Value> {
    files::original(numbered(number)?)
}

pub fn reconfigure_stream(number: &Value, keywords: Keywords) -> Result<Value> {
    attribute::call_method(Name::of("reconfigure"), Args { positional: &[original_stream(number)?], keywords })
}

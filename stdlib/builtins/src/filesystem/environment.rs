//! The environment, as a dict. Until Python starts, the process's own is left as it was. From then on, Python's
//! `os.environ` keeps that up to date, and each side tells the other of its writes, so that reading costs nothing.

use std::ffi::{OsStr, OsString};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs};

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::foreign;
use catnipc_runtime::types::bytes;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{Result, Text, TextBuf, Value, concat_text, program_local};

program_local! {
    static VARIABLES: SharedRefCell<Option<Value>> = SharedRefCell::new(None);
    /// The same as bytes, once `os.environb` has been made.
    static ENCODED: SharedRefCell<Option<Value>> = SharedRefCell::new(None);
}

static IS_SHARED: AtomicBool = AtomicBool::new(false);

/// The name of the type of `os.environ` and `os.environb`.
pub const TYPE_NAME: &str = "_Environ";

fn read_process(variables: &Dict, convert: fn(&OsStr) -> Value) {
    for (name, value) in env::vars_os() {
        // Strings and bytes can always be keys.
        let _ = variables.insert(&convert(&name), convert(&value));
    }
}

fn decoded(word: &OsStr) -> Value {
    Text::from_os(word).into()
}

fn encoded(word: &OsStr) -> Value {
    bytes::from_slice(word.as_encoded_bytes())
}

fn as_dict(variables: &Value) -> &Dict {
    variables.downcast().expect("the variables are a dict")
}

/// The one dict of the variables. Only this file changes it.
pub fn variables() -> Value {
    let read = || {
        release_at_exit(|| drop(VARIABLES.take()));
        let variables = Dict::default();
        read_process(&variables, decoded);
        variables.into()
    };
    VARIABLES.get_or_make(read)
}

/// The one dict of the variables as bytes, which follows [`variables`].
pub fn encoded_variables() -> Value {
    let variables = variables();
    let copy = || {
        release_at_exit(|| drop(ENCODED.take()));
        let pairs = as_dict(&variables).iter().map(|(name, value)| (encoded(&word(&name)), encoded(&word(&value))));
        Dict::from_pairs(pairs).expect("bytes can be keys").into()
    };
    ENCODED.get_or_make(copy)
}

/// The system's form of a name or a value in [`variables`].
fn word(text: &Value) -> OsString {
    text.as_text().and_then(|text| text.to_os().ok()).expect("it was decoded from bytes").into_owned()
}

pub fn with_variables<T>(work: impl FnOnce(&Dict) -> T) -> T {
    work(as_dict(&variables()))
}

pub fn get(name: &Text) -> Option<TextBuf> {
    with_variables(|variables| Some(variables.get(&name.into()).ok()??.as_text()?.to_owned()))
}

/// Sets a variable, or removes it, on both sides.
pub fn set(name: &OsStr, value: Option<&OsStr>) -> Result<()> {
    record(name, value)?;
    foreign::tell("set_variable", &[decoded(name), value.map(decoded).into()])
}

/// Sets or removes a variable without telling Python, which [`set`] does.
pub fn record(name: &OsStr, value: Option<&OsStr>) -> Result<()> {
    let change = |variables: &Value, convert: fn(&OsStr) -> Value| match value {
        Some(value) => as_dict(variables).insert(&convert(name), convert(value)),
        None => as_dict(variables).remove(&convert(name)).map(drop),
    };
    change(&variables(), decoded)?;
    let copy = ENCODED.borrow().clone();
    copy.map_or(Ok(()), |copy| change(&copy, encoded))
}

/// The changes that the process's own environment lacks. A variable that was removed has no value.
pub fn pending() -> Vec<(OsString, Option<OsString>)> {
    if IS_SHARED.load(Ordering::Relaxed) {
        return Vec::new();
    }
    let own = Dict::default();
    read_process(&own, decoded);
    with_variables(|variables| {
        let changes = own.iter().chain(variables.iter()).filter_map(|(name, _)| {
            let [old, new] = [&own, variables].map(|side| Some(word(&side.get(&name).ok()??)));
            (old != new).then(|| (word(&name), new))
        });
        changes.collect()
    })
}

/// Notes that Python has made the [`pending`] changes, and takes those that it made as it started.
pub fn follow_process() {
    IS_SHARED.store(true, Ordering::Relaxed);
    let refill = |variables: &Value, convert| {
        as_dict(variables).remove_all();
        read_process(as_dict(variables), convert);
    };
    refill(&variables(), decoded);
    let copy = ENCODED.borrow().clone();
    copy.iter().for_each(|copy| refill(copy, encoded));
}

/// The path with a leading `~` or `~user` replaced, or `None` if that home is unknown.
pub fn expand_user(path: &Text) -> Option<TextBuf> {
    let Some(rest) = path.strip_prefix('~') else { return Some(path.to_owned()) };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match user.as_bytes() {
        [] => get("HOME".into()).or_else(|| look_up(USERS, ID, &number(rustix::process::getuid().as_raw()), HOME)),
        _ => look_up(USERS, NAME, user, HOME),
    }?;
    let expanded = concat_text![home.trim_end_matches('/'), rest];
    Some(if expanded.is_empty() { "/".into() } else { expanded })
}

pub const USERS: &str = "/etc/passwd";
pub const GROUPS: &str = "/etc/group";

/// Their columns.
const NAME: usize = 0;
const ID: usize = 2;
const HOME: usize = 5;

pub fn account_name(table: &str, id: u32) -> Option<TextBuf> {
    look_up(table, ID, &number(id), NAME)
}

fn number(id: u32) -> TextBuf {
    id.to_string().into()
}

/// The column `wanted` of the first account that has `key` in `column`.
fn look_up(table: &str, column: usize, key: &Text, wanted: usize) -> Option<TextBuf> {
    let accounts = heap::with_descriptors(|| fs::read(table)).ok()?;
    find_account(&Text::from_os_bytes(&accounts), column, key)?.split(':').nth(wanted).map(Text::to_owned)
}

/// As in the C library, a comment is no account, nor is a line that refers to NIS with `+` or `-`.
fn find_account<'a>(table: &'a Text, column: usize, key: &Text) -> Option<&'a Text> {
    let lines = table.split('\n').map(|line| line.trim_start_while(char::is_whitespace));
    let mut accounts = lines.filter(|line| !matches!(line.as_bytes(), [] | [b'#' | b'+' | b'-', ..]));
    accounts.find(|account| account.split(':').nth(column) == Some(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_account_names_an_id() {
        let table = Text::new("#old:x:7:\n+nis::7:\n-gone::8:\n  ann:x:7:\nbob:x:7:\n");
        assert_eq!(find_account(table, ID, &number(7)), Some(Text::new("ann:x:7:")));
        assert_eq!(find_account(table, ID, &number(8)), None);
    }
}

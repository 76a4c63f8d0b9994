//! The environment, as a dict. Until Python starts, the process's own is left as it was. From then on, Python's
//! `os.environ` keeps that up to date, and each side tells the other of its writes, so that reading costs nothing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs};

use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::foreign;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{Result, Value, program_local};

program_local! {
    static VARIABLES: SharedRefCell<Option<Value>> = SharedRefCell::new(None);
}

static IS_SHARED: AtomicBool = AtomicBool::new(false);

/// The name of the type of `os.environ`.
pub const TYPE_NAME: &str = "_Environ";

fn read_process(variables: &Dict) {
    for (name, value) in env::vars_os() {
        variables.insert_str(&name.to_string_lossy(), Value::from(&*value.to_string_lossy()));
    }
}

/// The one dict of the variables. Only this file changes it.
pub fn variables() -> Value {
    let read = || {
        release_at_exit(|| drop(VARIABLES.take()));
        let variables = Dict::default();
        read_process(&variables);
        variables.into()
    };
    VARIABLES.get_or_make(read)
}

pub fn with_variables<T>(work: impl FnOnce(&Dict) -> T) -> T {
    work(variables().downcast().expect("the variables are a dict"))
}

pub fn get(name: &str) -> Option<String> {
    with_variables(|variables| Some(variables.get(&name.into()).ok()??.as_str()?.to_owned()))
}

/// Sets a variable, or removes it, on both sides.
pub fn set(name: &str, value: Option<&str>) -> Result<()> {
    record(name, value)?;
    foreign::tell("set_variable", &[name.into(), value.map(Value::from).into()])
}

/// Sets or removes a variable without telling Python, which [`set`] does.
pub fn record(name: &str, value: Option<&str>) -> Result<()> {
    with_variables(|variables| match value {
        Some(value) => variables.insert(&name.into(), value.into()),
        None => variables.remove(&name.into()).map(drop),
    })
}

/// The changes that the process's own environment lacks. A variable that was removed has no value.
pub fn pending() -> Vec<(String, Option<String>)> {
    if IS_SHARED.load(Ordering::Relaxed) {
        return Vec::new();
    }
    let own = Dict::default();
    read_process(&own);
    let text = |value: Value| value.as_str().map(str::to_owned);
    let names = with_variables(|variables| own.iter().chain(variables.iter()).collect::<Vec<_>>());
    let changes = names.into_iter().filter_map(|(key, _)| {
        let name = key.as_str()?;
        let value = get(name);
        (value != own.get(&key).ok()?.and_then(text)).then(|| (name.to_owned(), value))
    });
    changes.collect()
}

/// Notes that Python has made the [`pending`] changes, and takes those that it made as it started.
pub fn follow_process() {
    IS_SHARED.store(true, Ordering::Relaxed);
    with_variables(|variables| {
        variables.remove_all();
        read_process(variables);
    });
}

/// The path with a leading `~` or `~user` replaced, or `None` if that home is unknown.
pub fn expand_user(path: &str) -> Option<String> {
    let Some(rest) = path.strip_prefix('~') else { return Some(path.to_owned()) };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match user {
        "" => get("HOME").or_else(|| look_up(USERS, ID, &rustix::process::getuid().as_raw().to_string(), HOME)),
        _ => look_up(USERS, NAME, user, HOME),
    }?;
    let expanded = [home.trim_end_matches('/'), rest].concat();
    Some(if expanded.is_empty() { "/".into() } else { expanded })
}

pub const USERS: &str = "/etc/passwd";
pub const GROUPS: &str = "/etc/group";

/// Their columns.
const NAME: usize = 0;
const ID: usize = 2;
const HOME: usize = 5;

pub fn account_name(table: &str, id: u32) -> Option<String> {
    look_up(table, ID, &id.to_string(), NAME)
}

/// The column `wanted` of the first account that has `key` in `column`.
fn look_up(table: &str, column: usize, key: &str, wanted: usize) -> Option<String> {
    let accounts = fs::read_to_string(table).ok()?;
    let account = accounts.lines().find(|account| account.split(':').nth(column) == Some(key))?;
    account.split(':').nth(wanted).map(str::to_owned)
}

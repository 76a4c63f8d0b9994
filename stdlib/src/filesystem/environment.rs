//! The environment as the program has changed it. The process's own is left as it started.

use std::{env, fs};

use catnipc_runtime::cell::RefCell;
use catnipc_runtime::dict::Dict;
use catnipc_runtime::{Value, program_local, run};

program_local! {
    static VARIABLES: RefCell<Option<Value>> = RefCell::new(None);
}

/// The variables that the process started with.
pub(crate) fn at_start() -> Dict {
    let variables = Dict::default();
    for (name, value) in env::vars_os() {
        variables.insert_str(&name.to_string_lossy(), Value::from(&*value.to_string_lossy()));
    }
    variables
}

/// The one dict of the variables.
pub(crate) fn variables() -> Value {
    let read = || {
        run::release_at_exit(|| drop(VARIABLES.take()));
        at_start().into()
    };
    VARIABLES.get_or_make(read)
}

pub(crate) fn get(name: &str) -> Option<String> {
    Some(variables().downcast::<Dict>()?.get(&name.into()).ok()??.as_str()?.to_owned())
}

/// The path with a leading `~` or `~user` replaced, or `None` if that home is unknown.
pub(crate) fn expand_user(path: &str) -> Option<String> {
    let Some(rest) = path.strip_prefix('~') else { return Some(path.to_owned()) };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match user {
        "" => get("HOME").or_else(|| look_up(USERS, ID, &rustix::process::getuid().as_raw().to_string(), HOME)),
        _ => look_up(USERS, NAME, user, HOME),
    }?;
    let expanded = [home.trim_end_matches('/'), rest].concat();
    Some(if expanded.is_empty() { "/".into() } else { expanded })
}

pub(crate) const USERS: &str = "/etc/passwd";
pub(crate) const GROUPS: &str = "/etc/group";

/// Their columns.
const NAME: usize = 0;
const ID: usize = 2;
const HOME: usize = 5;

pub(crate) fn account_name(table: &str, id: u32) -> Option<String> {
    look_up(table, ID, &id.to_string(), NAME)
}

/// The column `wanted` of the first account that has `key` in `column`.
fn look_up(table: &str, column: usize, key: &str, wanted: usize) -> Option<String> {
    let accounts = fs::read_to_string(table).ok()?;
    let account = accounts.lines().find(|account| account.split(':').nth(column) == Some(key))?;
    account.split(':').nth(wanted).map(str::to_owned)
}

//! The environment as the program has changed it. The process's own is left as it started.

use std::{env, fs};

use catnipc_runtime::cell::RefCell;
use catnipc_runtime::dict::Dict;
use catnipc_runtime::{Value, program_local, run};

program_local! {
    static VARIABLES: RefCell<Option<Value>> = RefCell::new(None);
}

/// The one dict of the variables.
pub(crate) fn variables() -> Value {
    let read = || {
        run::release_at_exit(|| drop(VARIABLES.take()));
        let variables = Dict::default();
        for (name, value) in env::vars_os() {
            variables.insert_str(&name.to_string_lossy(), Value::from(&*value.to_string_lossy()));
        }
        variables.into()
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
        "" => get("HOME").or_else(|| registered_home(USER_ID, &rustix::process::getuid().as_raw().to_string())),
        _ => registered_home(USER_NAME, user),
    }?;
    let expanded = [home.trim_end_matches('/'), rest].concat();
    Some(if expanded.is_empty() { "/".into() } else { expanded })
}

/// Columns of `/etc/passwd`.
const USER_NAME: usize = 0;
const USER_ID: usize = 2;
const HOME: usize = 5;

fn registered_home(column: usize, wanted: &str) -> Option<String> {
    let users = fs::read_to_string("/etc/passwd").ok()?;
    let user = users.lines().find(|user| user.split(':').nth(column) == Some(wanted))?;
    user.split(':').nth(HOME).map(str::to_owned)
}

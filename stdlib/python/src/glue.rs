//! The half of the bridge that is written in Python. Its functions are called by name.

use std::ffi::OsStr;
use std::sync::OnceLock;

use catnipc_runtime::{Args, Result, Text, Value};
use foldhash::HashMap;

use super::ffi::{Gil, Py, Raised};
use super::{bytecode, callback, handles, pickling};

macro_rules! sources {
    ($($file:literal),* $(,)?) => {
        [$((include_str!($file), concat!("<catnip ", $file, ">"))),*]
    };
}

/// The glue's files. They share their globals, and each adds to the dict `EXPORTS`.
const SOURCES: &[(&str, &str)] = &sources![
    "deferred.py",
    "operations.py",
    "exceptions.py",
    "proxies.py",
    "signals.py",
    "streams.py",
    "watching.py",
    "pickle_hooks.py"
];

/// The files that are compiled and run only at the first call of one of their functions, with the same globals. Every
/// `def` at the top level of one is an export, and a global that the other files can call. Its other names exist only
/// once it has run, and it must not add to `EXPORTS`.
const DEFERRED: &[(&str, &str)] = &sources![
    "copying.py",
    "counterparts.py",
    "derived.py",
    "files.py",
    "functions.py",
    "hashes.py",
    "pickling.py",
    "pools.py",
    "protocols.py",
    "relative_imports.py",
    "state.py",
    "struct_errors.py"
];

pub struct Glue {
    exports: HashMap<String, Py>,
    /// Stands for no value, as [`Value::UNSET`] does.
    pub absent: Py,
    /// The `__module__` of Catnip's functions and classes.
    pub module_name: Py,
    /// See `CALLERS` in `operations.py`.
    callers: Vec<Py>,
}

static GLUE: OnceLock<Glue> = OnceLock::new();

#[inline]
pub fn glue() -> &'static Glue {
    GLUE.get().expect("the glue is loaded as soon as Python is")
}

pub fn is_loaded() -> bool {
    GLUE.get().is_some()
}

pub fn load(gil: Gil, module_name: Py) -> Result<()> {
    let (globals, exports, natives) = (gil.dict()?, gil.dict()?, gil.dict()?);
    for native in callback::NATIVES.iter().chain(pickling::NATIVES) {
        let function = gil.function(native.name, &module_name, handles::add(Value::object(native)))?;
        gil.set_item(&natives, &gil.str(native.name)?, &function)?;
    }
    for (name, object) in [("__name__", &module_name), ("EXPORTS", &exports), ("NATIVES", &natives)] {
        gil.set_item(&globals, &gil.str(name)?, object)?;
    }
    let execute = gil.attribute(&gil.import(c"builtins")?, "exec")?;
    for (source, file_name) in SOURCES {
        gil.call(&execute, [&bytecode::of(gil, source, file_name)?, &globals], None)?;
    }
    let defer = gil.call(&gil.attribute(&globals, "get")?, [&gil.str("defer")?], None)?;
    let fetch = gil.hook(fetch_bytecode, &module_name)?;
    for (number, (source, file_name)) in (0..).zip(DEFERRED) {
        let definitions = source.lines().filter_map(|line| line.strip_prefix("def ")?.split('(').next());
        gil.call(
            &defer,
            [&gil.int(number)?, &fetch, &gil.str(source)?, &gil.str(file_name)?, &texts(gil, definitions)?],
            None,
        )?;
    }
    let mut by_name = HashMap::default();
    for pair in gil.items(&exports).chunks_exact(2) {
        by_name.insert(gil.as_str(&pair[0])?.to_owned(), gil.share(&pair[1]));
    }
    let (absent, callers) = (gil.share(&by_name["ABSENT"]), gil.items(&by_name["CALLERS"]));
    GLUE.get_or_init(|| Glue { absent, callers, exports: by_name, module_name });
    Ok(())
}

/// Takes the number of a deferred file, and returns whether it has left the file's code in `BYTECODE`.
fn fetch_bytecode(gil: Gil, arguments: &[i64]) -> bool {
    let (&[number], Some(glue)) = (arguments, GLUE.get()) else { return false };
    let Some((source, file_name)) = DEFERRED.get(number as usize) else { return false };
    let store = |code| gil.set_item(glue.get("BYTECODE"), &gil.int(number)?, &code);
    bytecode::of(gil, source, file_name).and_then(store).is_ok()
}

impl Glue {
    /// The function that calls its first argument with `args`.
    #[inline]
    pub fn caller(&self, args: Args) -> &Py {
        let general = self.callers.len() - 1;
        &self.callers[if args.keywords.is_empty() { args.positional.len().min(general) } else { general }]
    }

    pub fn get(&self, name: &str) -> &Py {
        &self.exports[name]
    }
}

/// A function of the glue, or one of Python's library, such as `pickle.dumps`.
pub fn function(gil: Gil, name: &str) -> std::result::Result<Py, Raised> {
    match glue().exports.get(name) {
        Some(function) => Ok(gil.share(function)),
        None => ask(gil, "library_member", [&gil.str(name)?]),
    }
}

/// Calls a function of the glue that runs none of the user's code, so that the program lock can be kept.
pub fn ask<const N: usize>(gil: Gil, function: &str, arguments: [&Py; N]) -> std::result::Result<Py, Raised> {
    gil.call(glue().get(function), arguments, None)
}

/// A tuple of paths or arguments.
pub fn system_words(gil: Gil, words: &[impl AsRef<OsStr>]) -> std::result::Result<Py, Raised> {
    gil.tuple(&words.iter().map(|word| gil.text(&Text::from_os(word))).collect::<std::result::Result<Vec<_>, _>>()?)
}

pub fn texts<'a>(gil: Gil, texts: impl IntoIterator<Item = &'a str>) -> std::result::Result<Py, Raised> {
    gil.tuple(&texts.into_iter().map(|text| gil.str(text)).collect::<std::result::Result<Vec<_>, _>>()?)
}

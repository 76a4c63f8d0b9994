//! `os.path`: paths as strings.

use std::fs;

use catnipc_builtins::filesystem::{self, PathText, environment, names, status};
use catnipc_runtime::protocol::iter;
use catnipc_runtime::{Builtin, Error, Member, OrNone, Rest, Result, Tuple, Value, builtins, library_module, members};

library_module! {
    os.path,
    functions: FUNCTIONS,
    values: VALUES,
}

/// The constants, which `os` has too.
pub(super) static VALUES: &[Member] = members![
    "sep": value "/",
    "curdir": value ".",
    "pardir": value "..",
    "extsep": value ".",
    "pathsep": value ":",
    "defpath": value "/bin:/usr/bin",
    "devnull": value "/dev/null",
    "altsep": value Value::NONE,
];

static FUNCTIONS: &[Builtin] = builtins![
    join(a, paths) [pure],
    split(; p) [pure],
    splitext(; p) [pure],
    splitdrive(; p) [pure],
    splitroot(; p) [pure],
    basename(; p) [pure],
    dirname(; p) [pure],
    isabs(; s) [pure],
    unchanged as "normcase"(; s) [pure],
    normpath(; path) [pure],
    abspath(; path) [program_state],
    realpath(; filename; strict) [io],
    relpath(; path, start) [program_state],
    commonpath(; paths) [pure],
    commonprefix(; m) [pure],
    expanduser(; path) [program_state],
    expandvars(; path) [program_state],
    exists(; path) [io],
    lexists(; path) [io],
    isfile(; path) [io],
    isdir(; s) [io],
    islink(; path) [io],
    ismount(; path) [io],
    samefile(; f1, f2) [io],
    getsize(; filename) [io],
    getatime(; filename) [io],
    getmtime(; filename) [io],
    getctime(; filename) [io],
];

fn pair((first, second): (&str, &str)) -> Value {
    Tuple::of([first.into(), second.into()])
}

fn join(first: PathText, rest: Rest) -> Result<String> {
    let mut path = first.0.into_owned();
    for part in rest.0 {
        names::push(&mut path, &PathText::of(part)?);
    }
    Ok(path)
}

fn split(path: PathText) -> Value {
    pair(names::split(&path))
}

/// The dots that begin a name do not start an extension.
fn splitext(path: PathText) -> Value {
    let name = names::split(&path).1.trim_start_matches('.');
    pair(path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot)))
}

fn splitdrive(path: PathText) -> Value {
    pair(("", &path))
}

fn splitroot(path: PathText) -> Value {
    let (root, rest) = names::split_root(&path);
    Tuple::of(["".into(), root.into(), rest.into()])
}

fn basename(path: PathText) -> Value {
    names::split(&path).1.into()
}

fn dirname(path: PathText) -> Value {
    names::split(&path).0.into()
}

fn isabs(path: PathText) -> bool {
    path.starts_with('/')
}

pub(super) fn unchanged(path: PathText) -> Value {
    (*path).into()
}

fn normpath(path: PathText) -> String {
    names::normalise(&path)
}

fn abspath(path: PathText) -> Result<String> {
    Ok(names::normalise(&filesystem::absolute(&path)?))
}

fn realpath(path: PathText, strict: Option<bool>) -> Result<String> {
    filesystem::resolve(&path, strict == Some(true))
}

fn relpath(path: PathText, OrNone(start): OrNone<PathText>) -> Result<String> {
    if path.is_empty() {
        return Err(Error::value("no path specified"));
    }
    Ok(names::relative(&abspath(path)?, &abspath(start.unwrap_or(PathText(".".into())))?))
}

fn texts(paths: &Value) -> Result<Vec<String>> {
    iter::collect(paths)?.iter().map(|path| Ok(PathText::of(path)?.0.into_owned())).collect()
}

fn commonpath(paths: &Value) -> Result<String> {
    let paths = texts(paths)?;
    let first = paths.first().ok_or_else(|| Error::value("commonpath() arg is an empty sequence"))?;
    let is_absolute = first.starts_with('/');
    if paths.iter().any(|path| path.starts_with('/') != is_absolute) {
        return Err(Error::value("Can't mix absolute and relative paths"));
    }
    let shared = paths.iter().map(|path| names::shared_parts(first, path)).min().unwrap_or(0);
    let parts: Vec<_> = names::parts(first).take(shared).collect();
    Ok([if is_absolute { "/" } else { "" }, &parts.join("/")].concat())
}

fn commonprefix(paths: &Value) -> Result<String> {
    let common = |one: String, other: String| {
        one.chars().zip(other.chars()).map_while(|(one, other)| (one == other).then_some(one)).collect()
    };
    Ok(texts(paths)?.into_iter().reduce(common).unwrap_or_default())
}

fn expanduser(path: PathText) -> String {
    environment::expand_user(&path).unwrap_or_else(|| path.0.into_owned())
}

/// Replaces `$name` and `${name}`. An unknown variable is left as it is written.
fn expandvars(path: PathText) -> String {
    let (mut expanded, mut rest) = (String::new(), &*path);
    while let Some((before, after)) = rest.split_once('$') {
        let (name, length) = match after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
            Some((name, _)) => (name, name.len() + 2),
            None => {
                let length = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
                (&after[..length], length)
            }
        };
        expanded.push_str(before);
        expanded.push_str(&environment::get(name).unwrap_or_else(|| ["$", &after[..length]].concat()));
        rest = &after[length..];
    }
    expanded + rest
}

fn exists(path: PathText) -> bool {
    fs::metadata(&*path).is_ok()
}

fn lexists(path: PathText) -> bool {
    fs::symlink_metadata(&*path).is_ok()
}

fn isfile(path: PathText) -> bool {
    fs::metadata(&*path).is_ok_and(|file| file.is_file())
}

fn isdir(path: PathText) -> bool {
    status::is_folder(&path)
}

fn islink(path: PathText) -> bool {
    fs::symlink_metadata(&*path).is_ok_and(|file| file.is_symlink())
}

fn ismount(path: PathText) -> bool {
    status::is_mount(&path)
}

fn samefile(one: PathText, other: PathText) -> Result<bool> {
    status::is_same_file(&one, &other)
}

fn getsize(path: PathText) -> Result<u64> {
    Ok(status::metadata(&path, None)?.len())
}

fn times(path: &str) -> Result<[f64; 3]> {
    Ok(status::times(&status::metadata(path, None)?).map(status::as_seconds))
}

fn getatime(path: PathText) -> Result<f64> {
    times(&path).map(|[accessed, _, _]| accessed)
}

fn getmtime(path: PathText) -> Result<f64> {
    times(&path).map(|[_, modified, _]| modified)
}

fn getctime(path: PathText) -> Result<f64> {
    times(&path).map(|[_, _, changed]| changed)
}

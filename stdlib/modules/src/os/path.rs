//! `os.path`: paths as strings or bytes.

use std::fs::Metadata;

use catnipc_builtins::filesystem::{self, PathText, environment, names, status};
use catnipc_runtime::protocol::iter;
use catnipc_runtime::types::bytes;
use catnipc_runtime::{
    Builtin, Error, Member, OrNone, Rest, Result, Text, TextBuf, Tuple, Value, builtins, concat_text, library_module,
    members,
};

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
    join(a, paths) [pure, usually(Type::STR)],
    split(; p) [pure],
    splitext(; p) [pure],
    splitdrive(; p) [pure],
    splitroot(; p) [pure],
    basename(; p) [pure],
    dirname(; p) [pure],
    isabs(; s) [pure],
    unchanged as "normcase"(; s) [pure],
    normpath(; path) [pure, usually(Type::STR)],
    abspath(; path) [program_state, usually(Type::STR)],
    realpath(; filename; strict) [io, usually(Type::STR)],
    relpath(; path, start) [program_state, usually(Type::STR)],
    commonpath(; paths) [pure, usually(Type::STR)],
    commonprefix(; m) [pure, usually(Type::STR)],
    expanduser(; path) [program_state, usually(Type::STR)],
    expandvars(; path) [program_state, usually(Type::STR)],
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

fn tuple<const N: usize>(path: &PathText, parts: [&Text; N]) -> Value {
    Tuple::of(parts.map(|part| path.like(part)))
}

fn join(first: PathText, rest: Rest) -> Result<Value> {
    let mut path = first.text.clone().into_owned();
    for part in rest.0 {
        let part = PathText::of(part)?;
        first.check_same_type(&part)?;
        names::push(&mut path, &part);
    }
    Ok(first.like(&path))
}

fn split(path: PathText) -> Value {
    tuple(&path, names::split(&path).into())
}

/// The dots that begin a name do not start an extension.
fn splitext(path: PathText) -> Value {
    let name = names::split(&path).1.trim_start_matches('.');
    tuple(&path, path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot)).into())
}

fn splitdrive(path: PathText) -> Value {
    tuple(&path, ["".into(), &path])
}

fn splitroot(path: PathText) -> Value {
    let (root, rest) = names::split_root(&path);
    tuple(&path, ["".into(), root, rest])
}

fn basename(path: PathText) -> Value {
    path.like(names::split(&path).1)
}

fn dirname(path: PathText) -> Value {
    path.like(names::split(&path).0)
}

fn isabs(path: PathText) -> bool {
    path.starts_with('/')
}

pub(super) fn unchanged(path: PathText) -> Value {
    path.to_value()
}

fn normpath(path: PathText) -> Value {
    path.like(&names::normalise(&path))
}

fn normal_and_absolute(path: &Text) -> Result<TextBuf> {
    Ok(names::normalise(&filesystem::absolute(path)?))
}

fn abspath(path: PathText) -> Result<Value> {
    Ok(path.like(&normal_and_absolute(&path)?))
}

fn realpath(path: PathText, strict: Option<bool>) -> Result<Value> {
    Ok(path.like(&filesystem::resolve(&path, strict == Some(true))?))
}

fn relpath(path: PathText, OrNone(start): OrNone<PathText>) -> Result<Value> {
    if path.is_empty() {
        return Err(Error::value("no path specified"));
    }
    let start = start.unwrap_or(path.with(Text::new(".")));
    path.check_same_type(&start)?;
    Ok(path.like(&names::relative(&normal_and_absolute(&path)?, &normal_and_absolute(&start)?)))
}

/// Paths that are all of one type.
fn all_alike(paths: &Value) -> Result<Vec<PathText<'static>>> {
    let paths = iter::collect(paths)?;
    let paths = paths.iter().map(|path| PathText::of(path).map(PathText::into_owned)).collect::<Result<Vec<_>>>()?;
    paths.iter().try_for_each(|path| paths[0].check_same_type(path))?;
    Ok(paths)
}

fn commonpath(paths: &Value) -> Result<Value> {
    let paths = all_alike(paths)?;
    let first = paths.first().ok_or_else(|| Error::value("commonpath() arg is an empty sequence"))?;
    let is_absolute = first.starts_with('/');
    if paths.iter().any(|path| path.starts_with('/') != is_absolute) {
        return Err(Error::value("Can't mix absolute and relative paths"));
    }
    let shared = paths.iter().map(|path| names::shared_parts(first, path)).min().unwrap_or(0);
    let parts = Text::new("/").join(names::parts(first).take(shared));
    Ok(first.like(&concat_text![if is_absolute { "/" } else { "" }, parts]))
}

fn commonprefix(paths: &Value) -> Result<Value> {
    fn common<T: PartialEq>(all: impl Iterator<Item = Vec<T>>) -> Vec<T> {
        let both = |one: Vec<T>, other| one.into_iter().zip(other).map_while(|(a, b)| (a == b).then_some(a)).collect();
        all.reduce(both).unwrap_or_default()
    }
    let paths = all_alike(paths)?;
    if paths.first().is_some_and(|first| first.is_bytes) {
        // Bytes may share a part of a character.
        let names = paths.iter().map(|path| path.to_os()).collect::<std::result::Result<Vec<_>, _>>()?;
        return Ok(bytes::from_vec(common(names.iter().map(|name| name.as_encoded_bytes().to_vec()))));
    }
    Ok(TextBuf::from_iter(common(paths.iter().map(|path| path.code_points().collect()))).into())
}

fn expanduser(path: PathText) -> Value {
    path.like(environment::expand_user(&path).as_deref().unwrap_or(&path))
}

/// Replaces `$name` and `${name}`. An unknown variable is left as it is written.
fn expandvars(path: PathText) -> Value {
    let (mut expanded, mut rest) = (TextBuf::new(), &*path);
    while let Some((before, after)) = rest.split_once('$') {
        let (name, length) = match after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
            Some((name, _)) => (name, name.len() + 2),
            None => {
                let length = after.position(|c| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
                (&after[..length], length)
            }
        };
        expanded.push_text(before);
        expanded.push(environment::get(name).unwrap_or_else(|| concat_text!['$', after[..length]]));
        rest = &after[length..];
    }
    expanded.push_text(rest);
    path.like(&expanded)
}

fn exists(path: PathText) -> bool {
    status::passes(&path, true, |_| true)
}

fn lexists(path: PathText) -> bool {
    status::passes(&path, false, |_| true)
}

fn isfile(path: PathText) -> bool {
    status::passes(&path, true, Metadata::is_file)
}

fn isdir(path: PathText) -> bool {
    status::is_folder(&path)
}

fn islink(path: PathText) -> bool {
    status::passes(&path, false, Metadata::is_symlink)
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

fn times(path: &PathText) -> Result<[f64; 3]> {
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

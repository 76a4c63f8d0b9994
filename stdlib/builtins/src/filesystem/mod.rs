//! What `os`, `os.path` and `pathlib` share: paths as arguments, and operations on files.

pub mod environment;
pub mod names;
pub mod status;

use std::borrow::Cow;
use std::ffi::OsString;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::ops::Deref;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};

use catnipc_runtime::core::error::UNICODE_DECODE_ERROR;
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Error, FromValue, Place, Result, Value};

use crate::file;

/// An argument that is a string or a path object.
pub struct PathText<'a>(pub Cow<'a, str>);

impl<'a> PathText<'a> {
    pub fn of(value: &'a Value) -> Result<PathText<'a>> {
        match value.as_str() {
            Some(text) => Ok(PathText(text.into())),
            None if bytes::as_bytes(value).is_some() => Err(Error::type_error("paths as bytes are not supported")),
            None => Ok(PathText(file::path_of(value)?.into())),
        }
    }
}

impl<'a> FromValue<'a> for PathText<'a> {
    fn from_value(value: &'a Value, _: Place) -> Result<PathText<'a>> {
        PathText::of(value)
    }
}

impl Deref for PathText<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Turns the outcome of a system call into Python's exception, which names the files.
pub trait Concerning<T>: Sized {
    fn concerning(self, path: &str) -> Result<T>;

    fn concerning_both(self, from: &str, to: &str) -> Result<T> {
        self.concerning(from).map_err(|error| {
            Error::with_cause(error.cause().clone(), format!("{} -> {:?}", error.message(), Value::from(to)))
        })
    }
}

impl<T, E: Into<io::Error>> Concerning<T> for std::result::Result<T, E> {
    fn concerning(self, path: &str) -> Result<T> {
        self.map_err(|error| {
            if path.contains('\0') { Error::value("embedded null byte") } else { Error::os(&error.into(), Some(path)) }
        })
    }
}

/// A name that the system gave. Strings cannot hold the stray bytes that Python would smuggle in them.
pub fn decode(name: impl Into<OsString>) -> Result<String> {
    let refuse = |name| Error::new(&UNICODE_DECODE_ERROR, format!("the file name {name:?} is not valid UTF-8"));
    name.into().into_string().map_err(refuse)
}

pub fn current_folder() -> Result<String> {
    decode(std::env::current_dir()?)
}

pub fn absolute(path: &str) -> Result<String> {
    Ok(if path.starts_with('/') { path.to_owned() } else { names::joined(&current_folder()?, path) })
}

pub fn read_link(path: &str) -> Result<String> {
    decode(fs::read_link(path).concerning(path)?)
}

/// The absolute path without symbolic links. Unless `is_strict`, what cannot be followed is kept.
pub fn resolve(path: &str, is_strict: bool) -> Result<String> {
    /// The system's own limit, beyond which the links are taken to form a loop.
    const MOST_LINKS: usize = 40;
    let reversed = |path: &str| names::parts(path).rev().map(str::to_owned).collect::<Vec<_>>();
    let (mut resolved, mut pending, mut links) = ("/".to_owned(), reversed(&absolute(path)?), 0);
    while let Some(part) = pending.pop() {
        if part == ".." {
            resolved.truncate(names::split(&resolved).0.len());
            continue;
        }
        let next = names::joined(&resolved, &part);
        match fs::read_link(&next) {
            Ok(target) if links < MOST_LINKS => {
                links += 1;
                resolved.truncate(if target.is_absolute() { 1 } else { resolved.len() });
                pending.extend(reversed(&decode(target)?));
            }
            _ if is_strict => resolved = fs::metadata(&next).concerning(&next).map(|_| next.clone())?,
            _ => resolved = next,
        }
    }
    Ok(resolved)
}

/// Makes a folder. Missing parents are made if `with_parents`, with the default mode.
pub fn make_folder(path: &str, mode: Option<i64>, with_parents: bool, may_exist: bool) -> Result<()> {
    let create = || DirBuilder::new().mode(mode.unwrap_or(0o777) as u32).create(path);
    let parent = names::split(path.trim_end_matches('/')).0;
    let outcome = match create() {
        Err(error) if with_parents && error.kind() == ErrorKind::NotFound && !parent.is_empty() => {
            make_folder(parent, None, true, true)?;
            create()
        }
        outcome => outcome,
    };
    if may_exist && status::is_folder(path) { Ok(()) } else { outcome.concerning(path) }
}

pub fn change_mode(path: &str, mode: i64) -> Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode as u32)).concerning(path)
}

pub fn rename(from: &str, to: &str) -> Result<()> {
    fs::rename(from, to).concerning_both(from, to)
}

pub fn symbolic_link(target: &str, link: &str) -> Result<()> {
    std::os::unix::fs::symlink(target, link).concerning_both(target, link)
}

pub fn hard_link(target: &str, link: &str) -> Result<()> {
    fs::hard_link(target, link).concerning_both(target, link)
}

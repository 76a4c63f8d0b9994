//! What `os`, `os.path` and `pathlib` share: paths as arguments, and operations on files.

pub mod environment;
pub mod names;
mod path;
pub mod status;

use std::fs::{self, DirBuilder, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};

use catnipc_runtime::{Result, Text, TextBuf};

pub use self::path::{Concerning, PathText};

pub fn current_folder() -> Result<TextBuf> {
    Ok(Text::from_os(&std::env::current_dir()?).into())
}

pub fn absolute(path: &Text) -> Result<TextBuf> {
    Ok(if path.starts_with('/') { path.to_owned() } else { names::joined(&current_folder()?, path) })
}

pub fn read_link(path: &PathText) -> Result<TextBuf> {
    Ok(Text::from_os(&fs::read_link(path.to_system()?).concerning(path)?).into())
}

/// The absolute path without symbolic links. Unless `is_strict`, what cannot be followed is kept.
pub fn resolve(path: &PathText, is_strict: bool) -> Result<TextBuf> {
    /// The system's own limit, beyond which the links are taken to form a loop.
    const MOST_LINKS: usize = 40;
    let reversed = |path: &Text| names::parts(path).rev().map(Text::to_owned).collect::<Vec<_>>();
    let (mut resolved, mut pending, mut links) = (TextBuf::from("/"), reversed(&absolute(path)?), 0);
    while let Some(part) = pending.pop() {
        if part == ".." {
            resolved.truncate(names::split(&resolved).0.len());
            continue;
        }
        let next = path.with(names::joined(&resolved, &part));
        match fs::read_link(next.to_system()?) {
            Ok(target) if links < MOST_LINKS => {
                links += 1;
                resolved.truncate(if target.is_absolute() { 1 } else { resolved.len() });
                pending.extend(reversed(&Text::from_os(&target)));
            }
            _ if is_strict => resolved = status::metadata(&next, None).map(|_| next.text.into())?,
            _ => resolved = next.text.into(),
        }
    }
    Ok(resolved)
}

/// Makes a folder. Missing parents are made if `with_parents`, with the default mode.
pub fn make_folder(path: &PathText, mode: Option<i64>, with_parents: bool, may_exist: bool) -> Result<()> {
    let name = path.to_system()?;
    let create = || DirBuilder::new().mode(mode.unwrap_or(0o777) as u32).create(&name);
    let parent = path.with(names::split(path.trim_end_matches('/')).0);
    let outcome = match create() {
        Err(error) if with_parents && error.kind() == ErrorKind::NotFound && !parent.is_empty() => {
            make_folder(&parent, None, true, true)?;
            create()
        }
        outcome => outcome,
    };
    if may_exist && status::is_folder(path) { Ok(()) } else { outcome.concerning(path) }
}

pub fn change_mode(path: &PathText, mode: i64) -> Result<()> {
    fs::set_permissions(path.to_system()?, Permissions::from_mode(mode as u32)).concerning(path)
}

pub fn rename(from: &PathText, to: &PathText) -> Result<()> {
    fs::rename(from.to_system()?, to.to_system()?).concerning_both(from, to)
}

pub fn symbolic_link(target: &PathText, link: &PathText) -> Result<()> {
    std::os::unix::fs::symlink(target.to_system()?, link.to_system()?).concerning_both(target, link)
}

pub fn hard_link(target: &PathText, link: &PathText) -> Result<()> {
    fs::hard_link(target.to_system()?, link.to_system()?).concerning_both(target, link)
}

//! Making, changing and removing files and folders.

use std::{env, fs, io};

use catnipc_builtins::filesystem::{self, Concerning, PathText, names, status};
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::attribute;
use catnipc_runtime::types::{bytes, number};
use catnipc_runtime::{Error, Name, OrNone, Result, Text, TextBuf, Value};
use rustix::fs::{Access, AtFlags, CWD, Mode, Timespec, Timestamps, UTIME_NOW};
use rustix::io::Errno;

const NANOSECONDS: i64 = 1_000_000_000;

pub(super) fn chdir(path: PathText) -> Result<()> {
    env::set_current_dir(path.to_system()?).concerning(&path)
}

pub(super) fn mkdir(path: PathText, mode: Option<i64>) -> Result<()> {
    filesystem::make_folder(&path, mode, false, false)
}

pub(super) fn makedirs(path: PathText, mode: Option<i64>, exist_ok: Option<bool>) -> Result<()> {
    filesystem::make_folder(&path, mode, true, exist_ok == Some(true))
}

pub(super) fn rmdir(path: PathText) -> Result<()> {
    fs::remove_dir(path.to_system()?).concerning(&path)
}

/// Removes a folder, and then those of its parents that this leaves empty.
pub(super) fn removedirs(path: PathText) -> Result<()> {
    fs::remove_dir(path.to_system()?).concerning(&path)?;
    remove_empty(path.with(names::split(path.trim_end_matches('/')).0));
    Ok(())
}

/// Removes `folder` and then its parents, up to the first that cannot be.
fn remove_empty(mut folder: PathText) {
    while folder.ask(|name| fs::remove_dir(name)).is_some() {
        folder.text = names::split(&folder).0.to_owned().into();
    }
}

pub(super) fn remove(path: PathText) -> Result<()> {
    fs::remove_file(path.to_system()?).concerning(&path)
}

pub(super) fn rename(from: PathText, to: PathText) -> Result<()> {
    filesystem::rename(&from, &to)
}

/// Renames, after making the new folders, and then removes the old ones that this leaves empty.
pub(super) fn renames(from: PathText, to: PathText) -> Result<()> {
    let [old_folder, new_folder] = [&from, &to].map(|path| path.with(names::split(path).0));
    if !new_folder.is_empty() {
        filesystem::make_folder(&new_folder, None, true, true)?;
    }
    filesystem::rename(&from, &to)?;
    remove_empty(old_folder);
    Ok(())
}

pub(super) fn link(target: PathText, link: PathText) -> Result<()> {
    filesystem::hard_link(&target, &link)
}

/// Only Windows needs to be told that the target is a folder.
pub(super) fn symlink(target: PathText, link: PathText, _is_folder: Option<bool>) -> Result<()> {
    filesystem::symbolic_link(&target, &link)
}

pub(super) fn readlink(path: PathText) -> Result<Value> {
    Ok(path.like(&filesystem::read_link(&path)?))
}

pub(super) fn stat(path: PathText, follow_symlinks: Option<bool>) -> Result<Value> {
    status::stat(&path, follow_symlinks)
}

pub(super) fn lstat(path: PathText) -> Result<Value> {
    status::stat(&path, Some(false))
}

pub(super) fn access(path: PathText, mode: i64) -> Result<bool> {
    Ok(rustix::fs::access(path.to_system()?, Access::from_bits_retain(mode as _)).is_ok())
}

pub(super) fn chmod(path: PathText, mode: i64) -> Result<()> {
    filesystem::change_mode(&path, mode)
}

pub(super) fn truncate(path: PathText, length: i64) -> Result<()> {
    let name = path.to_system()?;
    let file = heap::with_descriptors(|| fs::OpenOptions::new().write(true).open(&name)).concerning(&path)?;
    rustix::fs::ftruncate(file, length as u64).concerning(&path)
}

pub(super) fn umask(mask: i64) -> u32 {
    rustix::process::umask(Mode::from_bits_truncate(mask as u32)).bits()
}

pub(super) fn utime(path: PathText, OrNone(times): OrNone<&Value>, ns: Option<&Value>) -> Result<()> {
    let both = |pair: &Value, convert: fn(&Value) -> Result<Timespec>, refusal| match pair
        .plain()
        .as_tuple()
        .map(|it| &**it)
    {
        Some([accessed, modified]) => Ok((convert(accessed)?, convert(modified)?)),
        _ => Err(Error::type_error(refusal)),
    };
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let (last_access, last_modification) = match (times, ns) {
        (None, None) => (now, now),
        (Some(times), None) => both(times, from_seconds, "utime: 'times' must be either a tuple of two ints or None")?,
        (None, Some(times)) => both(times, from_nanoseconds, "utime: 'ns' must be a tuple of two ints")?,
        _ => return Err(Error::value("utime: you may specify either 'times' or 'ns' but not both")),
    };
    let times = Timestamps { last_access, last_modification };
    rustix::fs::utimensat(CWD, path.to_system()?, &times, AtFlags::empty()).concerning(&path)
}

fn from_seconds(time: &Value) -> Result<Timespec> {
    let seconds = number::to_f64(time)?;
    let tv_sec = number::to_i64(&number::truncate(seconds.floor())?)?;
    Ok(Timespec { tv_sec, tv_nsec: (((seconds - seconds.floor()) * 1e9) as i64).min(NANOSECONDS - 1) })
}

fn from_nanoseconds(time: &Value) -> Result<Timespec> {
    let time = number::to_i64(time)?;
    Ok(Timespec { tv_sec: time.div_euclid(NANOSECONDS), tv_nsec: time.rem_euclid(NANOSECONDS) })
}

pub(super) static PATH_LIKE: TypeObject = TypeObject::new(
    "os.PathLike",
    constructor!("PathLike" = |_| Err(Error::type_error("Can't instantiate abstract class PathLike")), [pure]),
    |value| attribute::get(Name::of("__fspath__"), value).is_ok(),
);

/// The system's name for the file that a descriptor is open on.
fn path_of_descriptor(descriptor: i64) -> Result<String> {
    let path = format!("/dev/fd/{descriptor}");
    if fs::exists(&path)? { Ok(path) } else { Err(io::Error::from(Errno::BADF).into()) }
}

pub(super) fn fstat(descriptor: i64) -> Result<Value> {
    status::stat(&PathText::string(Text::new(&path_of_descriptor(descriptor)?)), None)
}

pub(super) fn fsencode(name: PathText) -> Result<Value> {
    Ok(bytes::from_slice(name.to_os()?.as_encoded_bytes()))
}

pub(super) fn fsdecode(name: PathText) -> TextBuf {
    name.text.into()
}

pub(super) fn getcwdb() -> Result<Value> {
    fsencode(PathText::string(filesystem::current_folder()?))
}

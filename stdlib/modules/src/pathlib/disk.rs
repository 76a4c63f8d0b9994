//! The methods of a path that read or change the disk.

use std::fs::{self, Metadata, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};

use catnipc_builtins::buffer::Buffer;
use catnipc_builtins::file::{self, system};
use catnipc_builtins::filesystem::{self, Concerning, PathText, environment, status};
use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::{attribute, iter, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Args, Error, List, Name, OrNone, Result, TextBuf, Value};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};
use rustix::io::Errno;

use super::{Path, as_posix, concrete};
use crate::walk::{Options, Walk, entries};

type Setting<'a> = OrNone<&'a str>;

pub(super) fn cwd() -> Result<Value> {
    Ok(concrete(&filesystem::current_folder()?))
}

pub(super) fn home() -> Result<Value> {
    expanduser(&Path::new("~".into(), false))
}

pub(super) fn expanduser(path: &Path) -> Result<Value> {
    let expanded = environment::expand_user(&path.text);
    Ok(concrete(&expanded.ok_or_else(|| Error::runtime("Could not determine home directory."))?))
}

pub(super) fn absolute(path: &Path) -> Result<Value> {
    Ok(concrete(&filesystem::absolute(&path.text)?))
}

pub(super) fn resolve(path: &Path, strict: Option<bool>) -> Result<Value> {
    Ok(concrete(&filesystem::resolve(&path.on_disk(), strict == Some(true))?))
}

pub(super) fn readlink(path: &Path) -> Result<Value> {
    Ok(concrete(&filesystem::read_link(&path.on_disk())?))
}

pub(super) fn stat(path: &Path, follow_symlinks: Option<bool>) -> Result<Value> {
    status::stat(&path.on_disk(), follow_symlinks)
}

pub(super) fn lstat(path: &Path) -> Result<Value> {
    stat(path, Some(false))
}

/// A file that is not there fails the test, but one that may not be looked at is an error.
fn test(path: &Path, follow_symlinks: Option<bool>, holds: fn(&Metadata) -> bool) -> Result<bool> {
    let Ok(name) = path.text.to_os() else { return Ok(false) };
    match if follow_symlinks == Some(false) { fs::symlink_metadata(name) } else { fs::metadata(name) } {
        Err(error)
            if matches!(Errno::from_io_error(&error), None | Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP)) =>
        {
            Ok(false)
        }
        outcome => outcome.concerning(&path.on_disk()).map(|file| holds(&file)),
    }
}

pub(super) fn exists(path: &Path, follow_symlinks: Option<bool>) -> Result<bool> {
    test(path, follow_symlinks, |_| true)
}

pub(super) fn is_file(path: &Path, follow_symlinks: Option<bool>) -> Result<bool> {
    test(path, follow_symlinks, Metadata::is_file)
}

pub(super) fn is_dir(path: &Path, follow_symlinks: Option<bool>) -> Result<bool> {
    test(path, follow_symlinks, Metadata::is_dir)
}

pub(super) fn is_symlink(path: &Path) -> Result<bool> {
    test(path, Some(false), Metadata::is_symlink)
}

pub(super) fn is_fifo(path: &Path) -> Result<bool> {
    test(path, None, |file| file.file_type().is_fifo())
}

pub(super) fn is_socket(path: &Path) -> Result<bool> {
    test(path, None, |file| file.file_type().is_socket())
}

pub(super) fn is_block_device(path: &Path) -> Result<bool> {
    test(path, None, |file| file.file_type().is_block_device())
}

pub(super) fn is_char_device(path: &Path) -> Result<bool> {
    test(path, None, |file| file.file_type().is_char_device())
}

pub(super) fn owner(path: &Path, follow_symlinks: Option<bool>) -> Result<TextBuf> {
    let id = status::metadata(&path.on_disk(), follow_symlinks)?.uid();
    environment::account_name(environment::USERS, id)
        .ok_or_else(|| Error::key(format!("'getpwuid(): uid not found: {id}'")))
}

pub(super) fn group(path: &Path, follow_symlinks: Option<bool>) -> Result<TextBuf> {
    let id = status::metadata(&path.on_disk(), follow_symlinks)?.gid();
    environment::account_name(environment::GROUPS, id)
        .ok_or_else(|| Error::key(format!("'getgrgid(): gid not found: {id}'")))
}

pub(super) fn is_mount(path: &Path) -> bool {
    status::is_mount(&path.on_disk())
}

pub(super) fn samefile(path: &Path, other: PathText) -> Result<bool> {
    status::is_same_file(&path.on_disk(), &other)
}

pub(super) fn open(
    path: &Path,
    mode: Option<&str>,
    buffering: Option<i64>,
    encoding: Setting,
    errors: Setting,
    newline: Setting,
) -> Result<Value> {
    file::open(&as_posix(path), mode, buffering, encoding, errors, newline, None, OrNone(None))
}

/// Calls a method of the file that is the first of `arguments`, and closes the file.
fn use_once(method: &str, arguments: &[Value]) -> Result<Value> {
    let result = attribute::call_method(Name::of(method), Args::new(arguments));
    attribute::call_method(Name::of("close"), Args::new(&arguments[..1])).and(result)
}

pub(super) fn read_text(path: &Path, encoding: Setting, errors: Setting, newline: Setting) -> Result<Value> {
    use_once("read", &[open(path, None, None, encoding, errors, newline)?])
}

pub(super) fn write_text(
    path: &Path,
    data: Value,
    encoding: Setting,
    errors: Setting,
    newline: Setting,
) -> Result<Value> {
    if data.plain().as_text().is_none() {
        return Err(Error::type_error(format!("data must be str, not {}", text::type_name(&data))));
    }
    use_once("write", &[open(path, Some("w"), None, encoding, errors, newline)?, data])
}

pub(super) fn read_bytes(path: &Path) -> Result<Value> {
    let path = path.on_disk();
    let name = path.to_system()?;
    system::read_all(name.as_ref())?.concerning(&path).map(bytes::from_vec)
}

pub(super) fn write_bytes(path: &Path, data: Buffer) -> Result<usize> {
    let (path, content): (_, &[u8]) = (path.on_disk(), &data);
    let name = path.to_system()?;
    system::write_all(name.as_ref(), content)?.concerning(&path).map(|()| data.len())
}

pub(super) fn iterdir(path: &Path) -> Result<Value> {
    iter::iterator(&List::of(entries(&path.on_disk())?.iter().map(|entry| concrete(&entry.path))))
}

pub(super) fn walk(path: &Path, top_down: Option<bool>, on_error: OrNone<Value>, follow: Option<bool>) -> Value {
    let options = Options {
        is_top_down: top_down != Some(false),
        follows_links: follow == Some(true),
        lists_links_as_folders: follow == Some(true),
        on_error: on_error.0,
        present: |folder| concrete(folder),
    };
    Walk::start(path.on_disk(), options)
}

pub(super) fn touch(path: &Path, mode: Option<i64>, exist_ok: Option<bool>) -> Result<()> {
    let may_exist = exist_ok != Some(false);
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let times = Timestamps { last_access: now, last_modification: now };
    if may_exist && rustix::fs::utimensat(CWD, path.on_disk().to_system()?, &times, AtFlags::empty()).is_ok() {
        return Ok(());
    }
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false).create_new(!may_exist).mode(mode.unwrap_or(0o666) as u32);
    let path = path.on_disk();
    let name = path.to_system()?;
    heap::with_descriptors(|| options.open(&name)).concerning(&path).map(drop)
}

pub(super) fn mkdir(path: &Path, mode: Option<i64>, parents: Option<bool>, exist_ok: Option<bool>) -> Result<()> {
    filesystem::make_folder(&path.on_disk(), mode, parents == Some(true), exist_ok == Some(true))
}

pub(super) fn chmod(path: &Path, mode: i64) -> Result<()> {
    filesystem::change_mode(&path.on_disk(), mode)
}

pub(super) fn symlink_to(path: &Path, target: PathText, _is_folder: Option<bool>) -> Result<()> {
    filesystem::symbolic_link(&target, &path.on_disk())
}

pub(super) fn hardlink_to(path: &Path, target: PathText) -> Result<()> {
    filesystem::hard_link(&target, &path.on_disk())
}

pub(super) fn rename(path: &Path, target: PathText) -> Result<Value> {
    filesystem::rename(&path.on_disk(), &target).map(|()| concrete(&target))
}

pub(super) fn unlink(path: &Path, missing_ok: Option<bool>) -> Result<()> {
    match fs::remove_file(path.on_disk().to_system()?) {
        Err(error) if missing_ok == Some(true) && error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.concerning(&path.on_disk()),
    }
}

pub(super) fn rmdir(path: &Path) -> Result<()> {
    fs::remove_dir(path.on_disk().to_system()?).concerning(&path.on_disk())
}

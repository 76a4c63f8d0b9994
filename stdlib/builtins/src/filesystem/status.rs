//! What the system knows about a file.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;

use catnipc_runtime::{Result, Value};

use super::{Concerning, PathText, names};
use crate::named_tuple::Layout;

static STAT_RESULT: Layout = Layout {
    name: "os.stat_result",
    fields: &[
        "st_mode", "st_ino", "st_dev", "st_nlink", "st_uid", "st_gid", "st_size", "st_atime", "st_mtime", "st_ctime",
    ],
    extras: &[
        "st_atime",
        "st_mtime",
        "st_ctime",
        "st_atime_ns",
        "st_mtime_ns",
        "st_ctime_ns",
        "st_blksize",
        "st_blocks",
        "st_rdev",
    ],
};

/// Links are followed unless `follow_symlinks` is false.
pub fn metadata(path: &PathText, follow_symlinks: Option<bool>) -> Result<Metadata> {
    let name = path.to_system()?;
    if follow_symlinks == Some(false) { fs::symlink_metadata(name) } else { fs::metadata(name) }.concerning(path)
}

/// The times of last access, modification and change, each in seconds and nanoseconds.
pub fn times(file: &Metadata) -> [(i64, i64); 3] {
    [(file.atime(), file.atime_nsec()), (file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec())]
}

pub fn as_seconds((seconds, nanoseconds): (i64, i64)) -> f64 {
    seconds as f64 + nanoseconds as f64 * 1e-9
}

pub fn stat(path: &PathText, follow_symlinks: Option<bool>) -> Result<Value> {
    let file = metadata(path, follow_symlinks)?;
    let times = times(&file);
    let numbers = [file.mode().into(), file.ino(), file.dev(), file.nlink(), file.uid().into(), file.gid().into()];
    let items = numbers.into_iter().chain([file.size()]).map(Value::from).chain(times.map(|time| time.0.into()));
    let exact = times.map(|(seconds, nanoseconds)| i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds));
    let extras = times.map(|time| Value::from(as_seconds(time))).into_iter().chain(exact.map(Value::from));
    let extras = extras.chain([file.blksize(), file.blocks(), file.rdev()].map(Value::from));
    Ok(STAT_RESULT.make(items.collect(), extras.collect()))
}

/// Whether the file is there and passes `test`.
pub fn passes(path: &PathText, follows_links: bool, test: fn(&Metadata) -> bool) -> bool {
    look_up(path, follows_links).is_some_and(|file| test(&file))
}

fn look_up(path: &PathText, follows_links: bool) -> Option<Metadata> {
    path.ask(|name| if follows_links { fs::metadata(name) } else { fs::symlink_metadata(name) })
}

pub fn is_folder(path: &PathText) -> bool {
    passes(path, true, Metadata::is_dir)
}

fn identity(file: Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

pub fn is_same_file(one: &PathText, other: &PathText) -> Result<bool> {
    Ok(identity(metadata(one, None)?) == identity(metadata(other, None)?))
}

pub fn is_mount(path: &PathText) -> bool {
    let own = look_up(path, false).filter(|file| !file.is_symlink()).map(identity);
    let parent = look_up(&path.with(names::joined(path, "..".into())), true).map(identity);
    own.zip(parent).is_some_and(|(own, parent)| own.0 != parent.0 || own == parent)
}

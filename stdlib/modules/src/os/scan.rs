//! `listdir`, `scandir` and `walk`.

use std::os::unix::fs::MetadataExt;

use catnipc_builtins::filesystem::{PathText, status};
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::text;
use catnipc_runtime::{Builtin, List, Name, Object, OrNone, Rest, Result, Text, TextBuf, Trace, Value, builtins};

use crate::walk::{Entry, Options, Walk, entries};

fn entries_of(folder: Option<PathText>) -> Result<Vec<Entry>> {
    entries(&folder.unwrap_or(PathText::string(Text::new("."))))
}

pub(super) fn listdir(OrNone(path): OrNone<PathText>) -> Result<Value> {
    Ok(List::of(entries_of(path)?.iter().map(Entry::name_value)))
}

pub(super) fn scandir(OrNone(path): OrNone<PathText>) -> Result<Value> {
    Ok(Value::object(Scan(entries_of(path)?.into_iter().into())))
}

pub(super) fn walk(top: PathText, topdown: Option<bool>, onerror: OrNone<Value>, followlinks: Option<bool>) -> Value {
    let options = Options {
        is_top_down: topdown != Some(false),
        follows_links: followlinks == Some(true),
        lists_links_as_folders: true,
        on_error: onerror.0,
        present: |folder| folder.to_value(),
    };
    Walk::start(top, options)
}

#[derive(Trace)]
#[trace(skip)]
struct Scan(SharedRefCell<std::vec::IntoIter<Entry>>);

pub(super) static SCAN_METHODS: &[Builtin] = builtins![
    enter as "__enter__"(scan) [flow(Flow::Entered)],
    close as "__exit__"(scan, exception) [changes(scan), io],
    close(scan, ignored) [changes(scan), io],
];

impl Object for Scan {
    fn type_name(&self) -> &str {
        "ScandirIterator"
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        let entry = self.0.borrow_mut().next();
        Ok(entry.map(Value::object))
    }

    fn methods(&self) -> &'static [Builtin] {
        SCAN_METHODS
    }
}

fn enter(scan: Value) -> Value {
    scan
}

fn close(scan: &Scan, _: Rest) {
    scan.0.take();
}

pub(super) static ENTRY_METHODS: &[Builtin] = builtins![
    is_dir(entry; ; follow_symlinks) [io],
    is_file(entry; ; follow_symlinks) [io],
    is_symlink(entry) [io],
    is_junction(entry) [pure],
    stat(entry; ; follow_symlinks) [io],
    inode(entry) [io],
    path as "__fspath__"(entry) [pure],
];

impl Object for Entry {
    fn type_name(&self) -> &str {
        "DirEntry"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        text::write_items("<DirEntry ", [self.name_value()].into_iter(), ">", out)
    }

    fn methods(&self) -> &'static [Builtin] {
        ENTRY_METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "name" => Some(Ok(self.name_value())),
            "path" => Some(Ok(path(self))),
            _ => None,
        }
    }
}

fn path(entry: &Entry) -> Value {
    entry.path.to_value()
}

fn is_dir(entry: &Entry, follow_symlinks: Option<bool>) -> bool {
    entry.is_folder(follow_symlinks != Some(false))
}

fn is_file(entry: &Entry, follow_symlinks: Option<bool>) -> bool {
    entry.kind.is_file()
        || (entry.kind.is_symlink() && status::metadata(&entry.path, follow_symlinks).is_ok_and(|file| file.is_file()))
}

fn is_symlink(entry: &Entry) -> bool {
    entry.kind.is_symlink()
}

/// Only Windows has junctions.
fn is_junction(_: &Entry) -> bool {
    false
}

fn stat(entry: &Entry, follow_symlinks: Option<bool>) -> Result<Value> {
    status::stat(&entry.path, follow_symlinks)
}

fn inode(entry: &Entry) -> Result<u64> {
    Ok(status::metadata(&entry.path, Some(false))?.ino())
}

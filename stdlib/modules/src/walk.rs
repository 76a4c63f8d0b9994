//! Listing a folder, and walking a tree of them.

use std::fs::{self, FileType, Metadata};

use catnipc_builtins::filesystem::{Concerning, PathText, names, status};
use catnipc_builtins::iterators::Adapter;
use catnipc_runtime::core::error::Cause;
use catnipc_runtime::core::heap;
use catnipc_runtime::core::sync::cell::SharedRefCell;
use catnipc_runtime::protocol::call;
use catnipc_runtime::types::exception;
use catnipc_runtime::{Error, List, Result, Text, TextBuf, Trace, Tuple, Value};

#[derive(Trace)]
#[trace(skip)]
pub struct Entry {
    pub name: TextBuf,
    pub path: PathText<'static>,
    /// Of the entry itself, and not of what it links to.
    pub kind: FileType,
}

impl Entry {
    pub fn name_value(&self) -> Value {
        self.path.like(&self.name)
    }

    pub fn is_folder(&self, follow_links: bool) -> bool {
        self.kind.is_dir() || (follow_links && self.kind.is_symlink() && status::is_folder(&self.path))
    }
}

/// The entries of a folder, in the system's order.
pub fn entries(folder: &PathText) -> Result<Vec<Entry>> {
    let describe = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.concerning(folder)?;
        let name = Text::from_os(&entry.file_name()).into_owned();
        Ok(Entry { path: folder.with(names::joined(folder, &name)), name, kind: entry.file_type().concerning(folder)? })
    };
    let name = folder.to_system()?;
    heap::with_descriptors(|| fs::read_dir(&name)).concerning(folder)?.map(describe).collect()
}

#[derive(Trace)]
pub struct Options {
    pub is_top_down: bool,
    pub follows_links: bool,
    /// Whether a link to a folder is listed among the folders.
    pub lists_links_as_folders: bool,
    pub on_error: Option<Value>,
    /// The value that stands for a folder in what is yielded.
    #[trace(skip)]
    pub present: fn(&PathText) -> Value,
}

#[derive(Trace)]
enum Step {
    Visit(PathText<'static>),
    /// Enters the folders that are in the list by now: the program may have pruned it.
    Descend(PathText<'static>, Value),
    Yield(Value),
}

/// Yields `(folder, subfolders, files)` for each folder of a tree.
#[derive(Trace)]
pub struct Walk {
    options: Options,
    steps: SharedRefCell<Vec<Step>>,
}

impl Walk {
    pub fn start(top: PathText, options: Options) -> Value {
        Walk { options, steps: vec![Step::Visit(top.into_owned())].into() }.into_value()
    }

    fn visit(&self, folder: PathText<'static>) -> Result<()> {
        let entries = match entries(&folder) {
            Ok(entries) => entries,
            Err(error) => return self.report(error),
        };
        let (folders, files): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| entry.is_folder(self.options.lists_links_as_folders));
        let [folders, files] = [folders, files].map(|all| List::of(all.iter().map(|entry| entry.name_value())));
        let item = Step::Yield(Tuple::of([(self.options.present)(&folder), folders.clone(), files]));
        let descend = Step::Descend(folder, folders);
        self.steps.borrow_mut().extend(if self.options.is_top_down { [descend, item] } else { [item, descend] });
        Ok(())
    }

    /// A folder that cannot be read is skipped, once the handler has seen why.
    fn report(&self, error: Error) -> Result<()> {
        match (error.cause(), &self.options.on_error) {
            _ if !error.is(&catnipc_runtime::core::error::OS_ERROR) => Err(error),
            (Cause::Builtin(class), Some(handler)) => {
                let object = call::callback(&exception::class_value(class), &[error.message().into()])?;
                call::callback(handler, &[object]).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn descend(&self, folder: &PathText, subfolders: &Value) -> Result<()> {
        for name in catnipc_runtime::protocol::iter::collect(subfolders)?.iter().rev() {
            let name = PathText::of(name)?;
            folder.check_same_type(&name)?;
            let path = folder.with(names::joined(folder, &name));
            if self.options.follows_links || !status::passes(&path, false, Metadata::is_symlink) {
                self.steps.borrow_mut().push(Step::Visit(path));
            }
        }
        Ok(())
    }
}

impl Adapter for Walk {
    const NAME: &'static str = "generator";

    fn advance(&self) -> Result<Option<Value>> {
        loop {
            let step = self.steps.borrow_mut().pop();
            match step {
                None => return Ok(None),
                Some(Step::Yield(item)) => return Ok(Some(item)),
                Some(Step::Visit(folder)) => self.visit(folder)?,
                Some(Step::Descend(folder, subfolders)) => self.descend(&folder, &subfolders)?,
            }
        }
    }
}

//! Where source comes from: the main file, and the disk on which its imports are found.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use catnipc_abi::text::Text;
use catnipc_frontend::FileSystem;
use catnipc_runtime::types::os_error::reason;
use catnipc_syntax::MAX_SOURCE_BYTES;

use crate::report::Result;

/// What stands for standard input or output in place of a path.
pub const STANDARD_STREAM: &str = "-";

/// The text of the main file.
#[derive(Clone, Debug, Hash)]
pub struct Input {
    /// The file's name in messages.
    pub name: String,
    pub text: String,
    pub path: Option<PathBuf>,
}

impl Input {
    pub fn read(path: &Path) -> Result<Input> {
        let (name, text, path) = if path == Path::new(STANDARD_STREAM) {
            ("<stdin>".to_owned(), read_source(io::stdin()), None)
        } else {
            (Text::from_os(path).escaped().into_owned(), File::open(path).and_then(read_source), Some(path.to_owned()))
        };
        let text = text.map_err(|error| format!("cannot read {name}: {}", reason(&error)))?;
        Ok(Input { name, text, path })
    }

    pub fn of_code(code: &str) -> Input {
        Input { name: "<command>".to_owned(), text: code.to_owned(), path: None }
    }
}

/// Stops at the limit, so that a source without end is refused too.
fn read_source(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    if source.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_SOURCE_BYTES {
        return Err(io::Error::other(format!("a source file may have at most {} MiB", MAX_SOURCE_BYTES >> 20)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}

/// One question that the compiler asked of the disk, with its answer.
#[derive(Hash)]
pub enum Access {
    Located(PathBuf, Option<PathBuf>),
    Read(PathBuf, Option<String>),
}

/// The real file system. It keeps a record, which is thus all that a program depends on there.
#[derive(Default)]
pub struct Disk {
    pub accesses: RefCell<Vec<Access>>,
}

/// Whether a file was read, and not only looked for, and its path.
pub type Question = (bool, PathBuf);

impl Disk {
    pub fn questions(&self) -> Vec<Question> {
        let question = |access: &Access| match access {
            Access::Located(path, _) => (false, path.clone()),
            Access::Read(path, _) => (true, path.clone()),
        };
        self.accesses.borrow().iter().map(question).collect()
    }

    /// Repeats earlier questions, and records the answers that the disk gives now.
    pub fn ask(&self, questions: &[Question]) {
        for (is_read, path) in questions {
            if *is_read { drop(self.read(path)) } else { drop(self.locate(path)) }
        }
    }
}

impl FileSystem for Disk {
    fn locate(&self, path: &Path) -> Option<PathBuf> {
        let found = fs::canonicalize(path).ok().filter(|found| found.is_file());
        self.accesses.borrow_mut().push(Access::Located(path.to_owned(), found.clone()));
        found
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        let text = File::open(path).and_then(read_source);
        self.accesses.borrow_mut().push(Access::Read(path.to_owned(), text.as_ref().ok().cloned()));
        text
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }
}

//! Failures of the operating system, as exceptions with Python's classes and text.

use std::io::{self, ErrorKind};

use crate::core::error::{ExceptionClass, FILE_NOT_FOUND_ERROR, OS_ERROR};
use crate::{Error, Value};

const fn subclass(name: &'static str) -> ExceptionClass {
    ExceptionClass { name, parent: Some(&OS_ERROR) }
}

static SUBCLASSES: [(ErrorKind, ExceptionClass); 7] = [
    (ErrorKind::AlreadyExists, subclass("FileExistsError")),
    (ErrorKind::BrokenPipe, subclass("BrokenPipeError")),
    (ErrorKind::IsADirectory, subclass("IsADirectoryError")),
    (ErrorKind::NotADirectory, subclass("NotADirectoryError")),
    (ErrorKind::PermissionDenied, subclass("PermissionError")),
    (ErrorKind::TimedOut, subclass("TimeoutError")),
    (ErrorKind::WouldBlock, subclass("BlockingIOError")),
];

/// `ESRCH`, for which `std` has no kind.
const NO_SUCH_PROCESS: i32 = 3;
static PROCESS_LOOKUP_ERROR: ExceptionClass = subclass("ProcessLookupError");

/// The system's words for a failure, without its number.
pub fn reason(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.rfind(" (os error ").unwrap_or(text.len()));
    text
}

impl From<io::Error> for Error {
    #[cold]
    fn from(error: io::Error) -> Error {
        Error::os(&error, None)
    }
}

impl Error {
    /// `path` is the file that the failure concerns.
    #[cold]
    pub fn os(error: &io::Error, path: Option<&Value>) -> Error {
        let class = match error.kind() {
            ErrorKind::OutOfMemory => return Error::memory(""),
            ErrorKind::NotFound => &FILE_NOT_FOUND_ERROR,
            _ if error.raw_os_error() == Some(NO_SUCH_PROCESS) => &PROCESS_LOOKUP_ERROR,
            kind => SUBCLASSES.iter().find(|(known, _)| *known == kind).map_or(&OS_ERROR, |(_, class)| class),
        };
        let number = error.raw_os_error().map(|number| format!("[Errno {number}] ")).unwrap_or_default();
        let path = path.map(|path| format!(": {path:?}")).unwrap_or_default();
        Error::new(class, format!("{number}{}{path}", reason(error)))
    }
}

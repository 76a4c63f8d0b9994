//! What the command tells its user: failures and diagnostics on standard error, reports on standard output.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;

use catnipc_runtime::types::os_error::reason;
use catnipc_syntax::diagnostic::Diagnostic;
use catnipc_syntax::source::Sources;
use catnipc_targets::link::write_atomically;

use crate::input::STANDARD_STREAM;

/// Why a command stops short.
pub enum Failure {
    /// The program has errors, which have been shown.
    Refused,
    Failed(String),
    /// The command line is wrong.
    Usage(String),
}

pub type Result<T> = std::result::Result<T, Failure>;

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Failed(message)
    }
}

#[derive(Clone, Copy)]
pub struct Reporter {
    colour: bool,
}

impl Reporter {
    pub fn new(refuses_colour: bool) -> Reporter {
        let refused = refuses_colour || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Reporter { colour: !refused && io::stderr().is_terminal() }
    }

    pub fn diagnostic(self, diagnostic: &Diagnostic, sources: &Sources) {
        complain(&diagnostic.render(sources, self.colour));
    }

    /// Shows the failure, and returns the exit status.
    pub fn failure(self, failure: &Failure) -> u8 {
        if let Failure::Failed(message) | Failure::Usage(message) = failure {
            let style = if self.colour { *clap::builder::Styles::styled().get_error() } else { Default::default() };
            complain(&format!("{style}error:{style:#} {message}\n"));
        }
        if matches!(failure, Failure::Usage(_)) { 2 } else { 1 }
    }
}

pub fn complain(message: &str) {
    // With standard error closed there is nowhere left to say so.
    let _ = io::stderr().write_all(message.as_bytes());
}

/// Writes to standard output. A reader that stops early, as `head` does, is no failure.
pub fn print(contents: impl AsRef<[u8]>) -> Result<()> {
    let mut output = io::stdout();
    match output.write_all(contents.as_ref()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {}", reason(&error)).into())
        }
        _ => Ok(()),
    }
}

/// Writes to a file, or to standard output.
pub fn save(path: &Path, contents: &[u8], is_executable: bool) -> Result<()> {
    if path == Path::new(STANDARD_STREAM) {
        return print(contents);
    }
    write_atomically(path, contents, is_executable)
        .map_err(|error| format!("cannot write {}: {}", path.display(), reason(&error)).into())
}

/// Two aligned columns.
pub fn table(rows: &[(&str, impl Display)]) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter().map(|(name, value)| format!("{name:width$}  {value}\n")).collect()
}

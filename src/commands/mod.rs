//! One function for each command. Each gives the exit status.

mod build;
mod check;
mod ir;
mod run;

use clap::CommandFactory;

pub use self::build::build;
pub use self::check::check;
pub use self::ir::ir;
pub use self::run::run;
use crate::arguments::CommandLine;
use crate::report::{self, Result};

pub fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "catnipc", &mut script);
    report::print(script)?;
    Ok(0)
}

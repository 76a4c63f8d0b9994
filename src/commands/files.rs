//! The files that catnipc carries or generates for an installation: completions, manual pages and the runtime.

use std::fs;
use std::path::Path;

use catnipc_runtime::types::os_error::reason;
use catnipc_targets::target::Target;
use clap::CommandFactory;

use crate::arguments::{CommandLine, Runtime};
use crate::native;
use crate::report::{self, Result};

pub fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "catnipc", &mut script);
    report::print(script)?;
    Ok(0)
}

pub fn man(folder: Option<&Path>) -> Result<u8> {
    let command = CommandLine::command().disable_help_subcommand(true);
    if let Some(folder) = folder {
        let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
        written.map_err(|error| format!("cannot write to {}: {}", folder.display(), reason(&error)))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page).expect("memory takes every write");
        report::print(page)?;
    }
    Ok(0)
}

pub fn runtime(arguments: &Runtime) -> Result<u8> {
    let archive = native::runtime(arguments.target.map_or_else(Target::host, Ok)?)?;
    report::save(&arguments.output, archive, false)?;
    Ok(0)
}

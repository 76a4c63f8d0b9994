//! The `catnipc` command.

mod arguments;
mod cache;
mod commands;
mod compile;
mod input;
mod native;
mod report;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Command, CommandLine};
use crate::report::Reporter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let line = CommandLine::parse();
    let command = line.command.unwrap_or(Command::Run(line.run));
    let reporter = Reporter::new(command.refuses_colour());
    // The compiler recurses on the shape of the source.
    let outcome = catnipc_runtime::run::on_large_stack(|| match command {
        Command::Build(arguments) => commands::build(&arguments, reporter),
        Command::Run(arguments) => commands::run(&arguments, reporter),
        Command::Check(arguments) => commands::check(&arguments, reporter),
        Command::Ir(arguments) => commands::ir(&arguments, reporter),
        Command::Completions { shell } => commands::completions(shell),
    });
    outcome.unwrap_or_else(|failure| reporter.failure(&failure)).into()
}

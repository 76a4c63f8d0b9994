//! One function for each command. Each returns the exit status.

mod build;
mod cfg;
mod check;
mod explain;
mod files;
mod ir;
mod passes;
mod run;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Command, CommandLine};
use crate::report::Reporter;

pub fn main() -> ExitCode {
    let line = CommandLine::parse();
    let command = line.command.unwrap_or(Command::Run(line.run));
    let reporter = Reporter::new(command.refuses_colour());
    // The compiler recurses on the shape of the source.
    let outcome = catnipc_runtime::host::run::on_large_stack(|| match command {
        Command::Build(arguments) => build::build(&arguments, reporter),
        Command::Run(arguments) => run::run(&arguments, reporter),
        Command::Check(arguments) => check::check(&arguments, reporter),
        Command::Ir(arguments) => ir::ir(&arguments, reporter),
        Command::Cfg(arguments) => cfg::cfg(&arguments, reporter),
        Command::Passes(arguments) => passes::passes(&arguments, reporter),
        Command::Explain(arguments) => explain::explain(&arguments, reporter),
        Command::Completions { shell } => files::completions(shell),
        Command::Man { output } => files::man(output.as_deref()),
        Command::Runtime(arguments) => files::runtime(&arguments),
    });
    outcome.unwrap_or_else(|failure| reporter.failure(&failure)).into()
}

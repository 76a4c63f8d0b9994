//! One function for each command. Each gives the exit status.

mod build;
mod cfg;
mod check;
mod explain;
mod ir;
mod passes;
mod run;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::arguments::{Command, CommandLine};
use crate::report::{self, Reporter, Result};

pub fn main() -> ExitCode {
    let line = CommandLine::parse();
    let command = line.command.unwrap_or(Command::Run(line.run));
    let reporter = Reporter::new(command.refuses_colour());
    // The compiler recurses on the shape of the source.
    let outcome = catnipc_runtime::run::on_large_stack(|| match command {
        Command::Build(arguments) => build::build(&arguments, reporter),
        Command::Run(arguments) => run::run(&arguments, reporter),
        Command::Check(arguments) => check::check(&arguments, reporter),
        Command::Ir(arguments) => ir::ir(&arguments, reporter),
        Command::Cfg(arguments) => cfg::cfg(&arguments, reporter),
        Command::Passes(arguments) => passes::passes(&arguments, reporter),
        Command::Explain(arguments) => explain::explain(&arguments, reporter),
        Command::Completions { shell } => completions(shell),
    });
    outcome.unwrap_or_else(|failure| reporter.failure(&failure)).into()
}

fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "catnipc", &mut script);
    report::print(script)?;
    Ok(0)
}

//! The command line. The comments on these types are its help.

use std::ffi::OsString;
use std::path::PathBuf;

use catnipc_frontend::Prelude;
use catnipc_frontend::settings::Overrides;
use catnipc_targets::target::Target;
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

const ENVIRONMENT: &str = "\
Environment:
  CATNIP_OPTIMIZE  Settings, as for -O, which outranks it
  CATNIP_PATH      Folders to search for modules, separated by `:`
  CATNIP_PYTHON    The Python that other modules come from [default: python3]
  CATNIP_QUIET     As -q, for `run`
  NO_COLOR         As --no-color";

#[derive(Parser)]
#[command(version, about, after_help = ENVIRONMENT, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
#[command(override_usage = "catnipc <COMMAND>\n       catnipc [OPTIONS] FILE [ARGS]...  (the same as `run`)")]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a program to an executable
    Build(Build),
    /// Compile a program and run it
    #[command(override_usage = "catnipc run [OPTIONS] (FILE | - | -c CODE) [--] [ARGS]...")]
    Run(Run),
    /// Report the errors and warnings of programs, without running them
    Check(Check),
    /// Print a program as one phase of the compiler leaves it
    Ir(Ir),
    /// Draw the control-flow graphs of a program
    Cfg(Cfg),
    /// List the optimiser's passes, or count their rewrites on a program
    Passes(Passes),
    /// Show what hot native code pays for, and why
    Explain(Explain),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write the page of every command
    Man {
        /// The folder for the pages, such as ~/.local/share/man/man1
        #[arg(short, long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
        output: Option<PathBuf>,
    },
    /// Write the runtime library, to link an object file by hand
    Runtime(Runtime),
}

impl Command {
    pub fn refuses_colour(&self) -> bool {
        match self {
            Command::Build(Build { common, .. })
            | Command::Run(Run { common, .. })
            | Command::Check(Check { common, .. })
            | Command::Cfg(Cfg { common, .. })
            | Command::Passes(Passes { common, .. })
            | Command::Explain(Explain { common, .. })
            | Command::Ir(Ir { common, .. }) => common.no_color,
            Command::Completions { .. } | Command::Man { .. } | Command::Runtime(_) => false,
        }
    }
}

// What every command that compiles takes.
#[derive(Args, Default)]
pub struct Common {
    /// A level from 0 to 3, or settings such as `level:3,tco:off`; may be repeated
    #[arg(short = 'O', long, value_name = "SETTINGS")]
    pub optimize: Vec<Overrides>,
    /// Import a module first; `:ALIAS` renames it, and `:!` binds all its names
    #[arg(short, long = "module", value_name = "MODULE[:ALIAS|:!]")]
    pub modules: Vec<Prelude>,
    /// Do not colour messages
    #[arg(long)]
    pub no_color: bool,
}

#[derive(Args)]
pub struct Build {
    /// The main file, or `-` for standard input
    pub file: PathBuf,
    /// The file to write, or `-` for standard output [default: FILE's stem]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// The system to compile for [default: this one]
    #[arg(long, value_name = "TRIPLE", value_parser = Target::named)]
    pub target: Option<&'static Target>,
    /// The processor to compile for, such as `native` or `x86-64-v3` [default: any]
    #[arg(long, value_name = "NAME")]
    pub cpu: Option<String>,
    /// Link the C library statically too
    #[arg(long = "static")]
    pub is_static: bool,
    /// Add line numbers and keep symbols, for debuggers and profilers
    #[arg(short = 'g')]
    pub debug: bool,
    /// The C compiler that links [default: cc, or the target's gcc]
    #[arg(long, value_name = "CC", value_hint = ValueHint::CommandName)]
    pub linker: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, value_name = "KIND", default_value_t = Emit::Exe)]
    pub emit: Emit,
    /// Make a program that does not print its final value
    #[arg(short, long)]
    pub quiet: bool,
    /// Show the time that each phase takes
    #[arg(long)]
    pub timings: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Runtime {
    /// The file to write, or `-` for standard output
    #[arg(short, long, value_name = "OUT", default_value = "libcatnip.a")]
    pub output: PathBuf,
    /// The system that it is for [default: this one]
    #[arg(long, value_name = "TRIPLE", value_parser = Target::named)]
    pub target: Option<&'static Target>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// An executable
    Exe,
    /// An object file, which needs no linker
    Object,
    /// Cranelift's intermediate form, as text
    Clif,
    /// Machine instructions, as text
    Asm,
    /// A module that Python 3.10 or later can import
    Python,
}

#[derive(Args)]
pub struct Run {
    /// The main file, or `-` for standard input; what follows it is given to the program
    #[arg(value_name = "FILE [ARGS]", trailing_var_arg = true, value_hint = ValueHint::FilePath)]
    pub words: Vec<OsString>,
    /// Run this source text instead of a file
    #[arg(short = 'c', long = "command", value_name = "CODE", allow_hyphen_values = true)]
    pub code: Option<String>,
    /// Run on the bytecode VM, which needs no linker
    #[arg(long)]
    pub interpret: bool,
    /// Neither use nor fill the cache of compiled programs
    #[arg(long)]
    pub no_cache: bool,
    /// Do not print the final value
    #[arg(short, long)]
    pub quiet: bool,
    /// Show the time that each phase of compiling takes
    #[arg(long)]
    pub timings: bool,
    /// As -O, which outranks it
    #[arg(short = 'o', value_name = "SETTINGS")]
    pub settings: Vec<Overrides>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Check {
    /// The main file of each program
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    pub deny_warnings: bool,
    /// Text goes to standard error, and JSON to standard output
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Args)]
pub struct Ir {
    /// The main file, or `-` for standard input
    pub file: PathBuf,
    /// The phase to stop after
    #[arg(long, value_enum, default_value_t = Phase::Ssa)]
    pub phase: Phase,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Phase {
    /// The syntax tree
    Ast,
    /// The tree with its names resolved
    Ir,
    /// As `ssa`, with an operation such as `AddInt` wherever the types are proved
    Optimized,
    /// Blocks and values, after the passes that both back ends share
    Ssa,
    /// What each function reads, writes and does to its parameters
    Effects,
    /// What machine code is made from
    Specialized,
    /// What the VM runs
    Bytecode,
}

#[derive(Args)]
pub struct Cfg {
    /// The main file, or `-` for standard input
    pub file: PathBuf,
    /// Draw only this function: `name`, `Type.method`, `<module>`, or a number such as `f3`
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    /// [default: svg if OUT ends in .svg, otherwise dot]
    #[arg(long, value_enum)]
    pub format: Option<Picture>,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Picture {
    /// Graphviz's language
    Dot,
    /// An image, which needs no Graphviz
    Svg,
}

#[derive(Args)]
pub struct Passes {
    /// The main file, or `-` for standard input; without one, each pass is described
    pub file: Option<PathBuf>,
    /// A table, or an object with a key for each pass
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Explain {
    /// The main file, or `-` for standard input
    pub file: PathBuf,
    /// A report, or a list with a record for each operation
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    #[command(flatten)]
    pub common: Common,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        CommandLine::command().debug_assert();
    }
}

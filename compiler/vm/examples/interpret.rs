//! Runs a program on the VM, with the compiler as a library: `interpret [--bytecode] FILE [ARGS]`.
//!
//! It builds much faster than `catnipc`, because it needs no code generator.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use catnipc_compiler::pipeline;
use catnipc_frontend::{FileSystem, Request};
use catnipc_runtime::host::run;

struct Disk;

impl FileSystem for Disk {
    fn locate(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok().filter(|path| path.is_file())
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        fs::read_to_string(path)
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    run::on_large_stack(interpret)
}

fn interpret() -> Result<ExitCode, Box<dyn Error>> {
    let mut words = env::args().skip(1).peekable();
    let shows_bytecode = words.next_if_eq("--bytecode").is_some();
    let arguments: Vec<String> = words.collect();
    let name = arguments.first().ok_or("usage: interpret [--bytecode] FILE [ARGS]")?;
    let search_path = env::var_os("CATNIP_PATH").map_or_else(Vec::new, |list| env::split_paths(&list).collect());
    let analysis = catnipc_frontend::analyze(Request {
        name,
        text: &fs::read_to_string(name)?,
        path: Some(Path::new(name)),
        current_dir: &env::current_dir()?,
        search_path: &search_path,
        preludes: &[],
        overrides: env::var("CATNIP_OPTIMIZE").unwrap_or_default().parse()?,
        files: &Disk,
        catalogue: catnipc_stdlib::catalogue(),
    });
    let Some(hir) = analysis.program else {
        analysis.diagnostics.iter().for_each(|diagnostic| eprintln!("{}", diagnostic.render(&analysis.sources, false)));
        return Ok(ExitCode::FAILURE);
    };
    let program = pipeline::Compilation::lower(
        hir,
        &analysis.sources,
        &pipeline::Options { verify: cfg!(debug_assertions), quiet: false },
    )
    .program;
    if shows_bytecode {
        print!("{}", catnipc_vm::disassemble(&program));
        return Ok(ExitCode::SUCCESS);
    }
    Ok(catnipc_vm::run(&program, &catnipc_stdlib::LIBRARY, arguments.into_iter().map(Into::into).collect()).into())
}

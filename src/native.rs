//! From a resolved program to machine code, and to an executable with the runtime that catnipc carries.

use std::path::Path;

use catnipc_targets::codegen::{self, CodegenOptions};
use catnipc_targets::link::{self, LinkOptions};
use catnipc_targets::target::Target;

use crate::arguments::Emit;
use crate::compile::Resolved;
use crate::report::Result;

/// The archives that `build.rs` made, by the name of their target.
static RUNTIMES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/runtimes.rs"));

pub fn code(program: Resolved, target: &Target, cpu: Option<String>, emit: Emit, debug: bool) -> Result<Vec<u8>> {
    let emit = match emit {
        Emit::Clif => codegen::Emit::Clif,
        Emit::Asm => codegen::Emit::Asm,
        Emit::Exe | Emit::Object | Emit::Python => codegen::Emit::Object,
    };
    let (phases, debug) = (program.phases.clone(), debug.then(|| program.current_dir.clone()));
    let options =
        CodegenOptions { verify: program.options.verify, cpu, emit, debug, progress: phases.routines.clone() };
    let program = program.specialize().program;
    Ok(phases.time("generate code", || codegen::emit(&program, target, &options))?)
}

pub fn executable(program: Resolved, target: &Target, cpu: Option<String>, options: LinkOptions) -> Result<Vec<u8>> {
    let (runtime, phases) = (runtime(target)?, program.phases.clone());
    let object = code(program, target, cpu, Emit::Object, options.debug)?;
    let options = LinkOptions { sysroot: Some(Path::new(env!("CATNIPC_SYSROOT"))), ..options };
    Ok(phases.time("link", || link::link(&object, runtime, target, &options))?)
}

pub fn runtime(target: &Target) -> Result<&'static [u8]> {
    let missing = || {
        let package = target.cross_package;
        format!(
            "this catnipc was built without the runtime for {target}, so it cannot link for it\n\
             Install a C compiler for it (Debian, Ubuntu: `apt install {package}`), run \
             `rustup target add {target}` (or `just setup-aarch64` in a checkout), then build catnipc again.\n\
             `--emit object` needs neither."
        )
    };
    Ok(RUNTIMES.iter().find(|(name, _)| *name == target.name).map(|&(_, archive)| archive).ok_or_else(missing)?)
}

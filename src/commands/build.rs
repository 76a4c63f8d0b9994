//! `catnipc build`.

use std::path::{Path, PathBuf};

use catnipc_frontend::settings::Overrides;
use catnipc_targets::link::LinkOptions;
use catnipc_targets::target::Target;

use crate::arguments::{Build, Emit};
use crate::compile::Job;
use crate::input::STANDARD_STREAM;
use crate::report::{self, Failure, Reporter, Result};
use crate::{native, python};

pub fn build(arguments: &Build, reporter: Reporter) -> Result<u8> {
    let output = output_path(arguments)?;
    let mut job = Job::of_file(&arguments.file, &arguments.common)?;
    job.quiet = arguments.quiet;
    let mut program = job.resolve_to_run(reporter)?;
    job.protect_sources(&output)?;
    let is_shared = arguments.emit == Emit::Python;
    program.program.python_module = is_shared.then(|| python::module_name(&output, arguments)).transpose()?;
    program.program.is_built = true;
    program.program.yield_modules_to_python();
    python::announce_imports(&program, arguments.is_static)?;

    let (target, cpu) = (arguments.target.map_or_else(Target::host, Ok)?, arguments.cpu.clone());
    let contents = job.phases.with_progress(|| match arguments.emit {
        Emit::Exe | Emit::Python => {
            let Build { is_static, debug, ref linker, .. } = *arguments;
            let options =
                LinkOptions { is_static, is_shared, debug, linker: linker.as_deref(), ..LinkOptions::default() };
            native::executable(program, target, cpu, options)
        }
        emit => native::code(program, target, cpu, emit, arguments.debug),
    })?;
    job.phases.time("write", || report::save(&output, &contents, arguments.emit == Emit::Exe))?;
    if arguments.timings {
        job.phases.show_timings();
    }
    Ok(0)
}

fn output_path(arguments: &Build) -> Result<PathBuf> {
    if let Some(output) = &arguments.output {
        // On `run`, and for the reference interpreter, `-o` gives settings.
        return match output.to_str().filter(|text| text.contains(':') && text.parse::<Overrides>().is_ok()) {
            Some(settings) => {
                Err(Failure::Usage(format!("`-o` names the output of `build`; for settings, write `-O {settings}`")))
            }
            None => Ok(output.clone()),
        };
    }
    if arguments.file == Path::new(STANDARD_STREAM) {
        return Err(Failure::Usage("name the output with -o, since the source has no name".into()));
    }
    let mut name = arguments.file.file_stem().unwrap_or_default().to_owned();
    name.push(match arguments.emit {
        Emit::Exe => "",
        Emit::Object => ".o",
        Emit::Clif => ".clif",
        Emit::Asm => ".s",
        Emit::Python => ".abi3.so",
    });
    Ok(name.into())
}

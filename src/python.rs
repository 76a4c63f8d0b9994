//! What `catnipc build` does about Python.

use std::path::Path;

use crate::arguments::Build;
use crate::compile::Resolved;
use crate::report::{self, Failure, Result};

/// The name under which Python imports `output`, which is part of the module's one symbol.
pub fn module_name(output: &Path, arguments: &Build) -> Result<String> {
    if arguments.is_static {
        return Err(Failure::Usage("a module for Python is a shared library, so it cannot be --static".into()));
    }
    let file_name = output.file_name().unwrap_or_default().to_string_lossy();
    let (name, ending) = file_name.split_once('.').unwrap_or((&file_name, ""));
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let is_extension = matches!(ending, "so" | "abi3.so") || ending.starts_with("cpython-") && ending.ends_with(".so");
    if !is_identifier || !is_extension {
        return Err(Failure::Usage(format!(
            "Python could not import `{file_name}`; write `-o NAME.abi3.so`, where NAME is an ASCII identifier"
        )));
    }
    Ok(name.to_owned())
}

/// Notes what the program will take from Python, which a static executable cannot load.
pub fn announce_imports(program: &Resolved, is_static: bool) -> Result<()> {
    let imports = &program.program.python_imports;
    if imports.is_empty() {
        return Ok(());
    }
    let listed = imports.iter().map(|spec| format!("`{spec}`")).collect::<Vec<_>>().join(", ");
    if is_static {
        return Err(format!(
            "a static executable cannot load Python, which this program needs for {listed}\n\
             Build it without --static. If a Catnip file was meant, check its name and CATNIP_PATH."
        )
        .into());
    }
    report::complain(&format!("note: these imports need Python when the program runs: {listed}\n"));
    Ok(())
}

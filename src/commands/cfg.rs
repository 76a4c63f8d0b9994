//! `catnipc cfg`.

use std::path::Path;

use catnipc_abi::suggest::did_you_mean;
use catnipc_compiler::ssa::{FunctionId, Program};

use crate::arguments::{Cfg, Picture};
use crate::compile::Job;
use crate::graph::{Graph, dot, svg};
use crate::input::STANDARD_STREAM;
use crate::report::{self, Failure, Reporter, Result};

pub fn cfg(arguments: &Cfg, reporter: Reporter) -> Result<u8> {
    let output = arguments.output.as_deref().unwrap_or(Path::new(STANDARD_STREAM));
    let job = Job::of_file(&arguments.file, &arguments.common)?;
    let program = job.resolve(reporter)?.lower().program;
    job.protect_sources(output)?;
    let functions = match &arguments.function {
        Some(name) => named(&program, name)?,
        None => program.functions.keys().collect(),
    };
    let graphs: Vec<_> = functions.into_iter().map(|id| Graph::of(&program, id)).collect();
    let implied =
        if output.extension().is_some_and(|extension| extension == "svg") { Picture::Svg } else { Picture::Dot };
    let picture = match arguments.format.unwrap_or(implied) {
        Picture::Dot => dot::render(&graphs),
        Picture::Svg => {
            if let Some(Graph { title, .. }) = graphs.iter().find(|graph| svg::is_too_large(graph)) {
                let advice = "choose another with --function, or use --format dot";
                return Err(format!("`{title}` is too large to draw as SVG; {advice}").into());
            }
            svg::render(&graphs)
        }
    };
    report::save(output, picture.as_bytes(), false)?;
    Ok(0)
}

/// Several functions may have one name. The number that `ir` shows, such as `f3`, tells them apart.
fn named(program: &Program, name: &str) -> Result<Vec<FunctionId>> {
    let ids = || program.functions.keys();
    let mut found: Vec<_> = ids().filter(|&id| program.function_name(id) == name).collect();
    if found.is_empty() {
        found.extend(ids().find(|id| id.to_string() == name));
    }
    if found.is_empty() {
        let hint = did_you_mean(name, ids().map(|id| program.function_name(id)));
        let hint = hint.as_deref().unwrap_or("a method is `Type.method`, and the top level is `<module>`");
        return Err(Failure::Usage(format!("there is no function `{name}`; {hint}")));
    }
    Ok(found)
}

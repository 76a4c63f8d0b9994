//! `catnipc passes`.

use catnipc_compiler::pipeline;
use serde_json::{Map, Value};

use crate::arguments::{Format, Passes};
use crate::compile::{Job, rewrite_counts};
use crate::report::{self, Reporter, Result};

pub fn passes(arguments: &Passes, reporter: Reporter) -> Result<u8> {
    report::print(match &arguments.file {
        Some(file) => {
            let compilation = Job::of_file(file, &arguments.common)?.resolve(reporter)?.specialize();
            render(rewrite_counts(&compilation), arguments.format)
        }
        None => render(pipeline::all_passes().collect(), arguments.format),
    })?;
    Ok(0)
}

fn render(rows: Vec<(&str, impl std::fmt::Display + Into<Value>)>, format: Format) -> String {
    match format {
        Format::Text => report::table(&rows),
        Format::Json => {
            let object: Map<_, _> = rows.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
            format!("{:#}\n", Value::from(object))
        }
    }
}

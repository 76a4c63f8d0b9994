//! `catnipc check`.

use std::collections::HashSet;

use catnipc_syntax::diagnostic::{Diagnostic, Severity};
use catnipc_syntax::source::Sources;
use serde_json::{Value, json};

use crate::arguments::{Check, Format};
use crate::compile::Job;
use crate::report::{self, Reporter, Result};

pub fn check(arguments: &Check, reporter: Reporter) -> Result<u8> {
    let mut status = 0;
    let mut records = Vec::new();
    // Several of the programs may import one module.
    let mut seen = HashSet::new();
    for file in &arguments.files {
        let analysis = match Job::of_file(file, &arguments.common) {
            Ok(job) => job.check(),
            Err(failure) => {
                status = status.max(reporter.failure(&failure));
                continue;
            }
        };
        for diagnostic in &analysis.diagnostics {
            let is_denied = arguments.deny_warnings && diagnostic.severity == Severity::Warning;
            status = status.max(u8::from(diagnostic.is_error() || is_denied));
            let record = record(diagnostic, &analysis.sources);
            if seen.insert(record.clone()) {
                match arguments.format {
                    Format::Text => reporter.diagnostic(diagnostic, &analysis.sources),
                    Format::Json => records.push(record),
                }
            }
        }
    }
    if arguments.format == Format::Json {
        report::print(format!("{:#}\n", Value::from(records)))?;
    }
    Ok(status)
}

fn record(diagnostic: &Diagnostic, sources: &Sources) -> Value {
    let position = sources.position(diagnostic.span);
    json!({
        "file": sources[diagnostic.span.file].path,
        "line": position.line,
        "column": position.column,
        "severity": match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Hint => "hint",
        },
        "code": diagnostic.code,
        "message": diagnostic.message,
    })
}

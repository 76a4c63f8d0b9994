//! `catnipc explain`: what hot native code still pays for, where, and why.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use catnipc_abi::ids::{FunctionId, LocationId, ModuleId};
use catnipc_abi::metadata::Metadata;
use catnipc_compiler::opt::specialize::Dispatch;
use serde_json::{Value, json};

use crate::arguments::{Explain, Format};
use crate::compile::Job;
use crate::report::{self, Reporter, Result};

pub fn explain(arguments: &Explain, reporter: Reporter) -> Result<u8> {
    let compilation = Job::of_file(&arguments.file, &arguments.common)?.resolve(reporter)?.specialize();
    let costs = compilation.costs();
    let findings = findings(&compilation.program.tables.metadata, &costs);
    report::print(match arguments.format {
        Format::Text => text(&findings),
        Format::Json => format!("{:#}\n", findings.iter().map(Finding::json).collect::<Value>()),
    })?;
    Ok(0)
}

struct Finding<'a> {
    file: &'a str,
    line: u32,
    function: &'a str,
    dispatch: &'a Dispatch,
}

impl Finding<'_> {
    fn json(&self) -> Value {
        json!({
            "file": self.file,
            "line": self.line,
            "function": self.function,
            "operation": self.dispatch.operation,
            "in_loop": self.dispatch.is_in_loop,
            "reason": self.dispatch.reason,
        })
    }
}

/// Returns the findings in the order of the source. Of the copies that inlining makes of a line, only the hottest is
/// reported.
fn findings<'a>(metadata: &'a Metadata, dispatches: &'a [Dispatch]) -> Vec<Finding<'a>> {
    let mut copies = BTreeMap::<_, BTreeMap<LocationId, Vec<&Dispatch>>>::new();
    for dispatch in dispatches {
        let location = metadata.locations[dispatch.location];
        let place = (location.module, location.line, location.function, &dispatch.operation);
        let copy = copies.entry(place).or_default().entry(dispatch.location).or_default();
        // Two calls on one line give their copies the same source location.
        if location.caller.is_none() || !copy.contains(&dispatch) {
            copy.push(dispatch);
        }
    }
    let heat = |copy: &Vec<&Dispatch>| (copy.iter().map(|it| (it.is_in_loop, !it.is_rare)).max(), copy.len());
    let of_place = |((module, line, function, _), copies): ((ModuleId, u32, FunctionId, _), BTreeMap<_, _>)| {
        let (file, function) = (&metadata.modules[module].shown_path, &metadata.functions[function].name);
        let hottest = copies.into_values().max_by_key(heat);
        hottest.into_iter().flatten().map(move |dispatch| Finding { file, line, function, dispatch })
    };
    copies.into_iter().flat_map(of_place).collect()
}

/// The findings of each operation, starting with the operation that has the most inside loops.
fn by_operation<'a>(findings: impl Iterator<Item = &'a Finding<'a>>) -> Vec<(&'a str, Vec<&'a Finding<'a>>)> {
    let mut groups = BTreeMap::<&str, Vec<_>>::new();
    findings.for_each(|finding| groups.entry(&finding.dispatch.operation).or_default().push(finding));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, group)| Reverse((count_in_loops(group), group.len())));
    groups
}

fn count_in_loops(findings: &[&Finding]) -> usize {
    findings.iter().filter(|finding| finding.dispatch.is_in_loop).count()
}

fn text(findings: &[Finding]) -> String {
    let [hot, rare] = [false, true].map(|rare| by_operation(findings.iter().filter(|it| it.dispatch.is_rare == rare)));
    let mut text = match hot.iter().map(|(operation, _)| operation.chars().count()).max() {
        Some(longest) => {
            let width = longest.max("operation".len());
            let rows = hot.iter().map(|(operation, group)| {
                format!("{operation:width$}  {:7}  {:8}\n", group.len(), count_in_loops(group))
            });
            format!("{:width$}   places  in loops\n{}", "operation", rows.collect::<String>())
        }
        None => "Hot code has no dynamic dispatch, copy, allocation or boxing.\n".into(),
    };
    for (operation, mut group) in hot {
        group.sort_by_key(|finding| !finding.dispatch.is_in_loop);
        let _ = writeln!(text, "\n{operation}");
        for Finding { file, line, function, dispatch } in group {
            let place = if dispatch.is_in_loop { ", in a loop" } else { "" };
            let _ = writeln!(text, "  {file}:{line} in {function}{place}: {}", dispatch.reason);
        }
    }
    if !rare.is_empty() {
        let counts: Vec<_> = rare.iter().map(|(operation, group)| format!("`{operation}` ({})", group.len())).collect();
        let _ = writeln!(text, "\nLeft dynamic in code that runs only a few times: {}", counts.join(", "));
    }
    text
}

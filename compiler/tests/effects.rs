//! Goldens of effect summaries. `effects/summaries.cases` holds programs between lines of `----`, and
//! `effects/summaries.out` their summaries. `UPDATE_GOLDENFILES=1` rewrites them.

mod common;

use std::io::Write;

use catnipc_compiler::analysis::effects::Summaries;

/// Returns the summaries of all but the top level. Passes renumber nothing, but may remove reads.
fn summaries(text: &str, level: u8) -> String {
    let text = Summaries::of(&common::lower(text, level).program).to_string();
    let functions = text.split("function ").filter(|function| !function.is_empty() && !function.contains(":<module>"));
    functions.flat_map(|function| ["function ", function]).collect()
}

fn cases() -> impl Iterator<Item = &'static str> {
    include_str!("effects/summaries.cases").trim_end().split("\n----\n")
}

#[test]
fn summaries_are_as_recorded() {
    let mut mint = goldenfile::Mint::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/effects"));
    let mut golden = mint.new_goldenfile("summaries.out").unwrap();
    for case in cases() {
        writeln!(golden, "{case}\n---\n{}", summaries(case, 0)).unwrap();
    }
}

#[test]
fn resolving_calls_hides_no_write() {
    let writes =
        |text: String| Vec::from_iter(text.lines().filter(|line| !line.starts_with("  reads")).map(str::to_owned));
    for case in cases() {
        assert_eq!(writes(summaries(case, 2)), writes(summaries(case, 0)), "{case}");
    }
}

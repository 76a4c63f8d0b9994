//! The Catnip examples of the README and of `docs/`. `docs/testing.md` gives the convention.

use std::fs;

use walkdir::WalkDir;

use crate::{isolated, outcome};

/// Between fences, text and blocks alternate. A block is the rest of its opening line, then its contents.
fn check_page(page: &str, faults: &mut Vec<String>) -> usize {
    let text = fs::read_to_string(page).unwrap();
    let parts: Vec<_> = text.split("\n```").collect();
    let mut count = 0;
    for at in (1..parts.len()).step_by(2) {
        let Some((kind @ ("catnip" | "catnip python"), code)) = parts[at].split_once('\n') else { continue };
        let shown = match parts[at + 1..] {
            [gap, next, ..] if kind == "catnip" && gap.trim().is_empty() => next.strip_prefix("text\n"),
            _ => None,
        };
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("example.cat"), code).unwrap();
        let arguments = if shown.is_some() { &["run", "--interpret"][..] } else { &["check"] };
        // A test that runs as a background job inherits an ignored SIGINT.
        let mut command = isolated("env");
        command.args(["--default-signal=INT", env!("CARGO_BIN_EXE_catnipc")]);
        let (status, stdout, stderr) = outcome(command.args(arguments).arg("example.cat").current_dir(&folder));
        let printed = stdout + &stderr;
        if !shown.map_or(status == Some(0), |shown| printed.trim_end() == shown) {
            faults.push(format!("in {page}, this example:\n{code}\ngives:\n{printed}"));
        }
        count += usize::from(shown.is_some());
    }
    count
}

#[test]
fn examples_print_what_the_manual_shows() {
    let files = WalkDir::new("docs").into_iter().map(|entry| entry.unwrap().path().display().to_string());
    let pages = files.filter(|path| path.ends_with(".md")).chain(["README.md".to_owned()]);
    let mut faults = Vec::new();
    let run: usize = pages.map(|page| check_page(&page, &mut faults)).sum();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(run >= 10, "only {run} examples were found");
}

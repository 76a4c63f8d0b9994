//! The commands that show a program without running it: `check`'s warnings, `cfg` and `passes`.
//!
//! Each `warnings/NAME.cat` gives the report in `warnings/NAME.txt`. `UPDATE_GOLDENFILES=1` rewrites them.

use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

const WARNINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/warnings");
const BRANCHES: &str = "pick = (n) => { try { if n { 1 / n } else { 2 } } except { _ => { 3 } } }\nprint(pick)";

/// Runs in the folder of the goldens, with `source` as standard input.
fn catnipc(arguments: &[&str], source: &str) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_catnipc"));
    command.args(arguments).current_dir(WARNINGS).env_remove("CATNIP_OPTIMIZE");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[track_caller]
fn printed(arguments: &[&str], source: &str) -> String {
    let (status, stdout, stderr) = catnipc(arguments, source);
    assert_eq!((status, &*stderr), (Some(0), ""));
    stdout
}

fn json_of(arguments: &[&str], source: &str) -> Value {
    printed(&[arguments, &["--format", "json"]].concat(), source).parse().unwrap()
}

#[test]
fn warnings_match_their_goldens_at_every_level() {
    let mut mint = goldenfile::Mint::new(WARNINGS);
    for entry in fs::read_dir(WARNINGS).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some(stem) = name.strip_suffix(".cat") else { continue };
        let [low, high] = ["-O0", "-O3"].map(|level| catnipc(&["check", level, &name], ""));
        assert_eq!((&low, low.0), (&high, Some(0)), "{name}");
        let report = low.2.replace(&format!("{WARNINGS}/"), "");
        mint.new_goldenfile(format!("{stem}.txt")).unwrap().write_all(report.as_bytes()).unwrap();
    }
}

#[test]
fn sound_code_gets_no_warning() {
    assert_eq!(printed(&["check", "no_false_alarm.cat", "all_switched_off.cat"], ""), "");
}

#[test]
fn warnings_can_be_denied_but_hints_cannot() {
    let status = |source| catnipc(&["check", "--deny-warnings", "-"], source).0;
    assert_eq!(status("x = 1\nprint(2)"), Some(1));
    assert_eq!(status("pragma(\"warning\", False, name=\"unused\")\nx = 1\nprint(2)"), Some(0));
    assert_eq!(status("match argv { 1 => { 2 } }"), Some(0));
}

#[test]
fn a_warning_is_a_json_record() {
    let message = "`x` is assigned but never read";
    let record =
        json!({"file": "<stdin>", "line": 2, "column": 3, "severity": "warning", "code": "unused", "message": message});
    assert_eq!(json_of(&["check", "-"], "print(1)\n  x = 1\nprint(2)"), json!([record]));
}

#[test]
fn debug_adds_warnings_and_counts_to_standard_error_only() {
    let source = "x = 2 + 3\nprint(1)";
    assert_eq!(printed(&["run", "--interpret", "-"], source), "1\n");
    let (status, stdout, stderr) = catnipc(&["run", "--interpret", "-"], &format!("pragma(\"debug\", True)\n{source}"));
    assert_eq!((status, &*stdout), (Some(0), "1\n"));
    let has_count = stderr.lines().any(|line| line.split_whitespace().eq(["constant-folding", "1"]));
    assert!(has_count && stderr.contains("warning: unused"), "{stderr}");
}

#[test]
fn passes_are_described_and_counted() {
    let source = "x = 2 + 3 * 4\nadd = (n: int) => { n + x }\nfor i in range(9) { print(add(i)) }";
    let [described, counted, none] =
        [json_of(&["passes"], ""), json_of(&["passes", "-"], source), json_of(&["passes", "-O0", "-"], source)];
    for name in ["constant-folding", "strength-reduction", "block-flattening", "dead-code", "blunt-code", "sccp", "gvn"]
    {
        assert!(described[name].is_string() && counted[name].is_u64(), "{name}");
    }
    assert_eq!(counted["constant-folding"], 2);
    assert!(none.as_object().unwrap().values().all(|count| count == 0), "{none}");
    assert_eq!(printed(&["passes"], "").lines().count(), described.as_object().unwrap().len());
}

#[test]
fn edges_are_marked_in_both_formats() {
    let [dot, svg] = ["dot", "svg"].map(|format| printed(&["cfg", "-", "--format", format], BRANCHES));
    for mark in ["true", "false", "exception"] {
        assert!(dot.contains(&format!("[label=\"{mark}\"")) && svg.contains(&format!(">{mark}</text>")), "{mark}");
    }
}

#[test]
fn a_function_with_many_paths_is_drawn_and_a_huge_one_is_refused() {
    let source = |count| format!("while argv {{\n{}}}", "if len(argv) { print(1) } else { print(2) }\n".repeat(count));
    assert_eq!(printed(&["cfg", "-", "--format", "svg"], &source(60)).matches(">true<").count(), 61);
    let (status, _, stderr) = catnipc(&["cfg", "-", "--format", "svg"], &source(400));
    assert!(status == Some(1) && stderr.contains("--format dot"), "{stderr}");
}

#[test]
fn one_function_can_be_chosen() {
    let clusters =
        |arguments: &[&str]| printed(&[&["cfg", "-"], arguments].concat(), BRANCHES).matches("subgraph").count();
    assert_eq!([clusters(&[]), clusters(&["--function", "pick"]), clusters(&["--function", "f0"])], [2, 1, 1]);
    let (status, _, stderr) = catnipc(&["cfg", "-", "--function", "pikc"], BRANCHES);
    assert!(status == Some(2) && stderr.contains("did you mean `pick`?"), "{stderr}");
}

#[test]
fn strings_stay_text_in_a_picture() {
    let source = r#"print("\"]; a -> b \\N &lt; </text><script>\x01")"#;
    let [dot, svg] = ["dot", "svg"].map(|format| printed(&["cfg", "-", "--format", format], source));
    assert!(dot.contains(r#"'\"]; a -> b \\\\N &amp;lt; </text><script>\\x01'"#), "{dot}");
    assert!(svg.contains(r#"'"]; a -&gt; b \\N &amp;lt; &lt;/text&gt;&lt;script&gt;\x01'"#), "{svg}");
}

#[test]
fn a_picture_is_saved_in_the_format_of_its_name_and_never_over_the_source() {
    let folder = tempfile::tempdir().unwrap();
    let [source, picture] = ["a.cat", "a.svg"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&source, BRANCHES).unwrap();
    assert_eq!(printed(&["cfg", &source, "-o", &picture], ""), "");
    assert!(fs::read_to_string(picture).unwrap().starts_with("<svg "));
    assert_eq!(catnipc(&["cfg", &source, "-o", &source], "").0, Some(2));
    assert_eq!(fs::read_to_string(source).unwrap(), BRANCHES);
}

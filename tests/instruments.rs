//! The commands that show a program without running it: `check`'s warnings, `cfg`, `passes`, `explain` and `ir`.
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
fn native_passes_are_counted() {
    let counted = json_of(&["passes", "-"], "add = (a, b) => { a + b }\nfor i in range(9) { print(add(i, 1)) }");
    for name in ["static-calls", "prune", "inline", "specialize", "ranges"] {
        assert!(counted[name].as_u64() > Some(0), "{name} in {counted}");
    }
}

#[test]
fn annotated_arithmetic_and_tail_calls_show_at_every_level() {
    let source = "whole = (a: int, b: int) => { (a + b) * (a - b) }
        real = (x: float, y: float) => { (x + y) * (x - y) / y }
        apply = (f) => { f(1) }";
    for level in ["-O0", "-O2", "-O3"] {
        let text = printed(&["ir", "-", "--phase", "optimized", level], source);
        for mark in ["AddInt", "SubInt", "MulInt", "AddFloat", "SubFloat", "MulFloat", "DivFloat", "tail call"] {
            assert!(text.contains(mark), "no {mark} at {level} in\n{text}");
        }
    }
    let text = printed(&["ir", "-", "--phase", "optimized"], "f = (a, b) => { a + b }");
    assert!(text.contains("Binary[+]") && !text.contains("AddInt"), "{text}");
}

#[test]
fn the_inline_pragma_decides_which_calls_stay() {
    let is_called = |mode: &str, call: &str| {
        let source = format!("pragma(\"inline\", \"{mode}\")\ntwice = (a) => {{ a + a }}\n{call}");
        printed(&["ir", "-", "--phase", "specialized"], &source).contains(":twice]")
    };
    let [hot, once] = ["for i in range(9) { print(twice(i)) }", "print(twice(argv))"];
    assert_eq!([is_called("auto", hot), is_called("never", hot)], [false, true]);
    assert_eq!([is_called("auto", once), is_called("always", once)], [true, false]);
}

const MIXED: &str = "double = (x) => { x + x }
for item in [1, \"a\"] {
    print(double(item), double(item))
    print(double(item))
}
print(len(argv) * argv[0])";

#[test]
fn an_inlined_operation_is_explained_once_at_its_own_line() {
    let records = json_of(&["explain", "-"], MIXED);
    let sums: Vec<_> = records.as_array().unwrap().iter().filter(|record| record["operation"] == "+").collect();
    let reason = &sums[0]["reason"];
    assert!(reason.as_str().unwrap().contains("more than one type"), "{reason}");
    let record = json!({"file": "<stdin>", "line": 1, "function": "double", "operation": "+", "in_loop": true, "reason": reason});
    assert_eq!(sums, [&record]);
}

#[test]
fn the_explanation_goes_from_the_costly_to_the_rare() {
    let source = format!("{MIXED}\nfor item in [1, \"a\"] {{ print(item * 2, item * 3) }}");
    let text = printed(&["explain", "-"], &source);
    let rows: Vec<Vec<&str>> = text.lines().take(3).map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(rows[1..], [["*", "2", "2"], ["+", "1", "1"]], "{text}");
    assert!(text.contains("\n+\n  <stdin>:1 in double, in a loop: "), "{text}");
    let last = text.lines().last().unwrap();
    assert!(last.contains("only a few times") && last.contains("`*` (1)") && !text.contains(":6 "), "{text}");
}

#[test]
fn copies_allocations_and_boxes_are_explained_and_dead_code_is_not() {
    let source = "struct Cell { n }
kept = []
for i in range(9) {
    cells = [Cell(i)]
    kept.append(cells.[(cell) => { cell.n = 0; cell }])
    kept.append((i * 0x9E3779B97F4A7C15) & 0xFFFFFFFFFFFFFFFF)
    match i { 0 => { } _ => { } }
}
unused = (x) => { for item in x { print(item + item) } }";
    let records = json_of(&["explain", "-"], source);
    let found =
        Vec::from_iter(records.as_array().unwrap().iter().map(|it| (it["line"].clone(), it["operation"].clone())));
    for (line, operation) in [(4, "allocation"), (5, "copy"), (6, "boxing")] {
        assert!(found.contains(&(json!(line), json!(operation))), "{found:?}");
    }
    assert!(found.iter().all(|(line, _)| line.as_u64() < Some(7)), "{found:?}");
}

#[test]
fn speculated_code_has_nothing_to_explain_but_at_level_0() {
    let source = "square = (n) => { n * n }\nfor i in range(9) { print(square(i)) }";
    assert_eq!(json_of(&["explain", "-"], source), json!([]));
    assert_eq!(printed(&["explain", "-"], source), "Hot code has no dynamic dispatch, copy, allocation or boxing.\n");
    assert!(printed(&["explain", "-O0", "-"], source).contains("<stdin>:1 in square"));
    assert_eq!(catnipc(&["explain", "-"], "1 +").0, Some(1));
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

#[test]
fn a_missing_member_is_found_in_every_library_module() {
    let modules = &catnipc_stdlib::catalogue().modules;
    let source: String = modules.iter().map(|module| format!("import({:?}, \"nope\")\n", module.name)).collect();
    let (status, _, stderr) = catnipc(&["check", "-"], &source);
    assert_eq!((status, stderr.matches("warning: missing-member").count()), (Some(0), modules.len()), "{stderr}");
}

#[test]
fn the_report_of_an_uncaught_error_suggests_the_nearest_name() {
    let types = "struct Lamp { watts; glow(self) => { 1 } @static dark() => { 1 } }\nenum Tide { ebb }\n";
    for (mistake, ending) in [
        ("Lamp(1).wats", "did you mean `watts`?"),
        ("Lamp(1).glwo()", "did you mean `glow`?"),
        ("lamp = Lamp(1); lamp.wats = 2", "did you mean `watts`?"),
        ("Lamp(wats=1)", "did you mean `watts`?"),
        ("Lamp.drak()", "did you mean `dark`?"),
        ("Tide.eb", "did you mean `ebb`?"),
        ("'a'.uper()", "did you mean `upper`?"),
        ("str.uper", "did you mean `upper`?"),
        ("[1].length", "write `len(value)`"),
        ("sorted([1], revers=True)", "did you mean `reverse`?"),
        ("import('math').sqr(2)", "did you mean `sqrt`?"),
        ("import('math', 'sqr')", "did you mean `sqrt`?"),
        ("import('maths')", "did you mean `math`?"),
        ("import('libary')", "did you mean `library`?"),
        ("prnit(1)", "did you mean `print`?"),
        ("Lamp(1).quux", "'Lamp' has no attribute 'quux'"),
    ] {
        let (status, _, report) = catnipc(&["run", "--interpret", "-"], &format!("{types}{mistake}"));
        assert!(status == Some(1) && report.trim_end().ends_with(ending), "{mistake}: {report}");
    }
}

#[test]
fn calls_across_modules_are_direct() {
    let ssa = printed(&["ir", "../direct_calls/main.cat"], "");
    let calls: Vec<_> = ssa.lines().filter(|line| line.to_lowercase().contains("call")).collect();
    assert!(calls.len() == 5 && calls.iter().all(|call| call.contains("CallKnown")), "{ssa}");
}

#[test]
fn only_the_exports_that_are_used_are_compiled() {
    let folder = tempfile::tempdir().unwrap();
    let library: String = (0..300).map(|n| format!("f{n} = (x) => {{ x + {n} }}\n")).collect();
    fs::write(folder.path().join("many.cat"), library).unwrap();
    let compiled = |main: &str| {
        let path = folder.path().join("main.cat");
        fs::write(&path, main).unwrap();
        let text = printed(&["ir", "--phase", "specialized", &path.display().to_string()], "");
        text.lines().filter(|line| line.starts_with("function") && !line.ends_with("<module>")).count()
    };
    assert_eq!(compiled("import('many'); print(many.f7(1))"), 1);
    assert_eq!(compiled("import('many', 'f7', 'f8'); print(f7(1), [f8])"), 2);
    assert_eq!(compiled("import('many', wild=True); print(f7(1))"), 1);
    assert_eq!(compiled("import('many'); print(getattr(many, argv[1])(1))"), 300);
}

#[test]
fn a_member_that_python_may_patch_is_tested_and_still_inlined() {
    let hot = "import('math'); put = import('builtins').setattr\nfor i in range(9) { print(math.sqrt(i * 1.5)) }\n";
    let code = |source: &str| printed(&["ir", "--phase", "specialized", "-"], source);
    let (fixed, escaping) = (code(hot), code(&format!("{hot}put(math, 'tau', 6)")));
    assert!(!fixed.contains("GetAttr[sqrt]") && escaping.contains("GetAttr[sqrt]"), "{fixed}{escaping}");
    assert!(fixed.contains("Sqrt") && escaping.contains("Sqrt"), "{fixed}{escaping}");
}

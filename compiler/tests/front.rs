//! The parser and the type check: goldens of their messages and trees, and their limits.
//!
//! A file `front/NAME.cases` holds programs between lines of `----`. What each one gives is in
//! `front/NAME.out`.

use std::fmt::Write as _;
use std::io::Write as _;

use catnipc_compiler::source::Sources;
use catnipc_compiler::syntax::{MAX_CHAIN, MAX_NESTING};
use catnipc_compiler::{check, syntax};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/front");

fn cases(name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(format!("{FOLDER}/{name}.cases")).unwrap();
    text.trim_end_matches('\n').split("\n----\n").map(str::to_owned).collect()
}

/// The text form of the tree and the rendered diagnostics of the type check, or the syntax error.
fn analyse(text: &str) -> Result<(String, String), String> {
    let mut sources = Sources::default();
    let id = sources.add("case.cat", text);
    let file = syntax::parse(&sources[id]).map_err(|error| error.render(&sources, false))?;
    Ok((file.to_string(), check::types(&file).iter().map(|found| found.render(&sources, false)).collect()))
}

fn tree(text: &str) -> String {
    analyse(text).unwrap_or_else(|error| panic!("{error}")).0
}

fn findings(text: &str) -> String {
    analyse(text).unwrap_or_else(|error| panic!("{error}")).1
}

fn golden(name: &str, outcome: impl Fn(&str) -> String) {
    let mut mint = goldenfile::Mint::new(FOLDER);
    let outcomes: Vec<_> = cases(name).iter().map(|case| outcome(case)).collect();
    mint.new_goldenfile(format!("{name}.out")).unwrap().write_all(outcomes.join("----\n").as_bytes()).unwrap();
}

/// Runs `test` with the room that the compiler has for its recursion.
fn on_a_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(1 << 30).spawn(test).unwrap().join().unwrap();
}

#[test]
fn trees() {
    golden("trees", tree);
}

#[test]
fn syntax_errors() {
    golden("syntax_errors", |case| analyse(case).expect_err(case));
}

#[test]
fn type_errors_and_hints() {
    golden("type_findings", |case| Some(findings(case)).filter(|found| !found.is_empty()).expect(case));
}

#[test]
fn what_is_not_known_is_left_to_run_time() {
    for case in cases("type_silences") {
        assert_eq!(findings(&case), "", "{case}");
    }
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let text = "a = \"x\ny\" # note\nb = f'''{a}\n'''\n";
    for variant in [text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}{text}")] {
        assert_eq!(tree(&variant), tree(text));
    }
}

#[test]
fn nesting_is_accepted_up_to_its_limit_and_refused_briefly_beyond() {
    let nested = [
        ("(", ")"),
        ("[", "]"),
        ("{", "}"),
        ("g(", ")"),
        ("-", ""),
        ("not ", ""),
        ("2 ** ", ""),
        ("~> ", ""),
        ("() => {", "}"),
        ("while a {", "}"),
        ("if a {} else {", "}"),
        ("if ", " {}"),
    ];
    let chained = [("", " + 1"), ("", " or a"), ("", ".b"), ("", "()"), ("", "[0]"), ("", ".[+ 1]")];
    on_a_large_stack(move || {
        for (shapes, limit) in [(&nested[..], MAX_NESTING), (&chained[..], MAX_CHAIN)] {
            for (before, after) in shapes {
                let program = |depth| analyse(&format!("{}a{}", before.repeat(depth), after.repeat(depth)));
                assert!(program(limit).is_ok(), "{before}a{after}");
                for depth in [limit + 1, 50_000] {
                    let error = program(depth).expect_err(before);
                    assert!(error.contains("nested too deeply") && error.len() < 1_000, "{error}");
                }
            }
        }
    });
}

#[test]
fn elif_and_comparison_chains_have_no_limit() {
    assert!(analyse(&format!("if a {{}}{}", " elif a {}".repeat(2 * MAX_CHAIN))).is_ok());
    assert!(analyse(&format!("a{}", " < a".repeat(2 * MAX_CHAIN))).is_ok());
}

#[test]
fn a_type_that_doubles_on_each_line_stays_small() {
    let mut program = "g = (n: int) => { n }\na = 1\n".to_owned();
    (0..200).for_each(|_| writeln!(program, "a = tuple(a, a)").unwrap());
    assert!(findings(&(program + "g(tuple(a))")).len() < 20_000);
}

/// A damaged program is refused or has a tree, and the text form of that tree parses to itself.
#[test]
fn damaged_programs_never_panic() {
    let programs = [cases("trees"), cases("syntax_errors"), cases("type_findings")].concat();
    let programs: Vec<Vec<char>> = programs.iter().map(|program| program.chars().collect()).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let mut damaged = random.choice(&programs).unwrap().clone();
        let donor = random.choice(&programs).unwrap();
        let mut range = |len: usize| {
            let start = random.usize(..=len);
            start..len.min(start + random.usize(..6))
        };
        damaged.splice(range(damaged.len()), donor[range(donor.len())].iter().copied());
        let damaged = String::from_iter(damaged);
        if let Ok((printed, _)) = analyse(&damaged) {
            assert_eq!(tree(&printed), printed, "{damaged}");
        }
    }
}

//! The front end: goldens of its messages and trees, and its limits.
//!
//! A file `front/NAME.cases` holds programs between lines of `----`. What each one gives is in
//! `front/NAME.out`, which `UPDATE_GOLDENFILES=1` rewrites. A line `==== PATH` starts another file of a program.

use std::fmt::Write as _;
use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use catnipc_frontend::{FileSystem, Request, check, lint};
use catnipc_syntax::source::Sources;
use catnipc_syntax::{MAX_CHAIN, MAX_NESTING, MAX_SOURCE_BYTES};
use proc_macro2::{TokenStream, TokenTree};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/front");

fn cases(name: &str) -> Vec<String> {
    let text = fs::read_to_string(format!("{FOLDER}/{name}.cases")).unwrap();
    text.trim_end_matches('\n').split("\n----\n").map(str::to_owned).collect()
}

/// The text form of the tree and the rendered diagnostics of the type check, or the syntax error.
fn analyse(text: &str) -> Result<(String, String), String> {
    let mut sources = Sources::default();
    let id = sources.add("case.cat", text);
    let file = catnipc_syntax::parse(&sources[id]).map_err(|error| error.render(&sources, false))?;
    Ok((file.to_string(), check::types(&file).iter().map(|found| found.render(&sources, false)).collect()))
}

fn tree(text: &str) -> String {
    analyse(text).unwrap_or_else(|error| panic!("{error}")).0
}

fn findings(text: &str) -> String {
    analyse(text).unwrap_or_else(|error| panic!("{error}")).1
}

struct Files<'a>(Vec<(PathBuf, &'a str)>);

impl FileSystem for Files<'_> {
    fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.read(path).is_ok().then(|| path.to_owned())
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        Ok(self.0.iter().find(|(file, _)| file == path).ok_or(io::ErrorKind::NotFound)?.1.to_owned())
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let paths = self.0.iter().flat_map(|(file, _)| file.ancestors());
        paths.filter(|path| path.parent() == Some(folder)).map(Path::to_owned).collect()
    }
}

/// What `catnipc check` reports.
fn report(case: &str) -> String {
    let case = format!("case.cat\n{case}");
    let files = case.split("\n==== ").map(|file| file.split_once('\n').unwrap());
    let files = Files(files.map(|(name, text)| (Path::new("/").join(name), text)).collect());
    let mut analysis = catnipc_frontend::analyze(Request {
        name: "case.cat",
        text: files.0[0].1,
        path: Some(Path::new("case.cat")),
        current_dir: Path::new("/"),
        search_path: &[],
        preludes: &[],
        overrides: Default::default(),
        files: &files,
        catalogue: catnipc_stdlib::catalogue(),
    });
    lint::run(&mut analysis);
    assert!(
        analysis
            .diagnostics
            .iter()
            .all(|found| found.is_error() || catnipc_syntax::diagnostic::CODES.contains(&found.code)),
        "{case}"
    );
    analysis.diagnostics.iter().map(|found| found.render(&analysis.sources, false)).collect()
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
fn warnings_and_other_errors() {
    golden("reports", |case| Some(report(case)).filter(|found| !found.is_empty()).expect(case));
}

#[test]
fn what_only_resembles_a_mistake_gets_no_warning() {
    for case in cases("report_silences") {
        assert_eq!(report(&case), "", "{case}");
    }
}

#[test]
fn limits() {
    let programs = [
        "\n".repeat(MAX_SOURCE_BYTES + 1),
        "(\n".repeat(MAX_NESTING + 1),
        format!("a{}", "\n.b".repeat(MAX_CHAIN + 1)),
        format!("with {}{{ }}", "a = b,\n".repeat(MAX_NESTING + 1)),
        format!("{}a = b", "@pure\n".repeat(MAX_CHAIN + 1)),
        format!("[{0}?, {0}]", "'é', ".repeat(10_000)),
    ];
    on_a_large_stack(move || {
        let refusals = programs.map(|program| analyse(&program).unwrap_err()).concat();
        goldenfile::Mint::new(FOLDER).new_goldenfile("limits.out").unwrap().write_all(refusals.as_bytes()).unwrap();
    });
}

/// The text of every file under `path` that has this extension.
fn texts(path: &Path, extension: &str) -> Vec<String> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| texts(&entry.unwrap().path(), extension)).collect(),
        Err(_) if path.extension().is_some_and(|own| own == extension) => vec![fs::read_to_string(path).unwrap()],
        Err(_) => Vec::new(),
    }
}

/// The string literals of some Rust code, apart from its documentation and the messages of its panics.
fn literals(code: TokenStream, found: &mut Vec<String>) {
    let mut is_skipped = false;
    for tree in code {
        match tree {
            TokenTree::Ident(word) => {
                is_skipped = ["doc", "expect", "unreachable"].iter().any(|skipped| word == skipped)
            }
            TokenTree::Group(group) if !is_skipped => literals(group.stream(), found),
            TokenTree::Literal(literal) if !is_skipped => {
                found.extend(litrs::StringLit::parse(literal.to_string()).map(|text| text.value().to_owned()));
            }
            TokenTree::Punct(_) => {}
            _ => is_skipped = false,
        }
    }
}

/// Each phrase in the source of the front end, between the fields of its format string, stands in some golden.
#[test]
fn every_message_has_a_golden() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut messages = Vec::new();
    for part in ["../../syntax/src", "check", "lint", "resolve", "pragma.rs"] {
        for code in texts(&source.join(part), "rs") {
            let without_tests = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
            literals(without_tests.parse().unwrap(), &mut messages);
        }
    }
    assert!(messages.iter().any(|message| message == "this code can never run"), "the search has gone wrong");
    let goldens = texts(Path::new(FOLDER), "out").concat();
    let is_shown = |phrase: &str| phrase.split_whitespace().count() < 2 || goldens.contains(phrase.trim());
    messages.retain(|message| !message.split(['{', '}']).all(is_shown));
    assert!(messages.is_empty(), "add to a file of tests/front a case for each of {messages:#?}");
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

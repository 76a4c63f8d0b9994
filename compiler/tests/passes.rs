//! Before-and-after goldens. `passes/PASS.cases` holds small programs, between lines of `----`, and
//! `passes/PASS.out` what the pass makes of each. `UPDATE_GOLDENFILES=1` rewrites them.
//!
//! A case whose comment starts with `# Refused` must give the pass nothing to do, and any other must
//! give it something, whatever the golden says.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use catnipc_compiler::frontend::{self, FileSystem, Request};
use catnipc_compiler::passes::{self, Context, Pass};
use catnipc_compiler::pipeline::{self, Options, Rewrites};
use catnipc_compiler::source::Sources;
use catnipc_compiler::{hir, local, ssa};

struct NoFiles;

impl FileSystem for NoFiles {
    fn locate(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn read(&self, _: &Path) -> io::Result<String> {
        Err(io::ErrorKind::NotFound.into())
    }
}

fn resolve(text: &str, level: u8) -> (hir::Program, Sources) {
    let analysis = frontend::analyze(Request {
        name: "main.cat",
        text,
        path: None,
        current_dir: Path::new("/"),
        search_path: &[],
        preludes: &[],
        overrides: format!("level:{level}").parse().unwrap(),
        files: &NoFiles,
    });
    let errors: String = analysis.diagnostics.iter().map(|it| it.render(&analysis.sources, false)).collect();
    (analysis.program.expect(&errors), analysis.sources)
}

fn lower(text: &str, level: u8) -> ssa::Program {
    let (hir, sources) = resolve(text, level);
    pipeline::lower(hir, &sources, &Options { quiet: true, verify: true })
}

struct Outcome {
    before: String,
    after: String,
    rewrites: Rewrites,
}

/// The text of the functions, without the lines on modules and globals.
fn tree_text(program: &hir::Program) -> String {
    program.to_string().lines().skip_while(|line| !line.starts_with("function")).flat_map(|it| [it, "\n"]).collect()
}

/// The local passes run together, so the counts show which of them did what.
fn local_outcome(text: &str) -> Outcome {
    let (mut program, _) = resolve(text, 1);
    let before = tree_text(&program);
    let rewrites = local::run(&mut program);
    Outcome { before, after: tree_text(&program), rewrites }
}

/// Runs one pass alone, on the last function of the case.
fn ssa_outcome(pass: &Pass, text: &str) -> Outcome {
    let mut program = lower(text, 0);
    let id = program.functions.keys().next_back().unwrap();
    let show = |program: &ssa::Program| format!("{}\n", program.to_string().trim_end().rsplit("\n\n").next().unwrap());
    let before = show(&program);
    let func = &mut program.functions[id];
    let count = (pass.run)(func, &mut Context { id, tables: &mut program.tables });
    passes::tidy::run(func);
    ssa::verify::program(&program).unwrap();
    Outcome {
        before,
        after: show(&program),
        rewrites: [(pass.name, count)].into_iter().filter(|_| count > 0).collect(),
    }
}

fn check(name: &str, outcome_of: impl Fn(&str) -> Outcome) {
    let folder = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes"));
    let mut mint = goldenfile::Mint::new(folder);
    let mut golden = mint.new_goldenfile(format!("{name}.out")).unwrap();
    for case in std::fs::read_to_string(folder.join(format!("{name}.cases"))).unwrap().trim_end().split("\n----\n") {
        let Outcome { before, after, rewrites } = outcome_of(case);
        assert_eq!(rewrites.contains_key(name), !case.starts_with("# Refused"), "{name} on\n{case}\n{after}");
        if rewrites.is_empty() {
            assert_eq!(before, after);
            writeln!(golden, "{case}\n--- unchanged\n").unwrap();
        } else {
            writeln!(golden, "{case}\n--- before\n{before}--- after {rewrites:?}\n{after}").unwrap();
        }
    }
}

#[test]
fn local_passes() {
    local::PASSES.iter().for_each(|pass| check(pass.name, local_outcome));
}

#[test]
fn ssa_passes() {
    passes::SHARED.iter().for_each(|pass| check(pass.name, |text| ssa_outcome(pass, text)));
}

#[test]
fn each_level_adds_its_passes() {
    let text = "f = (n: int) => { k = 2 + 3 * 4; s = 0; for i in range(k * 2) { s = s + n * n }; s }";
    let fired = |level| lower(text, level).rewrites;
    assert!(fired(0).is_empty());
    assert_eq!(fired(1), Rewrites::from([("constant-folding", 2)]));
    assert!(fired(2).contains_key("sccp") && !fired(2).contains_key("licm"));
    assert!(fired(3).contains_key("licm"));
}

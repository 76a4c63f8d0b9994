//! Before-and-after goldens. `passes/PASS.cases` holds small programs, between lines of `----`, and
//! `passes/PASS.out` what the pass makes of each. `UPDATE_GOLDENFILES=1` rewrites them.
//!
//! A case whose comment starts with `# Refused` must give the pass nothing to do, and any other must
//! give it something, whatever the golden says. A pass over SSA is judged on the function named `f`,
//! or else on the last one.

mod common;

use std::io::Write;
use std::path::Path;

use catnipc_compiler::opt::tree;
use catnipc_compiler::pipeline::{self, Compilation, Pass, Rewrites};
use catnipc_compiler::ssa;
use catnipc_frontend::hir;

use self::common::{OPTIONS, lower, resolve};

struct Outcome {
    before: String,
    after: String,
    has_acted: bool,
    rewrites: Rewrites,
}

/// The text of the functions, without the lines on modules and globals.
fn tree_text(program: &hir::Program) -> String {
    program.to_string().lines().skip_while(|line| !line.starts_with("function")).flat_map(|it| [it, "\n"]).collect()
}

/// The local passes run together, so the counts show which of them did what.
fn local_outcome(name: &str, text: &str) -> Outcome {
    let (mut program, _) = resolve(text, 1);
    let before = tree_text(&program);
    let rewrites = Rewrites::from_iter(tree::run(&mut program));
    let after = tree_text(&program);
    assert!(before == after || !rewrites.is_empty(), "a rewrite was not counted in\n{text}");
    Outcome { before, after, has_acted: rewrites.contains_key(name), rewrites }
}

/// Runs `pass` after the `earlier` ones, and after no other.
fn ssa_outcome(earlier: &[&Pass], pass: &Pass, text: &str) -> Outcome {
    // At level 0, lowering takes no global for a constant.
    let (hir, sources) = resolve(text, if earlier.is_empty() { 0 } else { 3 });
    let mut compilation = Compilation::without_passes(&hir, &sources, &OPTIONS);
    compilation.program.settings.values_mut().for_each(|settings| settings.optimize = 3);
    earlier.iter().for_each(|pass| compilation.run(pass));
    let program = &compilation.program;
    let named = program.functions.keys().find(|&id| program.function_name(id) == "f");
    let heading = format!("function {}:", named.or(program.functions.keys().next_back()).unwrap());
    let show = |program: &ssa::Program| {
        let text = program.to_string();
        format!("{}\n", text.split("\n\n").find(|it| it.starts_with(&heading)).unwrap_or("(dropped)"))
    };
    let before = show(&compilation.program);
    compilation.rewrites.clear();
    compilation.run(pass);
    let after = show(&compilation.program);
    assert!(
        before == after || pass.level == 0 || !compilation.rewrites.is_empty(),
        "a rewrite was not counted in\n{text}"
    );
    // Every function is specialised. What that pass can refuse is to speculate.
    let has_acted = if pass.name == "specialize" { after.contains("else resume") } else { before != after };
    Outcome { before, after, has_acted, rewrites: compilation.rewrites }
}

fn check(name: &str, outcome_of: impl Fn(&str) -> Outcome) {
    let folder = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes"));
    let mut mint = goldenfile::Mint::new(folder);
    let mut golden = mint.new_goldenfile(format!("{name}.out")).unwrap();
    let mut faults = String::new();
    let cases = std::fs::read_to_string(folder.join(format!("{name}.cases"))).expect("every pass has its cases");
    for case in cases.trim_end().split("\n----\n") {
        let Outcome { before, after, has_acted, rewrites } = outcome_of(case);
        if has_acted == case.starts_with("# Refused") {
            faults += &format!("{name} on\n{case}\n--- before\n{before}--- after\n{after}\n");
        }
        if before == after {
            writeln!(golden, "{case}\n--- unchanged\n").unwrap();
        } else {
            writeln!(golden, "{case}\n--- before\n{before}--- after {rewrites:?}\n{after}").unwrap();
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn local_passes() {
    tree::PASSES.iter().for_each(|pass| check(pass.name, |text| local_outcome(pass.name, text)));
}

/// These are shown on code as it is lowered. The others work on what the passes before them leave.
const STANDING_ALONE: [&str; 6] = ["sccp", "gvn", "induction-variables", "licm", "dse", "unused-values"];

#[test]
fn ssa_passes() {
    let all: Vec<&Pass> = pipeline::SHARED.iter().chain(pipeline::NATIVE).collect();
    // A thread for each pass, so that one that fails does not hide the next.
    std::thread::scope(|scope| {
        for (at, &pass) in all.iter().enumerate() {
            if all[..at].iter().all(|earlier| earlier.name != pass.name) {
                let earlier = if STANDING_ALONE.contains(&pass.name) { &[] } else { &all[..at] };
                scope.spawn(|| check(pass.name, |text| ssa_outcome(earlier, pass, text)));
            }
        }
    });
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

//! Random programs must do the same on the VM and natively, at every level. `docs/testing.md` lists the variables.
//!
//! Linking costs more than compiling a small program, so several programs share one script.

mod execute;
mod generate;
mod grammar;
mod shrink;
mod tree;

use std::num::NonZero;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, thread};

use fastrand::Rng;

use crate::execute::{Fault, Mode, Outcome};
use crate::generate::Style;
use crate::tree::Tree;

const PROGRAMS_PER_SCRIPT: usize = 8;
/// The first is the one that the others are held to.
const DEFAULT_MODES: &str = "vm0,vm2t,vm3,native0,native2,native2t,native3";
const DEFAULT_COUNT: u64 = 48;
/// One bug tends to show in many scripts, and shrinking is slow.
const MAX_FAILURES: usize = 4;
/// What each program prints first.
const BANNER: &str = "-- program";

#[test]
fn all_modes_agree() {
    let number = |variable, default| env::var(variable).map_or(default, |text| text.parse().expect(variable));
    let (count, first_seed) = (number("FUZZ_COUNT", DEFAULT_COUNT), number("FUZZ_SEED", 0));
    let scripts = count.div_ceil(PROGRAMS_PER_SCRIPT as u64);
    let modes: Vec<_> =
        env::var("FUZZ_MODES").as_deref().unwrap_or(DEFAULT_MODES).split(',').map(Mode::named).collect();

    let (started, failures) = (AtomicU64::new(0), Mutex::new(Vec::new()));
    let work = || {
        while failures.lock().unwrap().len() < MAX_FAILURES {
            let index = started.fetch_add(1, Ordering::Relaxed);
            if index >= scripts {
                break;
            }
            if index > 0 && index.is_multiple_of(50) {
                eprintln!("{} of {count} programs", index * PROGRAMS_PER_SCRIPT as u64);
            }
            if let Err(failure) = check(first_seed.wrapping_add(index), &modes) {
                eprintln!("{failure}");
                failures.lock().unwrap().push(failure);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(work);
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{} scripts failed:\n{}", failures.len(), failures.join("\n"));
    eprintln!("{} programs, no difference", scripts * PROGRAMS_PER_SCRIPT as u64);
}

fn programs(seed: u64) -> Vec<Tree> {
    let mut rng = Rng::with_seed(seed);
    let style = Style::new(&mut rng);
    (0..PROGRAMS_PER_SCRIPT).map(|id| generate::program(&style, &mut rng, id)).collect()
}

fn script(programs: &[Tree]) -> Tree {
    let announced = programs.iter().map(|program| {
        let banner = Tree::of("report", vec![Tree::text(format!("print(\"{BANNER}\")"))]);
        let body = Tree::of("", program.children.clone());
        Tree::of(program.rule, vec![banner, Tree::text(";"), body, Tree::text(";")])
    });
    Tree::of("", std::iter::once(Tree::text("import(\"math\");")).chain(announced).collect())
}

/// The script of a seed, in which every program gets to run, with what it does in `mode`. The first program that
/// raises is moved to the end, where its error stays uncaught; any other catches its errors.
fn settle(seed: u64, mode: Mode) -> Result<(Tree, Outcome), String> {
    let mut programs = programs(seed);
    let mut outcome = None;
    for round in 0..=PROGRAMS_PER_SCRIPT {
        let script = script(&programs);
        let outcome = outcome.insert(mode.run(&script.source()));
        let reached = outcome.output.lines().filter(|line| *line == BANNER).count();
        match reached {
            _ if reached == programs.len() || outcome.crash().is_some() => return Ok((script, outcome.clone())),
            0 => break,
            _ if round == 0 => programs[reached - 1..].rotate_left(1),
            _ => programs[reached - 1].catch_errors(),
        }
    }
    let path = save(&format!("{seed}.cat"), &script(&programs).source());
    Err(format!("seed {seed}: {path} does not run to its last program\n{}", outcome.expect("it ran once").errors))
}

fn check(seed: u64, modes: &[Mode]) -> Result<(), String> {
    let baseline = modes[0];
    let (script, expected) = settle(seed, baseline)?;
    let source = script.source();
    if env::var_os("FUZZ_KEEP").is_some() {
        save(&format!("{seed}.full.cat"), &source);
    }
    let mut differences = modes[1..].iter().filter_map(|&mode| Some((mode, mode.run(&source).fault(&expected)?)));
    let Some((mode, fault)) = expected.crash().map(|fault| (baseline, fault)).or_else(|| differences.next()) else {
        return Ok(());
    };

    save(&format!("{seed}.full.cat"), &source);
    let still_fails = |script: &Tree| {
        let source = script.source();
        let expected = baseline.run(&source);
        // A step that makes the script refused, or wrong in another way, has lost the bug.
        let found = if mode == baseline || expected.crash().is_some() {
            expected.crash().filter(|_| mode == baseline)
        } else {
            mode.run(&source).fault(&expected)
        };
        found == Some(fault)
    };
    // Each attempt on an endless script would take the whole time limit.
    let source = if fault == Fault::Endless { source } else { shrink::shrink(script, still_fails).source() };
    let (expected, found) = (baseline.run(&source), mode.run(&source));
    let notes = format!("# {baseline}: {}\n# {mode}: {}\n", expected.contrast(&found), found.contrast(&expected));
    let path = save(&format!("{seed}.cat"), &format!("{source}{notes}"));
    Err(format!("seed {seed}: {fault:?} in {mode}, shrunk to {path}\n{notes}"))
}

fn save(name: &str, source: &str) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("fuzz");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(name), source).unwrap();
    folder.join(name).display().to_string()
}

#[test]
fn a_seed_gives_one_script() {
    let source = |seed| script(&programs(seed)).source();
    assert_eq!(source(7), source(7));
    assert_ne!(source(7), source(8));
}

#[test]
fn most_programs_run_to_their_end() {
    let programs: Vec<_> = (0..5).flat_map(programs).collect();
    let ends = |program: &&Tree| Mode::named("vm0").run(&script(&[(*program).clone()]).source()).succeeded();
    let ended = programs.iter().filter(ends).count();
    assert!(ended * 3 >= programs.len() * 2, "only {ended} of {} did", programs.len());
}

#[test]
fn shrinking_keeps_the_cause_and_little_else() {
    let is_wanted = |script: &Tree| script.source().contains(" >> ");
    let large = (0..).map(|seed| script(&programs(seed))).find(is_wanted).unwrap();
    let small = shrink::shrink(large.clone(), is_wanted);
    assert!(is_wanted(&small) && small.size() * 10 < large.size(), "{}", small.source());
}

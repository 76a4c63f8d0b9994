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
use std::time::Duration;
use std::{env, fs, thread};

use fastrand::Rng;

use crate::execute::{Fault, Mode, Outcome};
use crate::generate::Style;
use crate::tree::Tree;

const PROGRAMS_PER_SCRIPT: usize = 40;
/// The first is the one that the others are held to. Of modes joined by `|`, each script takes one.
const DEFAULT_MODES: &str = "vm0,vm2t|vm3,native0|native3,native2|native2t";
/// One bug tends to show in many scripts, and shrinking is slow. Later failures are only cut down to their program.
const MAX_SHRUNK_FAILURES: usize = 3;
const DEFAULT_MAX_FAILURES: u64 = 10;
const DEFAULT_SHRINK_SECONDS: u64 = 60;
/// What each program prints first.
const BANNER: &str = "-- program";

fn setting(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

#[test]
fn all_modes_agree() {
    let max_failures = setting("FUZZ_FAILURES", DEFAULT_MAX_FAILURES) as usize;
    let patience = Duration::from_secs(setting("FUZZ_SHRINK_SECONDS", DEFAULT_SHRINK_SECONDS));
    let modes = env::var("FUZZ_MODES").unwrap_or_else(|_| DEFAULT_MODES.into());
    let modes: Vec<Vec<_>> = modes.split(',').map(|names| names.split('|').map(Mode::named).collect()).collect();
    let seeds = seeds();
    let count = seeds.len() * PROGRAMS_PER_SCRIPT;
    let seeds = Mutex::new(seeds.into_iter());

    let (finished, failures) = (AtomicU64::new(0), Mutex::new(Vec::new()));
    let work = || {
        loop {
            let failed = failures.lock().unwrap().len();
            let Some(seed) = seeds.lock().unwrap().next().filter(|_| failed < max_failures) else { break };
            let patience = if failed < MAX_SHRUNK_FAILURES { patience } else { Duration::ZERO };
            if let Err(failure) = check(seed, &modes, patience) {
                eprintln!("{failure}");
                failures.lock().unwrap().push(failure);
            }
            let finished = finished.fetch_add(1, Ordering::Relaxed) + 1;
            if finished.is_multiple_of(50) {
                eprintln!("{} of {count} programs", finished * PROGRAMS_PER_SCRIPT as u64);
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
    eprintln!("{count} programs, no difference");
}

/// The seeds that the variables ask for. Without `FUZZ_COUNT` and `FUZZ_THEME`, the first of each theme.
fn seeds() -> Vec<u64> {
    let first = setting("FUZZ_SEED", 0);
    let scripts = setting("FUZZ_COUNT", 1).div_ceil(PROGRAMS_PER_SCRIPT as u64) as usize;
    match env::var("FUZZ_THEME") {
        Ok(theme) => seeds_of(&theme, first).take(scripts).collect(),
        Err(_) if env::var_os("FUZZ_COUNT").is_some() => (first..).take(scripts).collect(),
        Err(_) => generate::THEMES.iter().filter_map(|&(theme, ..)| seeds_of(theme, first).next()).collect(),
    }
}

fn seeds_of(theme: &str, first: u64) -> impl Iterator<Item = u64> {
    (first..).filter(move |&seed| style(seed).has_theme(theme))
}

fn style(seed: u64) -> Style {
    Style::new(&mut Rng::with_seed(seed))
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

/// Makes every program get to run, and returns whether each did in `mode`, with the outcome. A trial run finds those
/// that raise. The first of them moves to the end, where its error stays uncaught, and the others catch their errors.
fn arrange(programs: &mut [Tree], mode: Mode) -> (bool, Outcome) {
    let mut catching = programs.to_vec();
    catching.iter_mut().for_each(Tree::catch_errors);
    let trial = mode.run(&script(&catching).source());
    let outputs: Vec<_> = trial.output.split(BANNER).skip(1).collect();
    if !trial.succeeded() {
        programs.clone_from_slice(&catching);
        return (false, trial);
    }
    let raising: Vec<_> = (0..outputs.len()).filter(|&index| outputs[index].contains(Tree::CAUGHT)).collect();
    if let [first, others @ ..] = &raising[..] {
        for &index in others {
            programs[index].catch_errors();
        }
        programs[*first..].rotate_left(1);
    }
    let outcome = mode.run(&script(programs).source());
    (outcome.output.matches(BANNER).count() == programs.len(), outcome)
}

/// One mode from each of `choices`. A script that shares state between threads gets them in all modes but the first.
fn modes_of(seed: u64, choices: &[Vec<Mode>]) -> Vec<Mode> {
    let mut rng = Rng::with_seed(!seed);
    let mut modes: Vec<_> = choices.iter().map(|modes| modes[rng.usize(..modes.len())]).collect();
    if style(seed).has("sharing") {
        for mode in &mut modes[1..] {
            *mode = mode.with_threads();
        }
    }
    modes
}

fn check(seed: u64, choices: &[Vec<Mode>], patience: Duration) -> Result<(), String> {
    let modes = modes_of(seed, choices);
    let (baseline, mut programs) = (modes[0], programs(seed));
    let (all_ran, expected) = arrange(&mut programs, baseline);
    let source = script(&programs).source();
    let save_whole = || save(&format!("{seed}.full"), &source);
    if !all_ran && expected.crash().is_none() {
        return Err(format!("seed {seed}: {} does not run to its last program\n{}", save_whole(), expected.errors));
    }
    if env::var_os("FUZZ_KEEP").is_some() {
        save_whole();
    }
    let mut differences = modes[1..].iter().filter_map(|&mode| {
        let found = mode.run(&source);
        Some((mode, found.fault(&expected)?, found))
    });
    let crash = expected.crash().map(|fault| (baseline, fault, expected.clone()));
    let Some((mode, fault, found)) = crash.or_else(|| differences.next()) else { return Ok(()) };
    save_whole();

    // A race need not show at every run, so the notes come from the last run that failed.
    let describe = |expected: &Outcome, found: &Outcome| {
        format!("# {baseline}: {}\n# {mode}: {}\n", expected.contrast(found), found.contrast(expected))
    };
    let mut notes = describe(&expected, &found);
    let mut still_fails = |script: &Tree| {
        let source = script.source();
        let expected = baseline.run(&source);
        // A step that makes the script refused, or wrong in another way, has lost the bug.
        if mode != baseline && (expected.crash().is_some() || expected.output.is_empty() && !expected.succeeded()) {
            return false;
        }
        let found = if mode == baseline { expected.clone() } else { mode.run(&source) };
        let fails = found.fault(&expected) == Some(fault);
        if fails {
            notes = describe(&expected, &found);
        }
        fails
    };
    // Each attempt on an endless script would take the whole time limit.
    let small = if fault == Fault::Endless {
        script(&programs)
    } else {
        let guilty = shrink::halve(&programs, |half| still_fails(&script(half)));
        shrink::shrink(script(guilty), patience, still_fails)
    };
    let path = save(&seed.to_string(), &format!("{}{notes}", small.source()));
    Err(format!("seed {seed}: {fault:?} in {mode}, shrunk to {path}\n{notes}"))
}

/// Writes the files of `source` to a folder of `target/fuzz`, and returns the path of the main one.
fn save(name: &str, source: &str) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("fuzz").join(name);
    fs::create_dir_all(&folder).unwrap();
    execute::write_files(&folder, source);
    folder.join(tree::MAIN_FILE).display().to_string()
}

#[test]
fn a_seed_gives_one_script() {
    let source = |seed| script(&programs(seed)).source();
    assert_eq!(source(7), source(7));
    assert_ne!(source(7), source(8));
}

#[test]
fn most_programs_of_each_theme_run_to_their_end() {
    for (theme, ..) in generate::THEMES {
        let mut programs = programs(seeds_of(theme, 0).next().unwrap());
        programs.iter_mut().for_each(Tree::catch_errors);
        let outcome = Mode::named("vm0").run(&script(&programs).source());
        assert!(outcome.succeeded(), "{theme}: {}", outcome.errors);
        let ended = outcome.output.split(BANNER).skip(1).filter(|output| !output.contains(Tree::CAUGHT)).count();
        assert!(ended * 3 >= programs.len() * 2, "{theme}: only {ended} of {} did", programs.len());
    }
}

#[test]
fn shrinking_keeps_the_cause_and_little_else() {
    let is_wanted = |script: &Tree| script.source().contains(" >> ");
    let large = (0..).map(|seed| script(&programs(seed))).find(is_wanted).unwrap();
    let small = shrink::shrink(large.clone(), Duration::MAX, is_wanted);
    assert!(is_wanted(&small) && small.size() * 10 < large.size(), "{}", small.source());
}

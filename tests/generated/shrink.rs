//! Makes a failing script small. Each step swaps a rule's text for a shorter text of the same rule, which keeps the
//! counters and bounds that make a program end.

use std::time::{Duration, Instant};

use crate::grammar::RULES;
use crate::tree::Tree;

/// Rules that are tried as a whole before any expression is, since one success removes so much.
const LARGE_RULES: [&[&str]; 2] = [
    &["program"],
    &[
        "program",
        "types",
        "definition",
        "used",
        "trial",
        "step",
        "report",
        "block",
        "stmt",
        "simple",
        "local",
        "variable",
        "probed",
        "hooked_step",
        "module_step",
        "touch",
    ],
];

/// Keeps halving the programs of a script while one half still fails.
pub fn halve(mut programs: &[Tree], mut still_fails: impl FnMut(&[Tree]) -> bool) -> &[Tree] {
    while programs.len() > 1 {
        let (first, second) = programs.split_at(programs.len() / 2);
        match [first, second].into_iter().find(|half| still_fails(half)) {
            Some(half) => programs = half,
            None => break,
        }
    }
    programs
}

/// Each attempt compiles the script anew, so none starts after `patience`.
pub fn shrink(mut script: Tree, patience: Duration, mut still_fails: impl FnMut(&Tree) -> bool) -> Tree {
    let start = Instant::now();
    let mut attempt = |script: &Tree| start.elapsed() < patience && still_fails(script);
    for rules in LARGE_RULES {
        visit(&mut script, &mut Vec::new(), &|rule| rules.contains(&rule), &mut attempt);
    }
    loop {
        let size = script.size();
        visit(&mut script, &mut Vec::new(), &|rule| RULES.contains_key(rule), &mut attempt);
        if script.size() == size {
            return script;
        }
    }
}

/// Later children go first: they are the ones that use the earlier ones' names.
fn visit(
    script: &mut Tree,
    path: &mut Vec<usize>,
    is_tried: &impl Fn(&str) -> bool,
    attempt: &mut impl FnMut(&Tree) -> bool,
) {
    while is_tried(at(script, path).rule) && replace(script, path, attempt) {}
    for index in (0..at(script, path).children.len()).rev() {
        path.push(index);
        visit(script, path, is_tried, attempt);
        path.pop();
    }
}

fn replace(script: &mut Tree, path: &[usize], attempt: &mut impl FnMut(&Tree) -> bool) -> bool {
    let original = at(script, path).clone();
    let mut candidates = vec![Tree::of(original.rule, vec![Tree::text(RULES[original.rule].simplest)])];
    nearest(&original, original.rule, &mut candidates);
    for candidate in candidates.into_iter().filter(|candidate| candidate.size() < original.size()) {
        *at(script, path) = candidate;
        if attempt(script) {
            return true;
        }
    }
    *at(script, path) = original;
    false
}

/// The outermost descendants that can stand where `rule` does.
fn nearest(tree: &Tree, rule: &str, found: &mut Vec<Tree>) {
    for child in &tree.children {
        if child.rule == rule || (child.rule == "block" && ["stmt", "step", "loop"].contains(&rule)) {
            found.push(child.clone());
        } else {
            nearest(child, rule, found);
        }
    }
}

fn at<'a>(script: &'a mut Tree, path: &[usize]) -> &'a mut Tree {
    path.iter().fold(script, |tree, &index| &mut tree.children[index])
}

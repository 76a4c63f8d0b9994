//! Which optimised loops poll for interrupts. That a poll stops a loop is tested in `tests/cli/signals.rs`.

mod common;

use std::collections::HashSet;

use catnipc_compiler::ssa::{Block, Function, Machine, Terminator};

/// Returns the number of polls that a call of a function with this body can reach in optimised code.
fn polls(body: &str) -> usize {
    polls_by_region(body)[0]
}

/// The same, and then the number in the copies of loops that only the baseline version goes back to.
fn polls_by_region(body: &str) -> [usize; 2] {
    let text = format!(
        "pragma(\"inline\", \"never\")\nf = (a, n, step) => {{ t = 0; i = 0; {body}; t }}\nwhile argv {{ print(f([1, 2], len(argv), len(argv) - 1)) }}"
    );
    let mut compilation = common::lower(&text, 2);
    compilation.specialize();
    let func = compilation.program.functions.values().nth(1).unwrap();
    let entry = &func.blocks[Function::ENTRY];
    let start = match &entry.terminator {
        Terminator::Branch { then, .. } if entry.insts.iter().any(|inst| inst.op == Machine::TakeResume.into()) => {
            then.to
        }
        _ => Function::ENTRY,
    };
    let (mut called, mut pending) = (HashSet::<Block>::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if called.insert(block) {
            pending.extend(func.blocks[block].terminator.edges().map(|edge| edge.to));
        }
    }
    [true, false].map(|is_called| {
        let blocks = func.blocks.iter().filter(|(block, _)| called.contains(block) == is_called);
        blocks.flat_map(|(_, data)| &data.insts).filter(|inst| inst.op == Machine::CheckInterrupt.into()).count()
    })
}

#[test]
fn the_copy_of_an_endless_loop_polls_too() {
    assert_eq!(polls_by_region("for j in range(n) { t = t ^ j }"), [1, 1]);
}

#[test]
fn a_loop_through_a_container_or_a_few_values_does_not_poll() {
    for body in [
        "for x in a { t = t ^ x }",
        "for j in range(n) { t = t ^ a[j] }",
        "while n > 0 { t = t ^ a[n]; n = n - 2 }",
        "for j in range(8) { t = t ^ j }",
    ] {
        assert_eq!(polls(body), 0, "{body}");
    }
}

#[test]
fn a_loop_that_may_be_endless_polls() {
    for body in [
        "for j in range(n) { t = t ^ j }",
        "for x in a { a.append(x) }",
        "while i < n { t = t ^ a[i]; i = i + step }",
        "while i < n { t = t ^ a[i]; if t == 5 { i = i + 1 } }",
        "while i < n { if a[i] == 1 { i = i + 1 } else { i = i - 1 } }",
        "for j in range(n) { if j < 2 { t = t ^ a[j] } }",
        "while True { for x in a { t = t ^ x } }",
    ] {
        assert_eq!(polls(body), 1, "{body}");
    }
}

//! The local passes: rewrites of the resolved tree that look at one node and its children.
//!
//! Names are already bound here, and what a block must unset is a node of its own, which no pass
//! removes. So no rewrite can move a binding into or out of a scope.

mod block_flattening;
mod blunt_code;
mod constant_folding;
mod dead_code;
mod literal;
mod strength_reduction;

use catnipc_frontend::hir::{CompareOp, Expr, ExprKind, Program};

const MAX_ROUNDS: usize = 10;

pub struct Pass {
    pub name: &'static str,
    pub description: &'static str,
    /// Rewrites one node, after its children, and returns the number of rewrites.
    rewrite: fn(&mut Expr, Facts) -> usize,
}

pub static PASSES: &[Pass] = &[
    Pass {
        name: "constant-folding",
        description: "computes operators whose operands are literals, unless they would fail or be huge",
        rewrite: constant_folding::rewrite,
    },
    Pass {
        name: "strength-reduction",
        description: "reduces `and` and `or` between two bool literals",
        rewrite: strength_reduction::rewrite,
    },
    Pass {
        name: "block-flattening",
        description: "merges a nested block into the block around it",
        rewrite: block_flattening::rewrite,
    },
    Pass {
        name: "dead-code",
        description: "removes branches, loops, match arms and statements that can never run",
        rewrite: dead_code::rewrite,
    },
    Pass {
        name: "blunt-code",
        description: "simplifies roundabout logic, such as `not (a == b)`",
        rewrite: blunt_code::rewrite,
    },
];

/// What holds for the whole program.
#[derive(Clone, Copy)]
struct Facts {
    /// Whether user code may decide `==` or `!=`: a type declares one, or the program may hold Python's objects.
    overloads_equality: bool,
}

/// Runs the passes to a fixed point on each function whose file asks for level 1 or more.
/// Returns how many rewrites each has made.
pub fn run(program: &mut Program) -> Vec<(&'static str, usize)> {
    let meets_python = program.python_module.is_some() || !program.python_imports.is_empty();
    let facts = Facts {
        overloads_equality: meets_python || program.declares(CompareOp::Eq) || program.declares(CompareOp::Ne),
    };
    let mut totals = vec![0; PASSES.len()];
    for function in program.functions.values_mut().filter(|it| program.modules[it.module].settings.optimize >= 1) {
        for _ in 0..MAX_ROUNDS {
            let before: usize = totals.iter().sum();
            for (pass, total) in PASSES.iter().zip(&mut totals) {
                function.for_each_root_mut(|root| *total += pass.apply(root, facts));
            }
            if totals.iter().sum::<usize>() == before {
                break;
            }
        }
    }
    PASSES.iter().map(|pass| pass.name).zip(totals).filter(|&(_, total)| total > 0).collect()
}

impl Pass {
    fn apply(&self, expr: &mut Expr, facts: Facts) -> usize {
        let mut rewrites = 0;
        expr.for_each_child_mut(|child| rewrites += self.apply(child, facts));
        rewrites + (self.rewrite)(expr, facts)
    }
}

/// Puts `replacement`, if there is one, in the place of `expr`, and returns the number of rewrites.
fn replace(expr: &mut Expr, replacement: Option<Expr>) -> usize {
    replacement.map(|replacement| *expr = replacement).into_iter().count()
}

/// Returns an expression that evaluates `unused` for its effects, and then has the value of `result`.
fn after(unused: Expr, result: Expr) -> Expr {
    if literal::is_literal(&unused) {
        return result;
    }
    let span = unused.span;
    Expr::new(ExprKind::Sequence(vec![unused, result]), span)
}

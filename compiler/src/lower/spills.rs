//! Chooses the variables that stay in memory, where a function has many at once.
//!
//! Each variable in SSA costs something at every join, handler, guard and register allocation that it lives through, so
//! without a limit the time of a build would be quadratic. A *spilled* local is a slot of the *frame*, a list that each
//! call makes. A spilled global is simply read and written where it is.

use catnipc_frontend::hir::{self, CaptureSource, Expr, ExprKind, Variable};
use indexmap::IndexMap;

const MOST_LIVE: usize = 48;
/// How many times more a mention counts for each loop around it.
const LOOP_WEIGHT: u64 = 8;

/// Where a variable is mentioned, in the order of evaluation.
#[derive(Clone, Copy)]
struct Extent {
    start: usize,
    end: usize,
    weight: u64,
}

struct Survey<'a> {
    hir: &'a hir::Program,
    extents: IndexMap<Variable, Extent>,
    position: usize,
    depth: u32,
    /// Those that the outermost loop around this point has mentioned.
    in_loop: Vec<Variable>,
}

/// The variables to spill, of those that `may_spill` accepts. Those that loops use most are spilled last.
pub(super) fn of(hir: &hir::Program, function: &hir::Function, may_spill: impl Fn(Variable) -> bool) -> Vec<Variable> {
    let mut survey = Survey { hir, extents: IndexMap::new(), position: 0, depth: 0, in_loop: Vec::new() };
    function.params.iter().for_each(|param| survey.mention(Variable::Local(param.local)));
    function.for_each_root(|root| survey.visit(root));
    if function.parent.is_none() && function.module != hir::Program::MAIN {
        hir.modules[function.module].bound.iter().for_each(|&global| survey.mention(Variable::Global(global)));
    }
    let (mut live, mut spilled) = (Vec::<(Variable, Extent)>::new(), Vec::new());
    for (variable, extent) in survey.extents.into_iter().filter(|&(variable, _)| may_spill(variable)) {
        live.retain(|(_, other)| other.end >= extent.start);
        live.push((variable, extent));
        if live.len() > MOST_LIVE {
            let worth = |&at: &usize| (live[at].1.weight, std::cmp::Reverse(live[at].1.end));
            let least = (0..live.len()).min_by_key(worth).expect("some are live");
            spilled.push(live.swap_remove(least).0);
        }
    }
    spilled
}

impl Survey<'_> {
    fn mention(&mut self, variable: Variable) {
        self.position += 1;
        let extent = self.extents.entry(variable).or_insert(Extent { start: self.position, end: 0, weight: 0 });
        extent.end = self.position;
        extent.weight = extent.weight.saturating_add(LOOP_WEIGHT.saturating_pow(self.depth));
        self.in_loop.extend((self.depth > 0).then_some(variable));
    }

    fn visit(&mut self, expr: &Expr) {
        let is_loop = matches!(expr.kind, ExprKind::While { .. } | ExprKind::For(_) | ExprKind::Repeat(_));
        let start = self.position;
        self.depth += u32::from(is_loop);
        expr.for_each_child(|child| self.visit(child));
        match &expr.kind {
            ExprKind::Read(read) => read.chain.iter().for_each(|&variable| self.mention(variable)),
            ExprKind::Assign { target, .. } => target.for_each_variable(&mut |variable| self.mention(variable)),
            ExprKind::Variables { named, .. } => named.iter().for_each(|&(_, variable)| self.mention(variable)),
            &ExprKind::Lambda(function) => {
                for capture in self.hir.functions[function].captures.values() {
                    if let CaptureSource::Copy(variable) = capture.source {
                        self.mention(variable);
                    }
                }
            }
            _ => {}
        }
        self.depth -= u32::from(is_loop);
        if is_loop && self.depth == 0 {
            // What a loop uses from before it lives through all of it.
            for variable in self.in_loop.drain(..) {
                let extent = &mut self.extents[&variable];
                extent.end = if extent.start <= start { self.position } else { extent.end };
            }
        }
    }
}

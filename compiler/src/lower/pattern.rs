//! `match`: each pattern becomes a run of tests, which branch to the next alternative when one fails.

use catnipc_frontend::hir::{Arm, CompareOp, Expr, ExprKind, Global, Literal, Pattern, Variable};
use catnipc_runtime::operations::Operation;

use super::Lowering;
use crate::ssa::{Block, Const, Op, Val};

impl Lowering<'_, '_> {
    pub(super) fn match_arms(&mut self, subject: &Expr, arms: &[Arm]) -> Val {
        let (subject, join) = (self.value(subject), self.join());
        for arm in arms {
            let next_arm = self.b.block();
            self.alternatives(arm, subject, next_arm);
            if let Some(guard) = &arm.guard {
                self.require(guard, next_arm);
            }
            for capture in &arm.captures {
                let value = self.load(Variable::Local(capture.temporary));
                if capture.is_partial {
                    self.if_set(value, |this, value| this.store(capture.variable, value));
                } else {
                    self.store(capture.variable, value);
                }
            }
            let value = self.statement(&arm.body);
            self.arrive(join, value);
            self.b.switch_to(next_arm);
        }
        self.fail(Op::runtime(Operation::RaiseNoMatch), &[]);
        self.resume_at(join)
    }

    fn alternatives(&mut self, arm: &Arm, subject: Val, next_arm: Block) {
        let (matched, unset) = (self.b.block(), self.b.constant(Const::UNSET));
        for pattern in &arm.alternatives {
            for capture in arm.captures.iter().filter(|capture| capture.is_partial) {
                self.store(Variable::Local(capture.temporary), unset);
            }
            let next = self.b.block();
            self.pattern(pattern, subject, next);
            self.b.jump(matched);
            self.b.switch_to(next);
        }
        self.b.jump(next_arm);
        self.b.switch_to(matched);
    }

    /// Continues if `subject` matches, and otherwise branches to `failed`.
    fn pattern(&mut self, pattern: &Pattern, subject: Val, failed: Block) {
        match pattern {
            Pattern::Wildcard => {}
            Pattern::Capture(local) => self.store(Variable::Local(*local), subject),
            Pattern::Literal(literal) => {
                let literal = self.value(literal);
                let equal = self.b.emit(Op::Runtime(Operation::Compare, CompareOp::Eq.into()), &[subject, literal]);
                let equal = self.b.emit(self.shared.tables.truth(), &[equal]);
                self.b.branch_if(equal, false, failed);
            }
            Pattern::Variant { owner, variant } => {
                let owner = self.value(owner);
                let fits = self.run_named(Operation::MatchVariant, variant, &[subject, owner]);
                self.b.branch_if(fits, false, failed);
            }
            Pattern::Struct { owner, owner_name, variant, fields } => {
                let fits = if let Some(variant) = variant {
                    let owner = self.union_or_its_name(owner);
                    self.run_named(Operation::MatchPayload, variant, &[subject, owner])
                } else {
                    let owner = self.value(owner);
                    self.run_named(Operation::MatchStruct, owner_name, &[subject, owner])
                };
                self.b.branch_if(fits, false, failed);
                for (name, local) in fields {
                    let field = self.run_named(Operation::MatchField, name, &[subject]);
                    let field = self.present_or_branch(field, failed);
                    self.store(Variable::Local(*local), field);
                }
            }
            Pattern::Sequence { items, rest } => {
                let tuple =
                    self.items_of(subject, items.len(), *rest, [Operation::MatchItems, Operation::MatchStarred]);
                let tuple = self.present_or_branch(tuple, failed);
                for (at, item) in items.iter().enumerate() {
                    let value = self.run_with(Operation::TupleItem, at as u32, &[tuple]);
                    self.pattern(item, value, failed);
                }
            }
        }
    }

    /// A union that the module never binds, such as that of an imported value, is known by its name.
    fn union_or_its_name(&mut self, owner: &Expr) -> Val {
        if let ExprKind::Read(read) = &owner.kind
            && let Some(Variable::Global(global)) = read.single()
            && let Global { name, assignment_sites: 0, .. } = &self.shared.hir.globals[global]
        {
            return self.value(&Expr::new(ExprKind::Literal(Literal::Str(name.as_str().into())), owner.span));
        }
        self.read_or_unset(owner)
    }

    /// `value` if it is set; otherwise control goes to `elsewhere`.
    pub(super) fn present_or_branch(&mut self, value: Val, elsewhere: Block) -> Val {
        self.branch_if_same(value, Const::UNSET, elsewhere);
        self.b.emit(Op::Present, &[value])
    }
}

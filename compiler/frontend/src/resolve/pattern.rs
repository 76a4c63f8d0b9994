//! `match` and its patterns.
//!
//! Patterns store to temporaries, which hide the variables of their names from the guard. So the
//! guard sees the new values, and an arm that is not taken changes nothing.

use indexmap::IndexMap;

use super::*;

/// The names that the alternatives of one arm bind.
#[derive(Default)]
struct Captured<'a> {
    names: IndexMap<&'a str, Name>,
    /// How many alternatives have been started.
    alternatives: usize,
}

struct Name {
    temporary: LocalId,
    span: Span,
    /// How many alternatives, counted from the first without a gap, bind it.
    bound_by: usize,
}

impl<'a> Resolver<'a, '_> {
    pub(super) fn match_expr(&mut self, subject: &'a ast::Expr, arms: &'a [ast::Arm]) -> ExprKind {
        let subject = self.boxed(subject);
        let (arms, outcomes) = arms.iter().map(|arm| self.branch(|this| this.arm(arm))).unzip();
        self.frame().flow.join(outcomes);
        ExprKind::Match { subject, arms }
    }

    fn arm(&mut self, arm: &'a ast::Arm) -> Arm {
        let mut captured = Captured::default();
        let mut alternatives = Vec::new();
        for pattern in &arm.patterns {
            captured.alternatives += 1;
            alternatives.push(self.optional(|this| this.pattern(pattern, &mut captured)));
        }
        let is_partial = |name: &Name| name.bound_by < captured.alternatives;

        let frame = self.frame();
        for (text, name) in &captured.names {
            frame.show(text, name.temporary);
            if !is_partial(name) {
                frame.flow.set(name.temporary);
            }
        }
        let guard = arm.guard.as_ref().map(|guard| self.expr(guard));

        let mut captures = Vec::new();
        for (text, name) in &captured.names {
            self.frame().hide(text);
            let variable = match is_partial(name) {
                true => self.optional(|this| this.store_capture(text, name.span)),
                false => self.store_capture(text, name.span),
            };
            captures.push(PatternCapture { temporary: name.temporary, variable, is_partial: is_partial(name) });
        }
        Arm { alternatives, captures, guard, body: self.statements(&arm.body) }
    }

    fn pattern(&mut self, pattern: &'a ast::Pattern, captured: &mut Captured<'a>) -> Pattern {
        match &pattern.kind {
            ast::PatternKind::Wildcard => Pattern::Wildcard,
            ast::PatternKind::Star(name) if name.text == "_" => Pattern::Wildcard,
            ast::PatternKind::Capture(name) | ast::PatternKind::Star(name) => {
                Pattern::Capture(self.temporary_for(name, captured))
            }
            ast::PatternKind::Literal(value) => Pattern::Literal(self.expr(value)),
            ast::PatternKind::Variant { owner, variant } => {
                Pattern::Variant { owner: self.read_name(owner), variant: variant.text.clone() }
            }
            ast::PatternKind::Struct { owner, variant, fields } => Pattern::Struct {
                owner: self.read_name(owner),
                owner_name: owner.text.clone(),
                variant: variant.as_ref().map(|variant| variant.text.clone()),
                fields: fields.iter().map(|field| (field.text.clone(), self.temporary_for(field, captured))).collect(),
            },
            ast::PatternKind::Sequence(items) => Pattern::Sequence {
                items: items.iter().map(|item| self.pattern(item, captured)).collect(),
                rest: items.iter().position(|item| matches!(item.kind, ast::PatternKind::Star(_))),
            },
        }
    }

    fn temporary_for(&mut self, name: &'a ast::Name, captured: &mut Captured<'a>) -> LocalId {
        let entry = captured.names.entry(&name.text).or_insert_with(|| Name {
            temporary: self.frame().temporary(&name.text, name.span),
            span: name.span,
            bound_by: 0,
        });
        if entry.bound_by + 1 == captured.alternatives {
            entry.bound_by += 1;
        }
        entry.temporary
    }
}

//! The known types of variables at the current point of a walk.

use catnipc_syntax::ast::Lambda;
use catnipc_syntax::source::Span;
use foldhash::HashMap;

use super::name_usage::{Assignments, NameUsage};
use super::ty::Ty;

/// A variable of a larger type is unknown: `a = tuple(a, a)` would double it on each line.
const LARGEST_TYPE: usize = 1_000;

pub struct Variables<'ast> {
    name_usage: &'ast NameUsage<'ast>,
    /// The top level, then the functions being walked.
    functions: Vec<Function<'ast>>,
    bindings: HashMap<&'ast str, Binding<'ast>>,
    /// What each change to `bindings` replaced.
    trail: Vec<(&'ast str, Option<Binding<'ast>>)>,
}

struct Function<'ast> {
    span: Span,
    assignments: &'ast Assignments<'ast>,
}

struct Binding<'ast> {
    ty: Ty<'ast>,
    /// An index in `Variables::functions`.
    owner: usize,
    is_parameter: bool,
}

/// A point of the walk to which the variables can be taken back.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl<'ast> Variables<'ast> {
    pub fn new(name_usage: &'ast NameUsage<'ast>, file: Span) -> Self {
        let functions = vec![Function { span: file, assignments: name_usage.assignments(None) }];
        Self { name_usage, functions, bindings: HashMap::default(), trail: Vec::new() }
    }

    pub fn exists(&self, name: &str) -> bool {
        self.bindings.contains_key(name)
    }

    /// The type of `name`, unless code that may run at any time assigns it too.
    pub fn known(&self, name: &str) -> Option<&Ty<'ast>> {
        let binding = self.bindings.get(name)?;
        // A function may be called after any assignment of the code around it.
        let around = &self.functions[binding.owner..self.functions.len() - 1];
        let assignments: usize = around.iter().map(|function| function.assignments.count(name)).sum();
        let is_stable = assignments <= usize::from(!binding.is_parameter)
            && !self.name_usage.has_outer_write(name, self.functions[binding.owner].span);
        is_stable.then_some(&binding.ty)
    }

    /// The type of `name`, if it is a parameter that is never assigned.
    pub fn constant_parameter(&self, name: &str) -> Option<&Ty<'ast>> {
        let binding = self.bindings.get(name)?;
        self.known(name).filter(|_| binding.is_parameter && self.functions[binding.owner].assignments.count(name) == 0)
    }

    pub fn assign(&mut self, name: &'ast str, ty: Ty<'ast>) {
        self.bind(name, if ty.size() <= LARGEST_TYPE { ty } else { Ty::Unknown }, false);
    }

    pub fn add_parameter(&mut self, name: &'ast str, ty: Ty<'ast>) {
        // Of two parameters with one name, the name means the first.
        if !self.bindings.get(name).is_some_and(|binding| self.is_local(binding)) {
            self.bind(name, ty, true);
        }
    }

    fn is_local(&self, binding: &Binding<'ast>) -> bool {
        binding.owner == self.functions.len() - 1
    }

    fn bind(&mut self, name: &'ast str, ty: Ty<'ast>, is_parameter: bool) {
        let replaced = self.bindings.insert(name, Binding { ty, owner: self.functions.len() - 1, is_parameter });
        self.trail.push((name, replaced));
    }

    /// Makes unknown every variable that the current function assigns within `span`.
    pub fn forget_assigned(&mut self, span: Span) {
        for name in self.functions[self.functions.len() - 1].assignments.within(span) {
            self.forget(&name.text);
        }
    }

    fn forget(&mut self, name: &'ast str) {
        if !self.bindings.get(name).is_some_and(|binding| self.is_local(binding) && binding.ty == Ty::Unknown) {
            self.assign(name, Ty::Unknown);
        }
    }

    /// Makes unknown the variables declared since `mark`, whose scope has ended.
    pub fn forget_declared(&mut self, mark: Mark) {
        for at in mark.0..self.trail.len() {
            let (name, replaced) = &self.trail[at];
            if !replaced.as_ref().is_some_and(|binding| self.is_local(binding)) {
                self.forget(name);
            }
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.trail.len())
    }

    pub fn undo(&mut self, mark: Mark) {
        for (name, replaced) in self.trail.drain(mark.0..).rev() {
            match replaced {
                Some(binding) => self.bindings.insert(name, binding),
                None => self.bindings.remove(name),
            };
        }
    }

    pub fn enter_function(&mut self, lambda: &Lambda) -> Mark {
        self.functions.push(Function { span: lambda.span, assignments: self.name_usage.assignments(Some(lambda)) });
        self.mark()
    }

    pub fn leave_function(&mut self, entry: Mark) {
        self.undo(entry);
        self.functions.pop();
    }
}

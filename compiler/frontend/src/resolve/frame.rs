//! The variables and the open scopes of one function, during its walk.

use catnipc_syntax::source::Span;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::flow::Flow;
use super::group::Membership;
use crate::hir::*;

pub(super) struct Frame<'a> {
    pub function: FunctionId,
    pub locals: PrimaryMap<LocalId, Local>,
    pub facts: SecondaryMap<LocalId, Facts>,
    pub captures: PrimaryMap<CaptureId, Capture>,
    pub flow: Flow,
    pub scopes: Vec<OpenScope<'a>>,
    /// The locals of each name, the innermost last.
    visible: HashMap<&'a str, SmallVec<[LocalId; 2]>>,
    /// The names read while no local of that name was visible. Assigning one changes the outer variable.
    pub read_first: HashSet<&'a str>,
    /// What each name met so far means without the locals.
    pub outer: HashMap<&'a str, Binding>,
    /// For the lambda of a definition, the name defined.
    pub own_name: Option<&'a str>,
    /// For the lambda of a definition, its group, as an index into `Resolver::groups`.
    pub group: Option<usize>,
    /// The captures that stand for other members of that group.
    pub member_captures: Vec<(&'a str, CaptureId)>,
    /// For an instance method of a struct, the struct and the first parameter.
    pub receiver: Option<(DeclarationId, LocalId)>,
}

/// What the walk has learnt about a local.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    pub assignment_sites: u32,
    /// Something looks at it where it may have no value, so its scope has to unset it.
    pub is_found_unset: bool,
    /// Declared by assignment in an inner scope of the top level, which makes it a global too.
    pub is_also_global: bool,
    /// For a function-typed parameter, an index into `Resolver::callbacks`.
    pub callback: Option<usize>,
}

/// What a name means at some place.
#[derive(Clone)]
pub(super) struct Binding {
    pub read: Read,
    /// If it is, or is a copy of, a function-typed parameter: an index into `Resolver::callbacks`.
    pub callback: Option<usize>,
}

pub(super) struct OpenScope<'a> {
    pub declared: Vec<(&'a str, LocalId)>,
    /// Where a definition in this scope belongs.
    pub membership: Option<Membership>,
}

pub(super) struct ClosedScope {
    pub declared: Vec<LocalId>,
    /// The locals that may have to be unset when the scope starts.
    pub to_unset: Vec<LocalId>,
}

impl<'a> Frame<'a> {
    pub fn new(function: FunctionId) -> Self {
        Self {
            function,
            locals: PrimaryMap::new(),
            facts: SecondaryMap::new(),
            captures: PrimaryMap::new(),
            flow: Flow::default(),
            scopes: Vec::new(),
            visible: HashMap::default(),
            read_first: HashSet::default(),
            outer: HashMap::default(),
            own_name: None,
            group: None,
            member_captures: Vec::new(),
            receiver: None,
        }
    }

    pub fn open_scope(&mut self, membership: Option<Membership>) {
        self.scopes.push(OpenScope { declared: Vec::new(), membership });
    }

    pub fn close_scope(&mut self) -> ClosedScope {
        let scope = self.scopes.pop().expect("scopes are opened and closed in pairs");
        for &(name, _) in &scope.declared {
            self.hide(name);
        }
        let declared: Vec<_> = scope.declared.into_iter().map(|(_, local)| local).collect();
        let may_be_unset = |&local: &LocalId| self.facts[local].is_found_unset || self.facts[local].is_also_global;
        ClosedScope { to_unset: declared.iter().copied().filter(may_be_unset).collect(), declared }
    }

    pub fn membership(&self) -> Option<Membership> {
        self.scopes.last()?.membership
    }

    /// A new local that no name refers to.
    pub fn temporary(&mut self, name: &str, span: Span) -> LocalId {
        self.locals.push(Local { name: name.to_owned(), span, is_temporary: true })
    }

    /// A new local of the innermost scope.
    pub fn declare(&mut self, name: &'a str, span: Span) -> LocalId {
        let local = self.locals.push(Local { name: name.to_owned(), span, is_temporary: false });
        self.scopes.last_mut().expect("a function is a scope").declared.push((name, local));
        self.show(name, local);
        local
    }

    /// Makes `name` mean `local` until [`Frame::hide`].
    pub fn show(&mut self, name: &'a str, local: LocalId) {
        self.visible.entry(name).or_default().push(local);
    }

    pub fn hide(&mut self, name: &str) {
        self.visible.get_mut(name).and_then(SmallVec::pop);
    }

    pub fn innermost(&self, name: &str) -> Option<LocalId> {
        self.visible.get(name)?.last().copied()
    }

    /// The locals that a read of `name` tries, and whether the last of them is sure to be set.
    pub fn candidates(&mut self, name: &str) -> (SmallVec<[Variable; 2]>, bool) {
        let mut chain = SmallVec::new();
        for &local in self.visible.get(name).into_iter().flatten().rev() {
            chain.push(Variable::Local(local));
            if self.flow.is_set(local) {
                return (chain, true);
            }
            self.facts[local].is_found_unset = true;
        }
        (chain, false)
    }

    /// The visible locals that satisfy `keep`, in order of declaration.
    pub fn list_visible(&mut self, keep: impl Fn(Facts) -> bool) -> Vec<(String, Variable)> {
        let mut listed = Vec::new();
        for &(name, local) in self.scopes.iter().flat_map(|scope| &scope.declared) {
            if self.innermost(name) == Some(local) && keep(self.facts[local]) {
                self.facts[local].is_found_unset |= !self.flow.is_set(local);
                listed.push((name.to_owned(), Variable::Local(local)));
            }
        }
        listed
    }

    pub fn add_capture(&mut self, name: &str, source: CaptureSource) -> CaptureId {
        self.captures.push(Capture { name: name.to_owned(), source, is_stored: false })
    }
}

//! The rules that say which variable a name means, when it is read and when it is assigned.

use super::frame::Binding;
use super::*;

impl<'a> Resolver<'a, '_> {
    pub(super) fn read(&mut self, name: &'a str) -> Binding {
        let frame = self.frame();
        if frame.innermost(name).is_none() {
            frame.read_first.insert(name);
        }
        let binding = self.lookup(self.frames.len() - 1, name);
        if let Some(&Variable::Global(global)) = binding.read.chain.last() {
            self.loader.program.globals[global].read_by_function |= self.in_function();
        }
        binding
    }

    pub(super) fn read_name(&mut self, name: &'a ast::Name) -> Expr {
        Expr::new(ExprKind::Read(self.read(&name.text).read), name.span)
    }

    /// What `name` means in the function at `depth`, at the place that its walk has reached.
    pub(super) fn lookup(&mut self, depth: usize, name: &'a str) -> Binding {
        let frame = &mut self.frames[depth];
        let Some(innermost) = frame.innermost(name) else {
            return self.outer(depth, name);
        };
        let callback = frame.facts[innermost].callback;
        let (mut chain, is_sure) = frame.candidates(name);
        if !is_sure {
            chain.extend(self.outer(depth, name).read.chain);
        }
        Binding { read: Read { chain }, callback }
    }

    /// What `name` means there if no local has it.
    fn outer(&mut self, depth: usize, name: &'a str) -> Binding {
        if let Some(known) = self.frames[depth].outer.get(name) {
            return known.clone();
        }
        let binding = if depth == 0 {
            Binding { read: Read::of(Variable::Global(self.global(name))), callback: None }
        } else if self.frames[depth].own_name == Some(name) {
            Binding { read: Read::of(Variable::SelfClosure), callback: None }
        } else {
            self.capture(depth, name)
        };
        self.frames[depth].outer.insert(name, binding.clone());
        binding
    }

    /// Gives the function at `depth` a capture for each variable that its parent would try, globals apart.
    fn capture(&mut self, depth: usize, name: &'a str) -> Binding {
        let mut binding = self.lookup(depth - 1, name);
        let frame = &mut self.frames[depth];
        let chain = &mut binding.read.chain;
        for variable in chain.iter_mut().filter(|variable| !matches!(variable, Variable::Global(_))) {
            *variable = Variable::Capture(frame.add_capture(name, CaptureSource::Copy(*variable)));
        }
        if frame.group.is_some_and(|group| self.groups[group].defines(name)) {
            let capture = match chain[0] {
                Variable::Capture(capture) => capture,
                _ => {
                    let capture = frame.add_capture(name, CaptureSource::Unset);
                    chain.insert(0, Variable::Capture(capture));
                    capture
                }
            };
            frame.member_captures.push((name, capture));
        }
        binding
    }

    /// The variable that an assignment, a name in an unpacking or a `with` binding stores to.
    pub(super) fn store(&mut self, name: &'a str, span: Span) -> Variable {
        if let Some(variable) = self.store_to_declared(name) {
            return variable;
        }
        if self.frame().read_first.contains(name) {
            return self.store_to_outer(name);
        }
        let is_top_level = !self.in_function();
        let frame = self.frame();
        let local = frame.declare(name, span);
        frame.facts[local].is_also_global = is_top_level;
        self.store_to_local(local)
    }

    /// The variable that a `match` capture or the binding of a handler stores to.
    pub(super) fn store_capture(&mut self, name: &'a str, span: Span) -> Variable {
        self.store_to_declared(name).unwrap_or_else(|| {
            let local = self.frame().declare(name, span);
            self.store_to_local(local)
        })
    }

    /// Stores to a visible variable. Those of the outermost scope of the top level are globals.
    fn store_to_declared(&mut self, name: &'a str) -> Option<Variable> {
        if let Some(local) = self.frame().innermost(name) {
            return Some(self.store_to_local(local));
        }
        let is_global = !self.in_function() && (self.frame().scopes.len() == 1 || self.declared.contains(name));
        is_global.then(|| Variable::Global(self.store_to_global(name)))
    }

    fn store_to_local(&mut self, local: LocalId) -> Variable {
        let frame = self.frame();
        frame.flow.set(local);
        frame.facts[local].assignment_sites += 1;
        let callback = frame.facts[local].callback;
        self.note_assigned(callback);
        Variable::Local(local)
    }

    fn store_to_outer(&mut self, name: &'a str) -> Variable {
        let binding = self.outer(self.frames.len() - 1, name);
        self.note_assigned(binding.callback);
        let capture = match binding.read.chain[0] {
            Variable::Global(global) => {
                self.count_store(global);
                return Variable::Global(global);
            }
            Variable::Capture(capture) => capture,
            Variable::SelfClosure => self.self_capture(name),
            Variable::Local(_) => unreachable!("an outer variable is not a local"),
        };
        self.frame().captures[capture].is_stored = true;
        Variable::Capture(capture)
    }

    /// The capture of a definition that assigns its own name. `finish` points its reads there too.
    fn self_capture(&mut self, name: &str) -> CaptureId {
        let frame = self.frames.last_mut().expect("a definition is being walked");
        *self.self_captures.entry(frame.function).or_insert_with(|| frame.add_capture(name, CaptureSource::Itself))
    }

    fn note_assigned(&mut self, callback: Option<usize>) {
        if let Some(callback) = callback {
            self.callbacks[callback].is_assigned = true;
        }
    }

    /// Declares the global `name`, whatever locals are visible, and counts a store to it.
    pub(super) fn store_to_global(&mut self, name: &str) -> GlobalId {
        if !self.declared.contains(name) {
            self.declared.insert(name.to_owned());
        }
        let global = self.global(name);
        self.count_store(global);
        global
    }

    pub(super) fn count_store(&mut self, global: GlobalId) {
        self.loader.count_store(global, self.in_function());
    }

    pub(super) fn global(&mut self, name: &str) -> GlobalId {
        self.loader.global(self.module, Namespace::Value, name)
    }

    /// `globals()`. At the top level it sees the variables of open scopes that are globals too.
    pub(super) fn list_globals(&mut self) -> ExprKind {
        self.function_lists_globals |= self.in_function();
        ExprKind::Variables { globals: true, named: self.frame().list_visible(|facts| facts.is_also_global) }
    }

    /// `locals()`. The visible variables of the enclosing functions follow the function's own.
    pub(super) fn list_locals(&mut self) -> ExprKind {
        let mut named = self.frame().list_visible(|_| true);
        let depth = self.frames.len() - 1;
        let scopes = self.frames[..depth].iter().skip(1).flat_map(|frame| &frame.scopes);
        let enclosing: Vec<_> = scopes.flat_map(|scope| &scope.declared).map(|&(name, _)| name).collect();
        for name in enclosing {
            if named.iter().all(|(listed, _)| listed != name)
                && let Some(capture @ Variable::Capture(_)) = self.outer(depth, name).read.single()
            {
                named.push((name.to_owned(), capture));
            }
        }
        ExprKind::Variables { globals: !self.in_function(), named }
    }
}

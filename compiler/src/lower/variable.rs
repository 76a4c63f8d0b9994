//! Variables: where each lives, the fallbacks of an unset one, unpacking, and the making of closures.

use catnipc_abi::descriptor::Intrinsic;
use catnipc_abi::metadata::Constant;
use catnipc_frontend::hir::{self, CaptureSource, FunctionId, GlobalId, LocalId, Read, Target, Variable};
use catnipc_runtime::operations::Operation;

use super::{Lowering, spills};
use crate::ssa::{Const, Op, Repr, Val, Var};

/// Beyond this many globals, those that are assigned once stay in memory: thousands of values that
/// are all live at once would make register allocation quadratic.
const MANY_GLOBALS: usize = 200;

/// The name of the builtin that `expr` surely reads.
pub(super) fn builtin_read_by<'h>(hir: &'h hir::Program, expr: &hir::Expr) -> Option<&'h str> {
    let hir::ExprKind::Read(read) = &expr.kind else { return None };
    let Variable::Global(global) = read.single()? else { return None };
    let global = &hir.globals[global];
    (global.assignment_sites == 0).then_some(&global.name)
}

/// The intrinsic that `expr` is sure to read.
pub(super) fn intrinsic_read_by(hir: &hir::Program, expr: &hir::Expr) -> Option<Intrinsic> {
    hir.catalogue.intrinsic(builtin_read_by(hir, expr)?)
}

impl Lowering<'_, '_> {
    fn local(&mut self, local: LocalId) -> Var {
        *self.locals[local].get_or_insert_with(|| self.b.variable(Repr::Boxed))
    }

    /// Chooses the variables that stay in memory, and makes the frame if a local is among them.
    pub(super) fn spill(&mut self) {
        let may_spill = |variable| match variable {
            // A slot would keep a value beyond the end of its scope.
            Variable::Local(local) => {
                !self.source.locals[local].is_temporary && !self.shared.lifetimes.is_held(self.holder(variable))
            }
            Variable::Global(global) => self.is_own(global) && self.shared.hir.globals[global].assignment_sites > 1,
            Variable::Capture(_) | Variable::SelfClosure => false,
        };
        let mut slots = 0;
        for variable in spills::of(self.shared.hir, self.source, may_spill) {
            self.spilled.insert(variable, slots);
            slots += u32::from(matches!(variable, Variable::Local(_)));
        }
        self.frame = (slots > 0).then(|| self.run_with(Operation::MakeFrame, slots, &[]));
    }

    /// The frame and the slot of a local that is spilled.
    fn slot(&self, local: Variable) -> Option<(Val, u32)> {
        Some((self.frame?, *self.spilled.get(&local)?))
    }

    /// Returns the SSA variable in which the top level keeps a global, if no function assigns that global.
    fn own_global(&mut self, id: GlobalId) -> Option<Var> {
        self.is_own(id).then(|| *self.own_globals.entry(id).or_insert_with(|| self.b.variable(Repr::Boxed)))
    }

    fn is_own(&self, id: GlobalId) -> bool {
        let global = &self.shared.hir.globals[id];
        let is_worth_it = global.assignment_sites > 1 || self.module.bound.len() <= MANY_GLOBALS;
        self.is_top_level()
            && !global.written_by_function
            && is_worth_it
            && !self.spilled.contains_key(&Variable::Global(id))
    }

    /// Whether nothing reads a global from memory.
    pub(super) fn is_only_a_variable(&self, id: GlobalId) -> bool {
        self.is_own(id) && !self.shared.hir.globals[id].read_by_function && !self.shared.definitions.contains(&id)
    }

    fn is_fixed(&self, global: GlobalId) -> bool {
        let times = &self.shared.times;
        if self.is_top_level() {
            times.is_fixed_at(global, self.statement)
        } else {
            times.is_fixed_for(global, self.id)
        }
    }

    /// The value of a variable, which may be unset.
    pub(super) fn load(&mut self, variable: Variable) -> Val {
        match variable {
            Variable::Local(_) if let Some((frame, slot)) = self.slot(variable) => {
                self.run_with(Operation::GetSlot, slot, &[frame])
            }
            Variable::Local(local) => {
                let variable = self.local(local);
                self.b.read(variable)
            }
            Variable::Capture(capture) => {
                let value = self.run_with(Operation::GetCapture, capture.as_u32(), &[self.closure]);
                self.survey(self.holder(variable), value);
                value
            }
            Variable::SelfClosure if self.shared.constant_functions.contains(self.id) => self.constant_closure(self.id),
            Variable::SelfClosure => self.closure,
            Variable::Global(global) if self.shared.hir.globals[global].assignment_sites == 0 => {
                self.b.constant(Const::UNSET)
            }
            Variable::Global(global) => match self.own_global(global) {
                Some(variable) => self.b.read(variable),
                None if self.is_fixed(global) => self.b.emit(Op::FixedGlobal(global), &[]),
                None => self.b.emit(Op::LoadGlobal(global), &[]),
            },
        }
    }

    pub(super) fn store(&mut self, variable: Variable, value: Val) {
        let holder = self.holder(variable);
        match variable {
            Variable::Local(_) if let Some((frame, slot)) = self.slot(variable) => {
                self.survey(holder, value);
                self.run_with(Operation::SetSlot, slot, &[frame, value]);
            }
            Variable::Local(local) => {
                if !self.source.locals[local].is_temporary {
                    self.hold(holder, value);
                }
                let variable = self.local(local);
                self.b.write(variable, value);
            }
            Variable::Capture(capture) => {
                self.survey(holder, value);
                self.run_with(Operation::SetCapture, capture.as_u32(), &[self.closure, value]);
            }
            Variable::SelfClosure => {
                unreachable!("the resolver gives a capture to a function that assigns its own name")
            }
            Variable::Global(global) => {
                if let Some(variable) = self.own_global(global) {
                    self.b.write(variable, value);
                }
                if self.is_only_a_variable(global) {
                    self.hold(holder, value);
                } else {
                    self.survey(holder, value);
                    self.b.emit(Op::StoreGlobal(global), &[value]);
                }
            }
        }
    }

    /// Starts a module afresh, whatever a run that raised has left in its globals.
    pub(super) fn unset_globals(&mut self) {
        let unset = self.b.constant(Const::UNSET);
        for &global in &self.module.bound {
            if !self.shared.times.is_fixed_at(global, usize::MAX) {
                self.store(Variable::Global(global), unset);
            }
        }
    }

    /// `value` if it is set, else what `otherwise` gives.
    pub(super) fn unless_unset(&mut self, value: Val, otherwise: impl FnOnce(&mut Self) -> Val) -> Val {
        match self.b.func.as_constant(value) {
            Some(Const::UNSET) => return otherwise(self),
            Some(_) => return value,
            None => {}
        }
        let (join, unset) = (self.join(), self.b.block());
        let present = self.present_or_branch(value, unset);
        self.arrive(join, present);
        self.b.switch_to(unset);
        let fallback = otherwise(self);
        self.conclude(join, fallback)
    }

    /// Runs `action` on `value` if that is set.
    pub(super) fn if_set(&mut self, value: Val, action: impl FnOnce(&mut Self, Val)) {
        let done = self.b.block();
        let present = self.present_or_branch(value, done);
        action(self, present);
        self.b.continue_at(done);
    }

    pub(super) fn read(&mut self, read: &Read) -> Val {
        self.first_set(&read.chain, true)
    }

    /// The value of a read, or unset where that would raise `NameError`.
    pub(super) fn read_or_unset(&mut self, expr: &hir::Expr) -> Val {
        match &expr.kind {
            hir::ExprKind::Read(read) => self.first_set(&read.chain, false),
            _ => self.value(expr),
        }
    }

    fn first_set(&mut self, chain: &[Variable], raises: bool) -> Val {
        let value = self.load(chain[0]);
        match (chain[0], &chain[1..]) {
            (Variable::Global(global), _) if self.is_fixed(global) => value,
            (Variable::Global(global), _) => self.unless_unset(value, |this| this.builtin_or_unknown(global, raises)),
            (_, []) => value,
            (_, rest) => self.unless_unset(value, |this| this.first_set(rest, raises)),
        }
    }

    fn builtin(&mut self, id: GlobalId) -> Option<Const> {
        let (global, tables) = (&self.shared.hir.globals[id], &mut self.shared.tables);
        *self.shared.builtins.entry(id).or_insert_with(|| tables.builtin(&global.name, global.module))
    }

    fn builtin_or_unknown(&mut self, global: GlobalId, raises: bool) -> Val {
        match self.builtin(global) {
            Some(builtin) => self.b.constant(builtin),
            None if raises => {
                let name = self.shared.tables.name(&self.shared.hir.globals[global].name);
                self.fail(Op::Runtime(Operation::RaiseUnknownName, name.into()), &[])
            }
            None => self.b.constant(Const::UNSET),
        }
    }

    pub(super) fn assign(&mut self, target: &Target, value: Val) {
        let mut stores = Vec::new();
        self.unpack(target, value, &mut stores);
        for (variable, value) in stores {
            self.store(variable, value);
        }
    }

    fn unpack(&mut self, target: &Target, value: Val, stores: &mut Vec<(Variable, Val)>) {
        match target {
            Target::Variable(variable) => stores.push((*variable, value)),
            Target::Unpack { slots, rest } => {
                let items = self.items_of(value, slots.len(), *rest, [Operation::Unpack, Operation::UnpackStarred]);
                for (at, slot) in slots.iter().enumerate() {
                    let item = self.run_with(Operation::TupleItem, at as u32, &[items]);
                    self.unpack(slot, item, stores);
                }
            }
        }
    }

    /// Splits `value` into a tuple of `count` items, by the operation that suits `rest`.
    pub(super) fn items_of(
        &mut self,
        value: Val,
        count: usize,
        rest: Option<usize>,
        [exact, starred]: [Operation; 2],
    ) -> Val {
        match rest.map(|star| self.b.constant(Const::Int(star as i64))) {
            Some(star) => self.run_with(starred, count as u32, &[value, star]),
            None => self.run_with(exact, count as u32, &[value]),
        }
    }

    fn constant_closure(&mut self, function: FunctionId) -> Val {
        let constant = self.shared.tables.constant(Constant::Function(function));
        self.b.constant(constant)
    }

    pub(super) fn lambda(&mut self, function: FunctionId) -> Val {
        let captures = &self.shared.hir.functions[function].captures;
        if captures.is_empty() && self.is_top_level() && self.repetition == 0 {
            self.shared.constant_functions.insert(function);
            return self.constant_closure(function);
        }
        let contents = captures.values().map(|capture| match capture.source {
            CaptureSource::Copy(variable) => self.load(variable),
            CaptureSource::Itself | CaptureSource::Unset => self.b.constant(Const::UNSET),
        });
        let contents: Vec<Val> = contents.collect();
        let closure = self.run_with(Operation::MakeClosure, function, &contents);
        for (capture, _) in captures.iter().filter(|(_, capture)| capture.source == CaptureSource::Itself) {
            self.run_with(Operation::SetCapture, capture.as_u32(), &[closure, closure]);
        }
        closure
    }

    pub(super) fn set_capture(&mut self, set: &hir::SetCapture) {
        let closure = self.load(Variable::Local(set.closure));
        self.if_set(closure, |this, closure| {
            let value = this.load(Variable::Local(set.value));
            this.run_with(Operation::SetCapture, set.capture.as_u32(), &[closure, value]);
        });
    }

    /// A new dict of those variables that are set.
    pub(super) fn variables(&mut self, with_globals: bool, named: &[(String, Variable)]) -> Val {
        let hir = self.shared.hir;
        let globals = self
            .module
            .bound
            .iter()
            .filter(|_| with_globals)
            .map(|&global| (&*hir.globals[global].name, Variable::Global(global)));
        let all: Vec<_> = globals.chain(named.iter().map(|(name, variable)| (name.as_str(), *variable))).collect();
        let values: Vec<Val> = all.iter().map(|&(_, variable)| self.load(variable)).collect();
        let shape = self.shape(None, all.iter().map(|&(name, _)| name));
        self.run_with(Operation::VariablesDict, shape, &values)
    }
}

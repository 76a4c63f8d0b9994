//! What may happen to the objects that have escaped: Python, or code that the analysis has lost sight of, may store in
//! them, return them, and call them.

use std::collections::BTreeSet;

use super::{ESCAPED, Object, Operand, Part, Set, Solver, union};

impl Solver<'_> {
    /// The step of [`super::Position::UNKNOWN_CODE`].
    pub(super) fn unknown_code(&mut self) {
        let unknown = BTreeSet::from([Object::Unknown]);
        let mut escaped = BTreeSet::clone(&self.get(ESCAPED));
        escaped.remove(&Object::Unknown);
        let mut further = self.gather(&escaped, Set::Contents);
        further.extend(self.gather(&escaped, Set::Callbacks));
        further.extend(self.gather(&escaped, Set::Sources));
        for &object in escaped.iter().filter(|object| !object.is_function()) {
            self.store(object, Part::Items, &unknown);
        }
        let mut functions = BTreeSet::from_iter(escaped.iter().copied().filter(Object::is_function));
        if escaped.iter().any(|object| matches!(object, Object::Instance(..) | Object::Type(_))) {
            functions.extend(self.methods(&escaped, Set::AllMethods));
        }
        further.extend(self.call_back(&functions, &unknown));
        self.add(ESCAPED, &further);
    }

    /// Notes that the current instruction runs unknown code, and returns its result.
    pub(super) fn use_unknown(&mut self) -> BTreeSet<Object> {
        (self.step.runs_unknown_code, self.step.may_return_old_object) = (true, true);
        BTreeSet::from([Object::Unknown])
    }

    /// Applies an operator of an unknown object to the operands, if one of them may be such an object.
    pub(super) fn ask_unknown(&mut self, operands: &[Operand]) -> BTreeSet<Object> {
        if !operands.iter().any(|operand| operand.objects.contains(&Object::Unknown)) {
            return BTreeSet::new();
        }
        self.keep(operands);
        self.add(ESCAPED, &union(operands));
        self.use_unknown()
    }

    /// Calls an unknown function, which may read, change and keep what it is given.
    pub(super) fn run_unknown(&mut self, given: &[Operand]) -> BTreeSet<Object> {
        self.keep(given);
        self.read_deeply(given);
        self.add(ESCAPED, &union(given));
        for operand in given {
            self.write(&operand.only(|object| !object.is_function()), Part::Items, &BTreeSet::new());
        }
        self.use_unknown()
    }
}

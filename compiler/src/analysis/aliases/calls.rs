//! Calls and attributes: which functions a call may reach, and what flows into their parameters.

use std::collections::BTreeSet;

use catnipc_abi::Name;
use catnipc_abi::binding::{Source, binding_plan};
use catnipc_abi::ids::DeclarationId;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::{FieldInfo, Payload};

use super::{Call, Object, Operand, Part, Set, Solver, union};
use crate::ssa::FunctionId;

impl Solver<'_> {
    /// Runs a function on one argument for each parameter.
    pub(super) fn enter(&mut self, callee: FunctionId, arguments: Vec<Operand>) -> BTreeSet<Object> {
        for (&param, argument) in self.program.functions[callee].params()[1..].iter().zip(&arguments) {
            self.add(Set::Value(callee, param), &argument.objects);
        }
        self.step.calls.push(Call { callee, arguments });
        BTreeSet::clone(&self.get(Set::Result(callee)))
    }

    /// The values of `keywords` are the last of `arguments`.
    pub(super) fn call(&mut self, callee: &Operand, arguments: &[Operand], keywords: &[Name]) -> BTreeSet<Object> {
        let (made, others): (BTreeSet<_>, _) = callee.objects.iter().partition(|it| matches!(it, Object::Made(_)));
        let mut results = if made.is_empty() { BTreeSet::new() } else { self.call_made(&made, arguments) };
        for object in others {
            results.extend(self.call_object(object, arguments, keywords));
        }
        results
    }

    /// Calls objects of the library. One may run its functions on the arguments bound to it, take its arguments apart as
    /// `itemgetter(0)` does, or wrap them as a named tuple does.
    fn call_made(&mut self, callees: &BTreeSet<Object>, arguments: &[Operand]) -> BTreeSet<Object> {
        self.step.may_return_old_object = true;
        self.run_callbacks(callees, arguments);
        self.keep(arguments);
        let bound = Operand::indirect(self.gather(callees, Set::Sources));
        self.read_deeply(&[bound]);
        let reached = self.read_deeply(arguments);
        let mut results = self.items(callees);
        results.extend(self.contents(&union(arguments)));
        results.extend(self.make(&reached));
        results
    }

    fn call_bound(&mut self, method: Object, name: Name, arguments: &[Operand], keywords: &[Name]) -> BTreeSet<Object> {
        let receiver = Operand::indirect(self.items(&BTreeSet::from([method])));
        self.call_method(name, &[&[receiver], arguments].concat(), keywords)
    }

    fn call_object(&mut self, callee: Object, arguments: &[Operand], keywords: &[Name]) -> BTreeSet<Object> {
        let metadata = &self.program.tables.metadata;
        match callee {
            Object::Closure(function) => {
                let positional = arguments.len() - keywords.len();
                let bind = |source| match source {
                    Source::Argument(at) => arguments[at].clone(),
                    Source::Surplus(from) => {
                        self.keep(&arguments[from..positional]);
                        Operand::indirect(self.make(&union(&arguments[from..positional])))
                    }
                    Source::Default | Source::Missing => Operand::default(),
                };
                let bound = binding_plan(&metadata.functions[function], positional, keywords).map(bind).collect();
                self.enter(function, bound)
            }
            Object::Type(id) => {
                // Inherited fields come first, and which they are is known only when the declaration runs.
                let declaration = &metadata.declarations[id];
                let fields = if declaration.parents.is_empty() { &declaration.fields[..] } else { &[] };
                let instance = Operand::indirect(self.construct(id, fields, arguments, keywords));
                let initialisers = self.methods(&instance.objects, |of| Set::Methods(of, Name::INIT));
                let first_call = self.step.calls.len();
                self.call(&Operand::indirect(initialisers), std::slice::from_ref(&instance), &[]);
                // The instance is new, so the caller is not charged with what `init` does to it.
                for receiver in self.step.calls[first_call..].iter_mut().filter_map(|it| it.arguments.first_mut()) {
                    *receiver = receiver.only(|object| !instance.objects.contains(object));
                }
                BTreeSet::clone(&instance.objects)
            }
            Object::BoundMethod(_, name) if self.called.insert(callee) => {
                self.call_bound(callee, name, arguments, keywords)
            }
            Object::BoundMethod(..) => self.call_back(&BTreeSet::from([callee]), &union(arguments)),
            Object::Builtin(module, name) => self.call_builtin(module, name, arguments, keywords),
            Object::Made(_) => self.call_made(&BTreeSet::from([callee]), arguments),
            // It may be a bound method of any object that has escaped.
            Object::Unknown => self.run_unknown(&[&[Operand::indirect(BTreeSet::from([callee]))], arguments].concat()),
            _ => BTreeSet::new(),
        }
    }

    /// Calls each of `callees` on behalf of the library, which may pass any of `passed` for any parameter.
    ///
    /// Callbacks may call each other in any pattern. Each is evaluated once for the current instruction, on all that
    /// the instruction passes to it.
    pub(super) fn call_back(&mut self, callees: &BTreeSet<Object>, passed: &BTreeSet<Object>) -> BTreeSet<Object> {
        let mut results = BTreeSet::new();
        for &callee in callees {
            let (input, output) = (Set::PassedTo(self.position, callee), Set::GivenBy(self.position, callee));
            self.add(input, passed);
            if self.called_back.insert(callee) {
                let arguments = vec![Operand { value: None, objects: self.get(input) }; self.widest_call];
                let given = match callee {
                    Object::BoundMethod(_, name) => self.call_bound(callee, name, &arguments, &[]),
                    _ => self.call_object(callee, &arguments, &[]),
                };
                self.add(output, &given);
            }
            results.extend(self.get(output).iter());
        }
        results
    }

    pub(super) fn may_use_outside(&mut self, objects: &BTreeSet<Object>) -> bool {
        !self.gather(objects, Set::Outside).is_empty()
    }

    /// Runs the functions that `holders` have kept, on their own items and on `arguments`. The results join the items.
    pub(super) fn run_callbacks(&mut self, holders: &BTreeSet<Object>, arguments: &[Operand]) {
        self.step.touches_outside |= self.may_use_outside(holders);
        let holders = self.with_callbacks(holders);
        if holders.is_empty() {
            return;
        }
        let (callbacks, mut passed) = (self.gather(&holders, Set::Callbacks), self.items(&holders));
        passed.extend(union(arguments));
        let results = self.call_back(&callbacks, &passed);
        for holder in holders {
            self.store(holder, Part::Items, &results);
        }
    }

    pub(super) fn with_callbacks(&mut self, objects: &BTreeSet<Object>) -> BTreeSet<Object> {
        objects.iter().copied().filter(|&object| !self.get(Set::Callbacks(object)).is_empty()).collect()
    }

    /// Returns the instance that the current instruction makes. An argument that fills none of `fields` may fill any.
    fn construct(
        &mut self,
        id: DeclarationId,
        fields: &[FieldInfo],
        arguments: &[Operand],
        keywords: &[Name],
    ) -> BTreeSet<Object> {
        let (instance, positional) = (Object::Instance(self.position, id), arguments.len() - keywords.len());
        for (at, argument) in arguments.iter().enumerate() {
            let name =
                if at < positional { fields.get(at).map(|field| field.name) } else { Some(keywords[at - positional]) };
            self.store(instance, name.map_or(Part::Items, Part::Field), &argument.objects);
        }
        self.keep(arguments);
        let defaults = self.get(Set::Part(Object::Type(id), Part::Items));
        self.store(instance, Part::Items, &defaults);
        BTreeSet::from([instance])
    }

    pub(super) fn new_instance(&mut self, type_id: TypeId, values: &[Operand]) -> BTreeSet<Object> {
        for (declaration, number) in self.program.tables.metadata.declarations.iter().zip(0..) {
            let id = DeclarationId::from_u32(number);
            if declaration.type_id == Some(type_id) {
                let fields = if declaration.parents.is_empty() { &declaration.fields[..] } else { &[] };
                return self.construct(id, fields, values, &[]);
            }
            for variant in &declaration.variants {
                if let Payload::Fields { type_id: own, fields } = &variant.payload
                    && *own == Some(type_id)
                {
                    return self.construct(id, fields, values, &[]);
                }
            }
        }
        unreachable!("every type id of an instance belongs to a declaration")
    }

    /// Returns one set of methods, gathered over the types of `receivers`, their ancestors, and every trait and union.
    pub(super) fn methods(&mut self, receivers: &BTreeSet<Object>, set: impl Fn(Object) -> Set) -> BTreeSet<Object> {
        let type_of = |receiver: &Object| match *receiver {
            Object::Instance(_, id) | Object::Type(id) => Some(Object::Type(id)),
            _ => None,
        };
        let mut types: BTreeSet<_> = receivers.iter().filter_map(type_of).collect();
        types.extend(self.gather(&types.clone(), Set::Ancestors));
        types.insert(Object::AnyType);
        self.gather(&types, set)
    }

    /// Runs the overloads of the instances among `operands`, on any of those.
    pub(super) fn run_overloads(&mut self, operands: &BTreeSet<Object>) -> BTreeSet<Object> {
        let overloads = self.methods(operands, Set::Overloads);
        self.call_with_receivers(&overloads, operands)
    }

    /// Calls `methods` with an instance among `passed` first, and then any of `passed`.
    pub(super) fn call_with_receivers(
        &mut self,
        methods: &BTreeSet<Object>,
        passed: &BTreeSet<Object>,
    ) -> BTreeSet<Object> {
        if methods.is_empty() {
            return BTreeSet::new();
        }
        let mut arguments = vec![Operand::indirect(passed.clone()); self.widest_call];
        arguments[0] = arguments[0].only(Object::is_instance);
        self.call(&Operand::indirect(methods.clone()), &arguments, &[])
    }

    /// Returns what `owner.name` holds, other than a method that takes the owner.
    fn member(&mut self, owner: &Operand, name: Name) -> BTreeSet<Object> {
        let field = |of| Set::Part(of, Part::Field(name));
        let mut found = self.gather(&owner.objects, field);
        found.extend(self.methods(&owner.objects, field));
        for &object in owner.objects.iter() {
            let own = BTreeSet::from([object]);
            match object {
                Object::Instance(..) => found.extend(self.items(&own)),
                Object::Made(_) | Object::Builtin(..) if !self.is_library_method(name) => {
                    found.extend(self.items(&own));
                    found.insert(object);
                }
                // A union's variant constructs one of its instances.
                Object::Type(id)
                    if self.program.tables.metadata.declarations[id].variants.iter().any(|it| it.name == name) =>
                {
                    found.insert(object);
                }
                Object::File(_) => {
                    let exports = self.items(&own);
                    found.extend(self.gather(&exports, field));
                }
                Object::Library(module) => {
                    found.extend(self.items(&own));
                    found.insert(self.library_member(module, name));
                }
                _ => {}
            }
        }
        found
    }

    pub(super) fn attribute(&mut self, owner: &Operand, name: Name) -> BTreeSet<Object> {
        self.read(owner, Some(Part::Field(name)));
        self.step.may_return_old_object = true;
        let mut found = self.member(owner, name);
        found.extend(self.ask_unknown(std::slice::from_ref(owner)));
        if self.may_have_python_attributes(owner) {
            found.extend(self.use_unknown());
        }
        let may_be_plain = owner.objects.iter().all(|object| !object.is_instance());
        if self.is_library_method(name) && may_be_plain
            || !self.methods(&owner.objects, |of| Set::Methods(of, name)).is_empty()
        {
            let bound = Object::BoundMethod(self.position, name);
            self.keep([owner]);
            self.store(bound, Part::Items, &owner.objects);
            found.insert(bound);
        }
        found
    }

    /// The receiver is the first of `arguments`.
    pub(super) fn call_method(&mut self, name: Name, arguments: &[Operand], keywords: &[Name]) -> BTreeSet<Object> {
        let (receiver, others) = (&arguments[0], &arguments[1..]);
        let with_receiver = |is_kept: fn(&Object) -> bool| [&[receiver.only(is_kept)], others].concat();

        let declared = self.methods(&receiver.objects, |of| Set::Methods(of, name));
        let mut results = self.call(&Operand::indirect(declared), &with_receiver(Object::is_instance), keywords);

        let held = self.member(receiver, name);
        self.read(&receiver.only(|object| !matches!(object, Object::Made(_))), Some(Part::Field(name)));
        results.extend(self.call(&Operand::indirect(held), others, keywords));

        // A receiver that is no object may be a string.
        let of_library = with_receiver(|object| matches!(object, Object::Made(_) | Object::Builtin(..)));
        results.extend(self.call_library_method(name, &of_library, keywords));
        if receiver.objects.contains(&Object::Unknown) {
            results.extend(self.run_unknown(&with_receiver(|object| *object == Object::Unknown)));
        }
        if self.may_have_python_attributes(receiver) {
            results.extend(self.run_unknown(others));
        }
        results
    }

    /// Whether the operand may be a function whose attributes Python keeps.
    pub(super) fn may_have_python_attributes(&self, operand: &Operand) -> bool {
        self.program.tables.metadata.meets_python()
            && operand.objects.iter().any(|object| matches!(object, Object::Closure(_)))
    }
}

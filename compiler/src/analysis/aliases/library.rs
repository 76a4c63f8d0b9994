//! What a call of the library does to objects, by its descriptor.

use std::collections::BTreeSet;

use catnipc_abi::Name;
use catnipc_abi::descriptor::{
    Argument, Descriptor, Entry, EntryKind, Flow, Intrinsic, Parameter, Reflection, State, Streams, UserCode,
};
use catnipc_abi::value_type::Type;
use catnipc_runtime::host::standard::Standard;
use catnipc_runtime::operations::Operation as O;

use super::{ESCAPED, Object, Operand, Part, Set, Solver, union};
use crate::ssa::{Op, Program};

/// Stands for a member of the library that has no descriptor.
const UNKNOWN: Descriptor = Descriptor::unknown("", Parameter::VARIADIC, Type::ANY);

const STREAMS_MODULE: &str = "sys";

/// Whether anything can put another object in the place of a standard stream.
pub(super) fn may_replace_streams(program: &Program) -> bool {
    let tables = &program.tables;
    let is_stored =
        |stream: Standard| tables.names.find(stream.name()).is_some_and(|it| program.stored_names.contains(&it));
    let imports_streams = tables.names.find(STREAMS_MODULE).is_some_and(|module| tables.imports.contains(&module));
    let replaces =
        |it: &Descriptor| it.streams == Streams::Replaces || imports_streams && it.reflection == Reflection::Stores;
    tables.metadata.meets_python()
        || imports_streams && Standard::ALL.into_iter().any(is_stored)
        || tables.named_descriptors().any(replaces)
}

impl Solver<'_> {
    pub(super) fn import_library(&mut self, name: Name) -> BTreeSet<Object> {
        let tables = &self.program.tables;
        self.step.may_return_old_object = true;
        if tables.is_library_module(name) { BTreeSet::from([Object::Library(name)]) } else { self.use_unknown() }
    }

    pub(super) fn library_member(&self, module: Name, name: Name) -> Object {
        let tables = &self.program.tables;
        match tables.library_member(module, name).map(|member| &member.kind) {
            Some(EntryKind::Submodule(path)) if let Some(path) = tables.names.find(path) => Object::Library(path),
            None if tables.metadata.meets_python() => Object::Unknown,
            _ if self.is_stream(module, name) && self.may_replace_streams => Object::Unknown,
            _ => Object::Builtin(Some(module), name),
        }
    }

    /// Whether a member is `sys.stdin`, `sys.stdout` or `sys.stderr`. What is put in the place of one escapes, since the
    /// library calls its methods from anywhere.
    pub(super) fn is_stream(&self, module: Name, name: Name) -> bool {
        let names = &self.program.tables.names;
        names.text(module) == STREAMS_MODULE && Standard::ALL.iter().any(|stream| stream.name() == names.text(name))
    }

    pub(super) fn is_library_method(&self, name: Name) -> bool {
        let tables = &self.program.tables;
        tables.catalogue.methods_named(tables.names.text(name)).next().is_some()
    }

    fn entry(&self, module: Option<Name>, name: Name) -> Option<&'static Entry> {
        let (catalogue, names) = (self.program.tables.catalogue, &self.program.tables.names);
        match module {
            Some(module) => catalogue.module(names.text(module)).and_then(|module| module.member(names.text(name))),
            None => catalogue.global(names.text(name)),
        }
    }

    /// Whether a later call of `function` may do more than read its arguments and wrap them.
    fn has_effects(&self, function: Object) -> bool {
        let Object::Builtin(module, name) = function else { return true };
        let descriptor = self.entry(module, name).and_then(|entry| entry.descriptor.as_ref());
        descriptor.is_some_and(|it| it.changes_any() || it.touches_outside_state() || it.user_code > UserCode::Operands)
    }

    pub(super) fn call_builtin(
        &mut self,
        module: Option<Name>,
        name: Name,
        arguments: &[Operand],
        keywords: &[Name],
    ) -> BTreeSet<Object> {
        let entry = self.entry(module, name);
        let descriptor = entry.and_then(|entry| entry.descriptor.as_ref()).unwrap_or(&UNKNOWN);
        let mut results = self.apply(descriptor, arguments, keywords);
        // A type returns its argument only if that cannot change, and a copy then stands for it as well.
        if entry.is_some_and(|entry| matches!(entry.kind, EntryKind::Type { .. })) {
            results.retain(|&object| object == Object::Made(self.position) || !matches!(object, Object::Made(_)));
        }
        results
    }

    /// Calls each method of that name that the receiver, the first of `arguments`, may have.
    pub(super) fn call_library_method(
        &mut self,
        name: Name,
        arguments: &[Operand],
        keywords: &[Name],
    ) -> BTreeSet<Object> {
        let tables = &self.program.tables;
        let (text, receivers) = (tables.names.text(name), &arguments[0].objects);
        let kinds = receivers.iter().fold(Type::SCALAR, |kinds, receiver| kinds | self.kinds_of(receiver));
        let mut results = BTreeSet::new();
        for table in &tables.catalogue.method_tables {
            let may_apply = table.receiver.may_be(kinds) || kinds.may_be(Type::OTHER);
            if let Some(descriptor) = table.method(text).filter(|_| may_apply) {
                results.extend(self.apply(descriptor, arguments, keywords));
            }
        }
        // The receiver may be a type or a module, as in `list.append(items, x)` and `os.path.join(a, b)`.
        let mut functions = Vec::new();
        if receivers.iter().any(|receiver| matches!(receiver, Object::Builtin(..))) {
            functions.extend(tables.catalogue.methods_named(text).chain(tables.catalogue.members_named(text)));
        }
        for descriptor in &functions {
            results.extend(self.apply(descriptor, &arguments[1..], keywords));
        }
        // An object may make up a method when it is asked.
        if !receivers.is_empty() && functions.is_empty() && !self.is_library_method(name) {
            results.extend(self.apply(&UNKNOWN, arguments, keywords));
        }
        results
    }

    pub(super) fn may_be_streams_module(&self, objects: &BTreeSet<Object>) -> bool {
        self.program.tables.names.find(STREAMS_MODULE).is_some_and(|module| objects.contains(&Object::Library(module)))
    }

    /// The kinds that an object may have. Only that of a literal is known.
    fn kinds_of(&self, object: &Object) -> Type {
        let &Object::Made(position) = object else { return Type::ANY };
        let inst = self.program.functions[position.function].blocks[position.block].insts.get(position.index as usize);
        match inst.map(|inst| inst.op) {
            Some(Op::Runtime(
                operation @ (O::MakeList | O::MakeDict | O::MakeRecord | O::MakeTuple | O::CollectSet),
                _,
            )) => operation.signature().returns,
            _ => Type::ANY,
        }
    }

    fn apply(&mut self, descriptor: &Descriptor, arguments: &[Operand], keywords: &[Name]) -> BTreeSet<Object> {
        let (names, positional) = (&self.program.tables.names, arguments.len() - keywords.len());
        let role = |at: usize| {
            if at < positional {
                Argument::Position(at)
            } else {
                Argument::Keyword(names.text(keywords[at - positional]))
            }
        };
        self.step.touches_outside |= descriptor.touches_outside_state();
        if descriptor.state == State::Program {
            self.read(&Operand::program_state(), None);
        }
        match descriptor.streams {
            Streams::Uses if self.may_replace_streams => _ = self.use_unknown(),
            Streams::Replaces => self.add(ESCAPED, &union(arguments)),
            _ => {}
        }
        if descriptor.reflection == Reflection::Stores && self.may_be_streams_module(&union(arguments)) {
            self.add(ESCAPED, &union(arguments));
        }

        let reached =
            if reads_only_items(descriptor) { self.read_items(arguments) } else { self.read_deeply(arguments) };
        let mut produced = BTreeSet::new();
        if descriptor.user_code != UserCode::Never {
            produced = self.run_protocols(arguments, &reached);
        }

        if descriptor.flow == Flow::DeepCopy {
            return self.copy_deeply(&reached);
        }

        // What the call may store, return or pass to a callback: some arguments whole, and what is within them.
        let (mut whole, mut kept) = (Vec::new(), BTreeSet::new());
        for (at, argument) in arguments.iter().enumerate().filter(|&(at, _)| descriptor.keeps(role(at))) {
            let takes_items = keeps_only_items(descriptor.flow, at);
            if !takes_items {
                self.keep([argument]);
                whole.push(at);
            }
            match moves_whole_items(descriptor.flow) {
                true if takes_items => kept.extend(self.items(&argument.objects)),
                true => {}
                false => kept.extend(self.contents(&argument.objects)),
            }
        }
        let with_whole = |kept: &BTreeSet<Object>, except: Option<usize>| {
            kept | &union(whole.iter().filter(|&&at| Some(at) != except).map(|&at| &arguments[at]))
        };
        let mut callbacks = BTreeSet::new();
        if descriptor.user_code >= UserCode::CallsArgument {
            callbacks.extend(union(arguments).into_iter().filter(|it| it.is_function() || *it == Object::Unknown));
            produced.extend(self.call_arguments(descriptor, arguments, &callbacks, &with_whole(&kept, None)));
        }
        if descriptor.reflection != Reflection::None || !descriptor.needs.is_empty() {
            // It may call a method of an instance by name, or return one.
            let instances =
                arguments.iter().flat_map(|it| it.objects.iter().copied().filter(Object::is_instance)).collect();
            let needed = descriptor.needs.iter().filter_map(|name| names.find(name));
            for name in needed {
                let methods = self.methods(&instances, |of| Set::Methods(of, name));
                produced.extend(self.call_with_receivers(&methods, &reached));
            }
            if descriptor.reflection != Reflection::None && !instances.is_empty() {
                let methods = self.methods(&instances, Set::AllMethods);
                produced.extend(self.call_with_receivers(&methods, &reached));
            }
        }
        kept.extend(produced);

        for (at, argument) in arguments.iter().enumerate() {
            if descriptor.changes(role(at)) {
                // No builtin stores an argument in itself.
                let (changed, stored) = (argument.only(|object| !object.is_function()), with_whole(&kept, Some(at)));
                self.write(&changed, Part::Items, &stored);
                if matches!(descriptor.flow, Flow::Updates | Flow::Pop | Flow::SetDefault) {
                    self.write_through(&changed, &stored);
                }
            }
        }
        if descriptor.result.is(Type::SCALAR) {
            return BTreeSet::new();
        }
        // What a computed name finds in a module, or in a value of the library, may be a function that opens a file.
        let finds_unknown_member = descriptor.reflection != Reflection::None
            && arguments.first().is_some_and(|owner| !owner.objects.iter().all(Object::is_instance));
        if descriptor.is_finalized || finds_unknown_member {
            self.finalized.insert(Object::Made(self.position));
        }
        let keeps_any = (0..arguments.len()).any(|at| descriptor.keeps(role(at)));
        self.result(descriptor, if keeps_any { arguments } else { &[] }, with_whole(&kept, None), callbacks)
    }

    /// Returns what a call gives, which may hold or be any of `kept`, and may run `callbacks` when it is used.
    fn result(
        &mut self,
        descriptor: &Descriptor,
        arguments: &[Operand],
        mut kept: BTreeSet<Object>,
        mut callbacks: BTreeSet<Object>,
    ) -> BTreeSet<Object> {
        if matches!(descriptor.flow, Flow::Get | Flow::Pop | Flow::SetDefault | Flow::Entered) {
            self.step.may_return_old_object = true;
            return kept;
        }
        self.step.makes_range |= descriptor.flow == Flow::Range;
        let (own, may_wait) = (Object::Made(self.position), descriptor.state == State::Io);
        callbacks.extend(self.gather(&union(arguments), Set::Callbacks));
        if descriptor.result.may_be(Type::OTHER | Type::ITERATOR) {
            if !descriptor.makes_container && is_lazy(descriptor.flow) {
                let mut sources = union(arguments);
                sources.extend(self.gather(&union(arguments), Set::Sources));
                sources.insert(own);
                self.add(Set::Sources(own), &sources);
            }
            // It may call any method of what it is given later, as the result of `methodcaller` does.
            if descriptor.reflection == Reflection::Reads && descriptor.user_code == UserCode::Anything {
                callbacks.insert(Object::Unknown);
            }
            callbacks
                .extend(union(arguments).into_iter().filter(|object| object.is_function() && kept.contains(object)));
        }
        if !descriptor.result.is(Type::SCALAR | Type::LIST | Type::TUPLE | Type::SET) {
            callbacks.retain(|&function| descriptor.makes_container || self.has_effects(function));
            self.add(Set::Callbacks(own), &callbacks);
        }
        if descriptor.result.may_be(Type::OTHER | Type::ITERATOR)
            && (may_wait || self.may_use_outside(&union(arguments)))
        {
            self.add(Set::Outside(own), &BTreeSet::from([own]));
        }
        if descriptor.makes_stream {
            kept.retain(|object| arguments.first().is_none_or(|source| !source.objects.contains(object)));
            self.add_streamed_item(&mut kept);
            return self.make(&kept);
        }
        // Most results may nest containers of their own.
        let is_flat =
            matches!(descriptor.flow, Flow::Range | Flow::Texts(_) | Flow::Sorted | Flow::Keys | Flow::Values);
        if matches!(descriptor.flow, Flow::Map | Flow::Filter | Flow::Enumerate | Flow::Zip) {
            self.add_streamed_item(&mut kept);
        } else if !is_flat && !descriptor.makes_container {
            kept.insert(own);
        }
        let made = self.make(&kept);
        if descriptor.makes_container
            || descriptor.result.is(Type::SCALAR | Type::LIST | Type::TUPLE | Type::DICT | Type::SET)
        {
            return made;
        }
        self.step.may_return_old_object = true;
        if is_new_container(descriptor.flow) { made } else { kept }
    }

    /// Adds to `items` the containers that an iterator makes of them. Unlike the iterator, those do not hold its source.
    fn add_streamed_item(&mut self, items: &mut BTreeSet<Object>) {
        let item = Object::Made(self.position.of_streamed_items());
        items.insert(item);
        self.store(item, Part::Items, items);
    }

    /// Returns the copies of `originals`, any of which may hold any other. What cannot be copied stands for itself.
    fn copy_deeply(&mut self, originals: &BTreeSet<Object>) -> BTreeSet<Object> {
        let own = Object::Made(self.position);
        let (mut copies, mut shared) = (BTreeSet::from([own]), BTreeSet::new());
        for &original in originals {
            match original {
                Object::Instance(_, id) => _ = copies.insert(Object::Instance(self.position, id)),
                Object::Made(_) if self.get(Set::Sources(original)).is_empty() => {}
                _ => _ = shared.insert(original),
            }
        }
        let callbacks = self.gather(originals, Set::Callbacks);
        self.add(Set::Callbacks(own), &callbacks);
        self.step.may_return_old_object |= !shared.is_empty();
        shared.extend(&copies);
        for copy in copies {
            self.store(copy, Part::Items, &shared);
        }
        shared
    }

    fn call_arguments(
        &mut self,
        descriptor: &Descriptor,
        arguments: &[Operand],
        callbacks: &BTreeSet<Object>,
        passed: &BTreeSet<Object>,
    ) -> BTreeSet<Object> {
        // What a callback returns may be passed to it again.
        let mut results = BTreeSet::clone(&self.get(Set::Returned(self.position)));
        if let (Some(Intrinsic::Fold), [items, start, function]) = (descriptor.intrinsic, arguments) {
            // Told apart, the items are not charged with the changes that the function makes to its total.
            results.extend(start.objects.iter());
            let pair = [Operand::indirect(results), Operand::indirect(self.items(&items.objects))];
            results = self.call(function, &pair, &[]);
        } else {
            results.extend(passed);
            results = self.call_back(callbacks, &results);
            self.run_callbacks(&union(arguments), &[Operand::indirect(passed.clone())]);
        }
        self.add(Set::Returned(self.position), &results);
        results
    }

    /// Reads the operands and their items, and returns both.
    fn read_items(&mut self, operands: &[Operand]) -> BTreeSet<Object> {
        for operand in operands {
            self.read(operand, Some(Part::Items));
        }
        let mut reached = union(operands);
        reached.extend(self.items(&reached.clone()));
        reached
    }

    /// Reads the operands and all that they hold, and returns both.
    pub(super) fn read_deeply(&mut self, operands: &[Operand]) -> BTreeSet<Object> {
        let mut reached = BTreeSet::new();
        for operand in operands {
            // A thread's own object may hold a shared one, so the two are separate reads.
            let contents = Operand::indirect(self.contents(&operand.objects));
            self.read(operand, None);
            self.read(&contents, None);
            reached.extend(union([operand, &contents]));
        }
        reached
    }

    /// Runs what an operator may run on `operands`, which hold `reached`, and returns what that gives.
    pub(super) fn run_protocols(&mut self, operands: &[Operand], reached: &BTreeSet<Object>) -> BTreeSet<Object> {
        self.run_callbacks(&union(operands), &[]);
        self.ask_unknown(operands);
        let mut results = self.run_overloads(reached);
        if reached.contains(&Object::Unknown) {
            results.extend(self.use_unknown());
        }
        results
    }
}

impl Object {
    /// Whether calling it runs code, other than the callbacks that it holds.
    pub(super) fn is_function(&self) -> bool {
        matches!(self, Object::Closure(_) | Object::BoundMethod(..) | Object::Type(_) | Object::Builtin(..))
    }
}

/// Whether a builtin looks no deeper than the items of its arguments.
fn reads_only_items(descriptor: &Descriptor) -> bool {
    use Flow as F;
    descriptor.user_code == UserCode::Never
        || descriptor.intrinsic == Some(Intrinsic::Len)
        || matches!(
            descriptor.flow,
            F::Get
                | F::Pop
                | F::SetDefault
                | F::Adds
                | F::Inserts
                | F::Extends
                | F::Keys
                | F::Values
                | F::Pairs
                | F::Enumerate
                | F::Zip
        )
}

/// Whether a builtin takes the items of the argument at `position`, and keeps no reference to the container.
fn keeps_only_items(flow: Flow, position: usize) -> bool {
    use Flow as F;
    match flow {
        F::Zip | F::Union | F::Extends | F::Updates => true,
        F::Map | F::Filter => position > 0,
        F::Item | F::Next | F::Items(_) | F::Sum | F::Sorted | F::Enumerate | F::Fold | F::Get | F::Pop => {
            position == 0
        }
        F::SetDefault | F::Keys | F::Values | F::Pairs | F::Pair | F::Adds | F::Inserts | F::InsertsInOrder => {
            position == 0
        }
        _ => false,
    }
}

/// Whether a builtin stores or returns items as they are, and nothing from within them.
fn moves_whole_items(flow: Flow) -> bool {
    use Flow as F;
    matches!(flow, F::Adds | F::Inserts | F::InsertsInOrder | F::Extends | F::Get | F::Pop | F::SetDefault)
        || matches!(flow, F::Keys | F::Values | F::Pairs | F::Enumerate | F::Zip | F::Sorted)
}

/// Whether the result is a container or an iterator that the call makes, and none of the things that it holds.
fn is_new_container(flow: Flow) -> bool {
    use Flow as F;
    matches!(
        flow,
        F::Texts(_)
            | F::Items(_)
            | F::Range
            | F::Sorted
            | F::Enumerate
            | F::Zip
            | F::Map
            | F::Filter
            | F::Keys
            | F::Values
            | F::Pairs
            | F::Union
    )
}

/// Whether the result may go on reading the arguments after the call, as a view or an iterator does.
fn is_lazy(flow: Flow) -> bool {
    use Flow as F;
    !matches!(flow, F::Item | F::Next | F::Copy | F::Sum | F::Extreme | F::Fold | F::Reduce | F::Json | F::Range)
}

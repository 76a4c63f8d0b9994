//! What each operation does to objects. An operation that has no rule here reads all that its operands hold, and
//! runs their overloads if its row says that it may run user code.

use std::collections::BTreeSet;

use catnipc_abi::Name;
use catnipc_abi::ids::DeclarationId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::{Constant, DeclarationKind};
use catnipc_abi::operator::is_overload;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::{Effect, Operation};

use super::{ESCAPED, Object, Operand, Part, Position, Set, Solver, one, union};
use crate::ssa::{Inst, Op, Terminator, Val};

impl Solver<'_> {
    pub(super) fn evaluate(&mut self) {
        if self.position == Position::UNKNOWN_CODE {
            return self.unknown_code();
        }
        let Position { function, block, index } = self.position;
        let data = &self.program.functions[function].blocks[block];
        let Some(inst) = data.insts.get(index as usize) else { return self.terminator(&data.terminator) };
        let objects = self.inst(inst);
        if let Some(result) = inst.result {
            self.add(Set::Value(function, result), &objects);
        }
    }

    fn operands(&mut self, values: &[Val]) -> Vec<Operand> {
        let (function, tables) = (self.position.function, &self.program.tables);
        let operand = |&value: &Val| {
            let constant = self.program.functions[function].as_constant(value);
            let objects = match constant.map(|constant| tables.heap_constant(constant)) {
                None => self.get(Set::Value(function, value)),
                Some(Some(&Constant::Function(function))) => one(Object::Closure(function)),
                Some(Some(&Constant::Builtin { name, .. })) => one(Object::Builtin(None, name)),
                Some(Some(&Constant::Member { module, name })) => one(Object::Builtin(Some(module), name)),
                // Bytes have methods that make lists.
                Some(Some(Constant::Bytes(_))) => one(Object::Made(self.position)),
                Some(_) => Default::default(),
            };
            Operand { value: Some(value), objects }
        };
        values.iter().map(operand).collect()
    }

    fn terminator(&mut self, terminator: &Terminator) {
        let function = self.position.function;
        for edge in terminator.edges() {
            let params = &self.program.functions[function].blocks[edge.to].params;
            for (&param, argument) in params.iter().zip(self.operands(&edge.args)) {
                self.add(Set::Value(function, param), &argument.objects);
            }
        }
        let operands = self.operands(terminator.operands());
        let returned = match *terminator {
            Terminator::Return(_) => union(&operands),
            Terminator::TailCall { callee, .. } => self.enter(callee, operands[1..].to_vec()),
            Terminator::TailCallValue { shape, .. } => {
                let keywords = &self.program.tables.metadata.call_shapes[shape].keywords;
                self.call(&operands[0], &operands[1..], keywords)
            }
            _ => return,
        };
        self.add(Set::Result(function), &returned);
    }

    /// Returns the objects that the result may be.
    fn inst(&mut self, inst: &Inst) -> BTreeSet<Object> {
        let operands = self.operands(&inst.args);
        match inst.op {
            Op::Runtime(operation, immediate) => return self.operation(operation, immediate, &operands),
            Op::CallKnown(callee) => return self.enter(callee, operands[1..].to_vec()),
            Op::Present => return self.pass_on(&operands[0]),
            Op::NewInstance(type_id) => return self.new_instance(type_id, &operands),
            Op::LoadGlobal(global) | Op::FixedGlobal(global) => {
                (self.step.reads_global, self.step.may_return_old_object) = (Some(global), true);
                return BTreeSet::clone(&self.get(Set::Global(global)));
            }
            Op::StoreGlobal(global) => {
                self.step.writes_global = Some(global);
                self.keep(&operands);
                self.add(Set::Global(global), &operands[0].objects);
            }
            Op::Box | Op::Not | Op::NextIteration | Op::HasTypeId(_) | Op::IsClosureOf(_) => {}
            Op::Machine(_) => unreachable!("aliases are found before the passes for native code"),
        }
        BTreeSet::new()
    }

    fn operation(&mut self, operation: Operation, immediate: Immediate, operands: &[Operand]) -> BTreeSet<Object> {
        use Operation as O;
        let metadata = &self.program.tables.metadata;
        match (operation, immediate) {
            (O::Call, Immediate::Shape(shape)) => {
                self.call(&operands[0], &operands[1..], &metadata.call_shapes[shape].keywords)
            }
            (O::CallMethod, Immediate::Shape(shape)) => {
                let shape = &metadata.call_shapes[shape];
                self.call_method(shape.method.expect("a method call names its method"), operands, &shape.keywords)
            }
            (O::ExitContext, _) => {
                let nothing = Operand::default();
                self.call_method(Name::EXIT, &[operands[0].clone(), nothing.clone(), nothing.clone(), nothing], &[])
            }
            (O::SuperFunction, Immediate::Name(name)) => {
                self.methods(&operands[0].objects, |of| Set::Methods(of, name))
            }
            (O::GetAttr | O::MatchField | O::ImportName | O::WildName | O::SuperMethod, Immediate::Name(name)) => {
                self.attribute(&operands[0], name)
            }
            (O::SetAttr, Immediate::Name(name)) => {
                self.keep(&operands[1..]);
                self.write(&operands[0], Part::Field(name), &operands[1].objects);
                if self.may_be_streams_module(&operands[0].objects) || self.may_have_python_attributes(&operands[0]) {
                    self.add(ESCAPED, &operands[1].objects);
                }
                self.ask_unknown(operands)
            }
            (O::Raise, _) if metadata.meets_python() => {
                // Python may catch the error, and then gets the fields of a struct.
                self.keep(operands);
                self.add(ESCAPED, &operands[0].only(Object::is_instance).objects);
                self.container_operation(operation, operands)
            }
            (O::MakeClosure, Immediate::Function(function)) => {
                self.keep(operands);
                for (operand, index) in operands.iter().zip(0..) {
                    self.store(Object::Closure(function), Part::Capture(index), &operand.objects);
                }
                BTreeSet::from([Object::Closure(function)])
            }
            (O::GetCapture | O::GetSlot, Immediate::Number(index)) => {
                self.read(&operands[0], Some(Part::Capture(index)));
                self.step.may_return_old_object = true;
                self.gather(&operands[0].objects, |closure| Set::Part(closure, Part::Capture(index)))
            }
            (O::SetCapture | O::SetSlot, Immediate::Number(index)) => {
                self.keep(&operands[1..]);
                self.write(&operands[0], Part::Capture(index), &operands[1].objects);
                BTreeSet::new()
            }
            (O::Declare, Immediate::Declaration(declaration)) => self.declare(declaration, operands),
            (O::ImportFile, Immediate::Module(module)) => {
                (self.step.runs_unknown_code, self.step.may_return_old_object) = (true, true);
                BTreeSet::from([Object::File(module)])
            }
            (O::ImportLibrary, Immediate::Name(name)) => self.import_library(name),
            (O::VariablesDict, Immediate::Shape(shape)) => {
                self.keep(operands);
                for (&name, operand) in metadata.call_shapes[shape].keywords.iter().zip(operands) {
                    self.store(Object::Made(self.position), Part::Field(name), &operand.objects);
                }
                self.make(&union(operands))
            }
            (O::Export, Immediate::Module(module)) => {
                self.store(Object::File(module), Part::Items, &operands[1].objects);
                if metadata.python_module.is_some() {
                    self.run_unknown(&operands[1..]);
                }
                BTreeSet::new()
            }
            _ => self.container_operation(operation, operands),
        }
    }

    fn container_operation(&mut self, operation: Operation, operands: &[Operand]) -> BTreeSet<Object> {
        use Operation as O;
        match operation {
            O::MakeList | O::MakeTuple | O::MakeSlice | O::MakeDict | O::MakeSet | O::MakeRecord => {
                self.keep(operands);
                self.make(&union(operands))
            }
            O::MakeFrame => self.make(&BTreeSet::new()),
            O::CopyList | O::CollectTuple | O::GetSlice | O::Unpack | O::MatchItems => {
                let items = self.take_items(&operands[0]);
                self.make(&items)
            }
            O::CollectSet | O::UnpackStarred | O::MatchStarred => {
                // The starred item is a new list of the others.
                let mut items = self.take_items(&operands[0]);
                self.run_overloads(&items);
                items.insert(Object::Made(self.position));
                self.make(&items)
            }
            O::LoopItem | O::TupleItem => {
                self.step.may_return_old_object = true;
                self.take_items(&operands[0])
            }
            O::GetItem => {
                self.step.may_return_old_object = true;
                let mut items = self.take_items(&operands[0]);
                self.look_up(&items, operands);
                let filled = self.with_callbacks(&operands[0].objects);
                self.write(&operands[0].only(|object| filled.contains(object)), Part::Keys, &BTreeSet::new());
                // The key may be a slice.
                if !operands[1].objects.is_empty() {
                    let copy = self.make(&items);
                    items.extend(copy);
                }
                items
            }
            O::SetItem | O::ListPush => {
                self.keep(&operands[1..]);
                let items = self.items(&operands[0].objects);
                self.look_up(&items, operands);
                // Assigning a slice stores the items of the value.
                let mut stored = union(&operands[1..]);
                if operation == O::SetItem && !operands[1].objects.is_empty() {
                    stored.extend(self.take_items(&operands[2]));
                }
                if operation == O::SetItem {
                    self.write_through(&operands[0], &stored);
                }
                self.write(&operands[0], Part::Items, &stored);
                BTreeSet::new()
            }
            O::ListExtend | O::DictUpdate => {
                let mut stored = self.take_items(&operands[1]);
                if operation == O::DictUpdate {
                    stored.extend(self.take_items(&Operand::indirect(stored.clone())));
                    self.run_overloads(&stored);
                }
                self.write(&operands[0], Part::Items, &stored);
                BTreeSet::new()
            }
            O::Truth | O::TryTruth | O::LoopSource | O::CheckValue | O::CheckField => {
                let operand = &operands[operands.len() - 1];
                self.read(operand, Some(Part::Items));
                let mut objects = self.ask_unknown(operands);
                if operation.signature().returns.may_be(Type::OTHER) {
                    objects.extend(self.pass_on(operand));
                }
                objects
            }
            O::GiveWay => BTreeSet::new(),
            O::Holding => self.pass_on(&operands[0]),
            O::MapWith | O::FilterWith | O::NdFunction | O::NdRecurse => self.broadcast(operands),
            _ if operation.is_nd_broadcast() => self.broadcast(operands),
            _ if operation.signature().effect < Effect::RunsUserCode => BTreeSet::new(),
            _ => self.operator(operands, operation.signature().returns),
        }
    }

    pub(super) fn keep<'o>(&mut self, operands: impl IntoIterator<Item = &'o Operand>) {
        self.step.keeps.extend(operands.into_iter().filter_map(|operand| operand.value));
    }

    fn pass_on(&mut self, operand: &Operand) -> BTreeSet<Object> {
        self.step.may_return_old_object = true;
        BTreeSet::clone(&operand.objects)
    }

    /// Returns the items of a container, which a lazy one computes as they are read.
    fn take_items(&mut self, container: &Operand) -> BTreeSet<Object> {
        self.read(container, Some(Part::Items));
        self.run_callbacks(&container.objects, &[]);
        let mut items = self.ask_unknown(std::slice::from_ref(container));
        items.extend(self.items(&container.objects));
        items
    }

    /// Hashes a key, and compares it with those among `items`.
    fn look_up(&mut self, items: &BTreeSet<Object>, operands: &[Operand]) {
        let mut keys = self.contents(&operands[1].objects);
        keys.extend(operands[1].objects.iter().chain(items.iter().filter(|item| item.is_instance())));
        self.run_overloads(&keys);
        self.ask_unknown(operands);
    }

    /// An operator, a conversion to text, or a broadcast of an operator.
    fn operator(&mut self, operands: &[Operand], returns: Type) -> BTreeSet<Object> {
        let reached = self.read_deeply(operands);
        if reached.is_empty() {
            return reached;
        }
        let mut results = self.run_protocols(operands, &reached);
        if returns.is(Type::SCALAR) {
            return BTreeSet::new();
        }
        self.step.may_return_old_object |= !results.is_empty();
        // A broadcast nests its results as its target is nested.
        let mut items = self.contents(&union(operands));
        items.extend(results.iter().chain([&Object::Made(self.position)]));
        results.extend(self.make(&items));
        results
    }

    /// A broadcast of a function, or an ND recursion. The function is the last operand.
    fn broadcast(&mut self, operands: &[Operand]) -> BTreeSet<Object> {
        let (function, target) = operands.split_last().expect("a broadcast has a function");
        let (own, target_objects) = (Object::Made(self.position), union(target));
        self.read_deeply(target);
        self.run_callbacks(&target_objects, &[]);
        // A recursion gets the object made here as its `again`, and a seed is passed as it is.
        if self.is_recursion() {
            self.add(Set::Callbacks(own), &function.objects);
        }
        let mut passed = self.contents(&target_objects);
        passed.extend(target_objects.iter().filter(|object| object.is_instance() || self.is_recursion()));
        passed.extend(self.is_recursion().then_some(own));
        let mut results = self.call_back(&function.objects, &passed);
        results.extend(self.ask_unknown(operands));
        self.step.may_return_old_object = true;
        results.insert(own);
        // A filter or a mask keeps the items themselves.
        self.make(&passed);
        self.make(&results);
        results
    }

    fn is_recursion(&self) -> bool {
        use Operation as O;
        let Position { function, block, index } = self.position;
        matches!(
            self.program.functions[function].blocks[block].insts[index as usize].op,
            Op::Runtime(
                O::NdFunction | O::NdRecurse | O::NdRecurseEach | O::NdRecurseInThreads | O::NdRecurseInProcesses,
                _
            )
        )
    }

    /// The order of `values` is that of [`catnipc_abi::metadata::Declaration`].
    fn declare(&mut self, id: DeclarationId, values: &[Operand]) -> BTreeSet<Object> {
        let (tables, own) = (&self.program.tables, Object::Type(id));
        let declaration = &tables.metadata.declarations[id];
        let is_struct = declaration.kind == DeclarationKind::Struct;
        let (parents, rest) = values.split_at(if is_struct { declaration.parents.len() } else { 0 });
        let (defaults, methods) = rest.split_at(declaration.fields.iter().filter(|field| field.has_default).count());
        self.keep(values);

        let mut ancestors = union(parents);
        ancestors.extend(self.gather(&ancestors.clone(), Set::Ancestors));
        self.add(Set::Ancestors(own), &ancestors);
        let mut shared_defaults = self.items(&ancestors);
        shared_defaults.extend(union(defaults));
        self.store(own, Part::Items, &shared_defaults);

        let owner = if is_struct { own } else { Object::AnyType };
        for (method, function) in declaration.methods.iter().filter(|method| !method.is_abstract).zip(methods) {
            let set = if method.is_static {
                Set::Part(owner, Part::Field(method.name))
            } else {
                Set::Methods(owner, method.name)
            };
            self.add(set, &function.objects);
            self.add(Set::AllMethods(owner), &function.objects);
            if is_overload(tables.names.text(method.name)) {
                self.add(Set::Overloads(owner), &function.objects);
            }
        }
        BTreeSet::from([own])
    }
}

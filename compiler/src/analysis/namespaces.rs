//! Escape analysis for the namespaces of modules: which members the program reads, and which namespaces get away.
//!
//! It follows each import through variables, globals and the exports of other modules. A namespace that is used
//! other than to read a member by name *escapes*: any of its members may then be read, or replaced by Python.
//!
//! ```text
//! time = import("time")
//! time.sleep(1)                        # reads `sleep`
//! mock.patch.object(time, "time", f)   # `time` escapes
//! ```

use catnipc_abi::ids::ModuleId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::Constant;
use catnipc_abi::{Name, import};
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use foldhash::{HashMap, HashSet};

use crate::ssa::{Function, FunctionId, GlobalId, Inst, Op, Program, Val};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    File(ModuleId),
    Library(Name),
}

/// Something that may hold a namespace.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(FunctionId, Val),
    Global(GlobalId),
    Export(ModuleId, Name),
}

#[derive(Clone, Copy)]
enum Use {
    Copy(Holder),
    /// Reads a member into a value, or calls it.
    Member(Name, Option<Holder>),
    Escape,
}

#[derive(Default)]
pub struct NamespaceUses {
    escaping: HashSet<Namespace>,
    /// Whether the program has `import` as a value, which returns any namespace.
    all_escape: bool,
    read: HashSet<(Namespace, Name)>,
}

impl NamespaceUses {
    pub fn of(program: &Program) -> NamespaceUses {
        let tables = &program.tables;
        let is_importer = |constant: &Constant| matches!(constant, &Constant::Builtin { name, .. } if tables.names.text(name) == import::BUILTIN);
        let mut found =
            NamespaceUses { all_escape: tables.metadata.constants.iter().any(is_importer), ..NamespaceUses::default() };
        if tables.metadata.python_module.is_some() {
            found.escaping.insert(Namespace::File(ModuleId::MAIN));
        }
        let mut imports = Vec::new();
        for (id, func) in &program.functions {
            imports.extend(func.insts().filter_map(|inst| Some((imported_by(inst)?, Holder::Value(id, inst.result?)))));
        }
        if !imports.is_empty() {
            found.follow(imports, program);
        }
        found
    }

    pub fn escapes(&self, namespace: Namespace) -> bool {
        self.all_escape || self.escaping.contains(&namespace)
    }

    pub fn may_read(&self, namespace: Namespace, member: Name) -> bool {
        self.escapes(namespace) || self.read.contains(&(namespace, member))
    }

    fn follow(&mut self, mut pending: Vec<(Namespace, Holder)>, program: &Program) {
        let mut uses = HashMap::default();
        for (id, func) in &program.functions {
            add_uses(id, func, program, &mut uses);
        }
        let mut held = HashMap::<Holder, Vec<Namespace>>::default();
        while let Some((namespace, holder)) = pending.pop() {
            let known = held.entry(holder).or_default();
            if known.contains(&namespace) {
                continue;
            }
            known.push(namespace);
            for each in uses.get(&holder).cloned().unwrap_or_default() {
                match each {
                    Use::Copy(copy) => pending.push((namespace, copy)),
                    Use::Escape => _ = self.escaping.insert(namespace),
                    Use::Member(name, result) => {
                        self.read.insert((namespace, name));
                        if let (Namespace::File(module), Some(result)) = (namespace, result) {
                            let export = Holder::Export(module, name);
                            uses.entry(export).or_default().push(Use::Copy(result));
                            pending.extend(held.get(&export).into_iter().flatten().map(|&inner| (inner, result)));
                        }
                    }
                }
            }
        }
        self.spread_escapes(&held, program);
    }

    /// What an escaping file exports escapes too. So does a submodule such as `os.path`, which its parent has as a member.
    fn spread_escapes(&mut self, held: &HashMap<Holder, Vec<Namespace>>, program: &Program) {
        let names = &program.tables.names;
        let mut exported = SecondaryMap::<ModuleId, Vec<Namespace>>::new();
        for (holder, namespaces) in held {
            if let &Holder::Export(module, _) = holder {
                exported[module].extend(namespaces);
            }
        }
        for &name in &program.tables.imports {
            let parent = names.text(name).rsplit_once('.').and_then(|(parent, _)| names.find(parent));
            if parent.is_some_and(|parent| program.tables.imports.contains(&parent)) {
                self.escaping.insert(Namespace::Library(name));
            }
        }
        let mut pending = Vec::from_iter(self.escaping.iter().copied());
        while let Some(namespace) = pending.pop() {
            if let Namespace::File(module) = namespace {
                pending.extend(exported[module].iter().filter(|&&inner| self.escaping.insert(inner)));
            }
        }
    }
}

fn imported_by(inst: &Inst) -> Option<Namespace> {
    match inst.op {
        Op::Runtime(Operation::ImportFile, Immediate::Module(module)) => Some(Namespace::File(module)),
        Op::Runtime(Operation::ImportLibrary, Immediate::Name(name)) => Some(Namespace::Library(name)),
        _ => None,
    }
}

/// Adds the uses of the values of `func` that may be namespaces: those that come from an import, a variable or a member.
fn add_uses(id: FunctionId, func: &Function, program: &Program, uses: &mut HashMap<Holder, Vec<Use>>) {
    use Operation as O;
    let (shapes, definitions) = (&program.tables.metadata.call_shapes, func.definitions());
    let may_be_namespace = |value: Val| match definitions[value].map(|inst| inst.op) {
        Some(Op::Runtime(operation, _)) => {
            matches!(operation, O::ImportFile | O::ImportLibrary | O::GetAttr | O::ImportName | O::WildName)
        }
        _ => func.as_constant(value).is_none(),
    };
    let exported_dict = func.insts().find(|inst| matches!(inst.op, Op::Runtime(O::Export, _))).map(|inst| inst.args[1]);
    for inst in func.insts() {
        let result = inst.result.map(|result| Holder::Value(id, result));
        if let (Op::LoadGlobal(global) | Op::FixedGlobal(global), Some(result)) = (inst.op, result) {
            uses.entry(Holder::Global(global)).or_default().push(Use::Copy(result));
        }
        for (at, &arg) in inst.args.iter().enumerate().filter(|&(_, &arg)| may_be_namespace(arg)) {
            let found = match (inst.op, at) {
                (Op::StoreGlobal(global), _) => Use::Copy(Holder::Global(global)),
                (Op::Present, _) => Use::Copy(result.expect("`Present` has a result")),
                (Op::Runtime(O::GetAttr | O::ImportName | O::WildName, Immediate::Name(name)), _) => {
                    Use::Member(name, result)
                }
                (Op::Runtime(O::CallMethod, Immediate::Shape(shape)), 0) => {
                    Use::Member(shapes[shape].method.expect("the shape of a method call names the method"), None)
                }
                (Op::Runtime(O::VariablesDict, Immediate::Shape(shape)), _) if inst.result == exported_dict => {
                    Use::Copy(Holder::Export(func.module, shapes[shape].keywords[at]))
                }
                (Op::Runtime(O::SetAttr, _), 0) => continue,
                (
                    Op::Runtime(
                        O::Same | O::SameOrCopied | O::Hold | O::HoldUnlessJoined | O::Keep | O::WriteBarrier,
                        _,
                    )
                    | Op::HasTypeId(_),
                    _,
                ) => continue,
                _ => Use::Escape,
            };
            uses.entry(Holder::Value(id, arg)).or_default().push(found);
        }
    }
    for terminator in func.blocks.values().map(|block| &block.terminator) {
        let returned = terminator.operands().iter().map(|&operand| (operand, Use::Escape));
        let passed = terminator.edges().flat_map(|edge| edge.args.iter().zip(&func.blocks[edge.to].params));
        let passed = passed.map(|(&arg, &param)| (arg, Use::Copy(Holder::Value(id, param))));
        for (value, found) in returned.chain(passed).filter(|&(value, _)| may_be_namespace(value)) {
            uses.entry(Holder::Value(id, value)).or_default().push(found);
        }
    }
}

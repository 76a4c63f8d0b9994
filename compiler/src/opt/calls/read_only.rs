//! Finds the parameters through which a function only reads, so that as a callback it needs no private copy.
//!
//! A copy reaches every struct that the fields of the argument lead to. No one can tell it from the original if the
//! function does nothing with those structs but read their fields, and nothing changes those fields meanwhile. Whether
//! a field holds a struct is left to the call: the function may keep what it finds in some fields, the *exposed* ones,
//! and is given a copy only if a struct is there.
//!
//! ```text
//! orders.[(order) => { order.first.cents }]   copies nothing, unless `cents` holds a struct
//! orders.[(order) => { order }]               copies each order
//! ```

use std::collections::BTreeSet;

use catnipc_abi::descriptor::{Descriptor, Intrinsic};
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::{Payload, Reads};
use catnipc_abi::operator::{BinaryOp, CompareOp, is_overload};
use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;
use cranelift_entity::{EntitySet, SecondaryMap};
use foldhash::{HashMap, HashSet};

use super::escaped_writers::{self, steps};
use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::ssa::{Function, FunctionId, Op, Program, Terminator, Val};

/// A function, and the number of a parameter of its source.
type Param = (FunctionId, usize);
/// Where a value comes from: a field of that name, or else the parameter itself.
type Origin = Option<Name>;

/// The most functions that are searched for one callback, which keeps the time linear.
const MOST_CALLEES: usize = 64;

pub fn run(program: &mut Program, facts: &Facts) -> usize {
    // A copy is also a snapshot, which another thread or Python cannot change.
    let metadata = &program.tables.metadata;
    if program.has_threads() || metadata.meets_python() || metadata.declarations.is_empty() {
        return 0;
    }
    let graph = CallGraph::of(program);
    let methods = metadata.declarations.iter().flat_map(|declaration| &declaration.methods).map(|method| method.name);
    let overloads = methods.filter(|&name| is_overload(program.tables.names.text(name))).collect();
    let escaped_stores = escaped_writers::fields(program, facts, &graph);
    let mut search = Search { program, facts, overloads, escaped_stores, uses: HashMap::default() };
    let callbacks =
        graph.live.iter().copied().filter(|&id| graph.escapes[id] && !facts.is_method(id) && program.is_optimised(id));
    let found = Vec::from_iter(callbacks.map(|id| (id, search.of_function(id))));
    let count = found.iter().flat_map(|(_, params)| params).flatten().count();
    for (id, only_reads) in found {
        program.tables.metadata.functions[id].only_reads = only_reads;
    }
    count
}

/// What one function does with a parameter, apart from what its callees do.
#[derive(Default)]
struct Uses {
    loaded: BTreeSet<Name>,
    exposed: BTreeSet<Origin>,
    passed: BTreeSet<(Origin, Param)>,
}

struct Search<'a> {
    program: &'a Program,
    facts: &'a Facts,
    /// The names of those that the program declares.
    overloads: BTreeSet<Name>,
    /// See [`escaped_writers::fields`].
    escaped_stores: Option<HashSet<Name>>,
    uses: HashMap<Param, Uses>,
}

impl Search<'_> {
    fn of_function(&mut self, id: FunctionId) -> Vec<Option<Reads>> {
        let info = &self.program.tables.metadata.functions[id];
        let count = if info.variadic { 0 } else { info.params.len() };
        (0..count).map(|at| self.reads((id, at)).filter(|reads| !self.may_store((id, at), &reads.loaded))).collect()
    }

    /// Adds up what a function and its callees do with a parameter. Returns `None` if the argument itself is exposed.
    fn reads(&mut self, param: Param) -> Option<Reads> {
        let (mut pending, mut seen) = (vec![(None, param)], HashSet::default());
        let (mut loaded, mut exposed) = (BTreeSet::new(), BTreeSet::new());
        while let Some((given, taker)) = pending.pop() {
            if !seen.insert((given, taker)) {
                continue;
            }
            (seen.len() <= MOST_CALLEES).then_some(())?;
            if !self.uses.contains_key(&taker) {
                self.uses.insert(taker, self.uses_of(taker));
            }
            let uses = &self.uses[&taker];
            loaded.extend(&uses.loaded);
            for origin in &uses.exposed {
                exposed.insert(origin.or(given)?);
            }
            pending.extend(uses.passed.iter().map(|&(origin, next)| (origin.or(given), next)));
        }
        Some(Reads { loaded: loaded.into_iter().collect(), exposed: exposed.into_iter().collect() })
    }

    fn uses_of(&self, (id, at): Param) -> Uses {
        let (func, mut uses) = (&self.program.functions[id], Uses::default());
        let origins = origins(func, func.params()[at + 1]);
        for (op, args) in steps(func) {
            for (place, origins) in args.iter().map(|&arg| &origins[arg]).enumerate().filter(|(_, it)| !it.is_empty()) {
                if let Op::Runtime(Operation::GetAttr | Operation::MatchField, Immediate::Name(name)) = op {
                    uses.loaded.insert(name);
                }
                match self.takers(func, op, args, place) {
                    Some(takers) => uses
                        .passed
                        .extend(takers.into_iter().flat_map(|it| origins.iter().map(move |&origin| (origin, it)))),
                    None => uses.exposed.extend(origins),
                }
            }
        }
        for data in func.blocks.values() {
            if let Terminator::Return(result) = data.terminator {
                uses.exposed.extend(&origins[result]);
            }
        }
        uses
    }

    /// Returns the parameters to which `op` passes a struct that is its operand at `place`, or `None` if it may keep it,
    /// change it or tell it from a copy.
    fn takers(&self, func: &Function, op: Op, args: &[Val], place: usize) -> Option<Vec<Param>> {
        use Operation as O;
        let (tables, none) = (&self.program.tables, Some(Vec::new()));
        let as_param = |function: &FunctionId, at: usize| {
            let info = &tables.metadata.functions[*function];
            (at < info.params.len() && !info.variadic).then_some((*function, at))
        };
        // The struct is the receiver of its own overload, and may be the other operand of any.
        let to_overload = |method: Option<&str>| {
            let functions =
                method.and_then(|it| tables.names.find(it)).map_or(&[][..], |it| self.facts.methods_named(it));
            functions.iter().flat_map(|function| (0..args.len()).map(|at| as_param(function, at))).collect()
        };
        let has_constant = || args.iter().any(|&arg| func.as_constant(arg).is_some());
        match (op, place) {
            (Op::Present | Op::HasTypeId(_), _) => none,
            (Op::CallKnown(callee), 1..) => Some(vec![(callee, place - 1)]),
            (Op::Runtime(O::CallMethod, Immediate::Shape(shape)), 0) => {
                let name = tables.metadata.call_shapes[shape].method.filter(|&name| !self.is_field(name))?;
                self.facts.methods_named(name).iter().map(|function| as_param(function, 0)).collect()
            }
            // A method would be bound to it.
            (Op::Runtime(O::GetAttr, Immediate::Name(name)), _) if self.facts.methods_named(name).is_empty() => none,
            (Op::Runtime(O::Same, _), _) if has_constant() => none,
            (
                Op::Runtime(O::MatchField | O::MatchStruct | O::MatchPayload | O::TypeOf | O::Truth | O::TryTruth, _),
                0,
            ) => none,
            (Op::Runtime(O::CheckValue | O::Hold | O::Keep, _), _) => none,
            (Op::Runtime(O::Compare, Immediate::Compare(op)), _) if op <= CompareOp::Ge && has_constant() => {
                none.filter(|_| tables.overloaded_comparisons.is_empty())
            }
            // `%` may print it, with all that it holds.
            (Op::Runtime(O::Binary, Immediate::Binary(op)), _) if op != BinaryOp::Mod || place == 0 => {
                to_overload(Some(op.method_name()))
            }
            (Op::Runtime(O::Unary, Immediate::Unary(op)), _) => to_overload(op.method_name()),
            _ => None,
        }
    }

    fn is_field(&self, name: Name) -> bool {
        let fields = self.program.tables.metadata.declarations.iter().flat_map(|declaration| {
            declaration.fields.iter().chain(declaration.variants.iter().flat_map(|variant| match &variant.payload {
                Payload::Fields { fields, .. } => &fields[..],
                Payload::Bare(_) => &[],
            }))
        });
        fields.map(|field| field.name).any(|field| field == name)
    }

    /// Whether a call of a function may store to a field that has one of these names, while a parameter is a struct.
    fn may_store(&self, (id, at): Param, names: &[Name]) -> bool {
        if names.iter().all(|&name| !self.facts.may_be_stored(name)) {
            return false;
        }
        let is_exposed = self.escaped_stores.as_ref().is_none_or(|stored| names.iter().any(|it| stored.contains(it)));
        let (callback, param) = (id, self.program.functions[id].params()[at + 1]);
        let (mut pending, mut seen, mut count) = (vec![id], EntitySet::new(), 0);
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            count += 1;
            let func = &self.program.functions[id];
            for (op, args) in steps(func) {
                match self.callees(func, op, args) {
                    _ if matches!(op, Op::Runtime(Operation::SetAttr, Immediate::Name(name)) if names.contains(&name)) =>
                    {
                        return true;
                    }
                    _ if is_exposed && self.may_call_back(func, op, args, (id == callback).then_some(param)) => {
                        return true;
                    }
                    Some(callees) if count <= MOST_CALLEES => pending.extend(callees),
                    _ => return true,
                }
            }
        }
        false
    }

    /// Whether an operation may reach an object of the library that calls a function which it holds. `instance` is
    /// known to be none.
    fn may_call_back(&self, func: &Function, op: Op, args: &[Val], instance: Option<Val>) -> bool {
        use Operation as O;
        let kind_of = |&arg: &Val| func.as_constant(arg).map_or(Type::ANY, |it| self.program.tables.type_of(it));
        match op {
            Op::Runtime(O::Binary | O::Compare, _) => {
                !args.iter().any(|arg| kind_of(arg).is(Type::NUMBER | Type::NONE))
            }
            // Through a call, the function may come to run again on anything.
            Op::Runtime(O::GetAttr, _) => {
                Some(args[0]) != instance || steps(func).any(|(op, _)| matches!(op, Op::CallKnown(_)))
            }
            Op::Runtime(O::Unary | O::Poll, _) | Op::CallKnown(_) => false,
            _ => op.effects().runs_user_code(),
        }
    }

    /// The functions that an operation may call, if those can be told by its name. That leaves out what the library holds.
    fn callees(&self, func: &Function, op: Op, args: &[Val]) -> Option<Vec<FunctionId>> {
        use Operation as O;
        let tables = &self.program.tables;
        let overloads = || self.overloads.iter().flat_map(|&name| self.facts.methods_named(name)).copied().collect();
        let is_arithmetic = |callee| match tables.intrinsic(func.as_constant(callee)?)? {
            Intrinsic::Min | Intrinsic::Max => {
                Some(args.len() > 2 && op == Op::Runtime(O::Call, CallShapeId::POSITIONAL.into()))
            }
            other => Some(other.is_inlined() || matches!(other, Intrinsic::Int | Intrinsic::Float)),
        };
        match op {
            Op::CallKnown(callee) => Some(vec![callee]),
            _ if !op.effects().runs_user_code() => Some(Vec::new()),
            Op::Runtime(O::GetAttr | O::SetAttr | O::CheckValue | O::CheckField | O::Poll | O::RangeBound, _) => {
                Some(Vec::new())
            }
            Op::Runtime(O::Binary | O::Unary | O::MatchVariant | O::TryTruth | O::GetItem, _) => Some(overloads()),
            Op::Runtime(O::Convert | O::Format | O::Interpolate, _) => Some(overloads()),
            Op::Runtime(O::Compare, Immediate::Compare(op)) if op <= CompareOp::Ge => Some(overloads()),
            Op::Runtime(O::Call, _) if is_arithmetic(args[0])? => Some(overloads()),
            Op::Runtime(O::CallMethod, Immediate::Shape(shape)) => {
                let name = tables.metadata.call_shapes[shape].method?;
                let runs_only_methods = !self.is_field(name) && self.library_calls_nothing(func, name, &args[1..]);
                (runs_only_methods && tables.metadata.modules.len() == 1)
                    .then(|| self.facts.methods_named(name).to_vec())
            }
            _ => None,
        }
    }

    /// Whether the library has nothing of this name but methods of strings and bytes that run no user code with `args`.
    fn library_calls_nothing(&self, func: &Function, name: Name, args: &[Val]) -> bool {
        let tables = &self.program.tables;
        let (catalogue, name) = (&tables.catalogue, tables.names.text(name));
        let of_text = catalogue.method_tables.iter().filter(|it| matches!(it.type_name, "str" | "bytes" | "bytearray"));
        let methods = Vec::from_iter(of_text.filter_map(|table| table.method(name)));
        let is_scalar = |&arg: &Val| func.as_constant(arg).is_some_and(|it| tables.type_of(it).is(Type::SCALAR));
        let is_quiet = |method: &&Descriptor| !method.may_run_user_code([Type::SCALAR], [Type::SCALAR]);
        catalogue.all_named(name).count() == methods.len()
            && (methods.is_empty() || args.iter().all(is_scalar) && methods.iter().all(is_quiet))
    }
}

/// Finds the values of a function that would be a part of the copy of `param`, if they are structs.
fn origins(func: &Function, param: Val) -> SecondaryMap<Val, BTreeSet<Origin>> {
    use Operation as O;
    let mut origins = SecondaryMap::<Val, BTreeSet<Origin>>::new();
    let mut has_grown = origins[param].insert(None);
    while std::mem::take(&mut has_grown) {
        for data in func.blocks.values() {
            let results = data.insts.iter().filter_map(|inst| match inst.op {
                Op::Present | Op::Runtime(O::CheckValue | O::Hold, _) => Some((inst.args[0], inst.result?, None)),
                Op::Runtime(O::GetAttr | O::MatchField, Immediate::Name(name)) => {
                    Some((inst.args[0], inst.result?, Some(name)))
                }
                _ => None,
            });
            let params = data.terminator.edges().flat_map(|edge| edge.args.iter().zip(&func.blocks[edge.to].params));
            for (from, to, field) in results.chain(params.map(|(&arg, &param)| (arg, param, None))) {
                for origin in origins[from].clone() {
                    has_grown |= origins[to].insert(field.or(origin));
                }
            }
        }
    }
    origins
}

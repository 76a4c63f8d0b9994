//! Finds the parameters through which a function only reads, so that as a callback it needs no private copy.
//!
//! A copy reaches every struct that the fields of the argument lead to. No one can tell it from the original if the
//! function reads fields from those structs and does nothing else with them, and nothing that it calls changes them by
//! another way.
//!
//! ```text
//! orders.[(order) => { order.first.cents }]   copies nothing
//! orders.[(order) => { order.first }]         copies each order, since a struct within it is returned
//! ```

use catnipc_abi::descriptor::UserCode;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::CompareOp;
use catnipc_runtime::Name;
use catnipc_runtime::operations::Operation;
use cranelift_entity::EntitySet;
use foldhash::{HashMap, HashSet};

use crate::analysis::aliases::{self, Object, Place, Position};
use crate::analysis::calls::CallGraph;
use crate::analysis::effects::Summaries;
use crate::ssa::{FunctionId, Op, Program, Terminator, Val};

/// A function, and the number of a parameter of its source.
type Param = (FunctionId, usize);

pub fn run(program: &mut Program) -> usize {
    // A copy is also a snapshot, which another thread cannot change.
    if program.has_threads() || program.tables.metadata.declarations.is_empty() || !calls_back(program) {
        return 0;
    }
    let (summaries, graph) = (Summaries::of(program), CallGraph::of(program));
    let declared = program.tables.metadata.declarations.iter().flat_map(|declaration| &declaration.methods);
    let search = Search { program, summaries: &summaries, methods: declared.map(|method| method.name).collect() };
    let params = |id: FunctionId| (0..program.functions[id].params().len() - 1).map(move |at| (id, at));
    let callbacks = graph.live.iter().copied().filter(|&id| graph.escapes[id] && program.is_optimised(id));
    let wanted = Vec::from_iter(callbacks.flat_map(params).filter(|&(_, at)| at < u8::BITS as usize));
    let exposed = search.exposed(&wanted);
    let found = Vec::from_iter(wanted.into_iter().filter(|param| !exposed.contains(param) && !search.may_change(*param)));
    for &(id, at) in &found {
        program.tables.metadata.functions[id].only_reads |= 1 << at;
    }
    found.len()
}

fn calls_back(program: &Program) -> bool {
    use Operation as O;
    let broadcasts = |op| match op {
        Op::Runtime(op, _) => matches!(op, O::MapWith | O::FilterWith | O::NdRecurse | O::NdFunction) || op.is_nd_broadcast(),
        _ => false,
    };
    program.tables.named_descriptors().any(|it| it.user_code == UserCode::CallsArgument)
        || program.functions.values().flat_map(|func| func.insts()).any(|inst| broadcasts(inst.op))
}

fn may_be_struct(object: &Object) -> bool {
    matches!(object, Object::Instance(..) | Object::Unknown)
}

struct Search<'a> {
    program: &'a Program,
    summaries: &'a Summaries<'a>,
    methods: HashSet<Name>,
}

impl Search<'_> {
    /// Returns the parameters whose structs may be stored, returned, changed or told from a copy. It looks at `wanted`,
    /// and at those that they are passed to.
    fn exposed(&self, wanted: &[Param]) -> HashSet<Param> {
        let (mut pending, mut seen) = (wanted.to_vec(), HashSet::from_iter(wanted.iter().copied()));
        let (mut givers, mut exposing) = (HashMap::<Param, Vec<Param>>::default(), Vec::new());
        while let Some(param) = pending.pop() {
            let Some(takers) = self.takers(param) else {
                exposing.push(param);
                continue;
            };
            for taker in takers {
                givers.entry(taker).or_default().push(param);
                pending.extend(seen.insert(taker).then_some(taker));
            }
        }
        let mut exposed = HashSet::default();
        while let Some(param) = exposing.pop() {
            if exposed.insert(param) {
                exposing.extend(givers.remove(&param).into_iter().flatten());
            }
        }
        exposed
    }

    /// Returns the parameters to which the function passes the structs of `param`, or `None` if it exposes them itself.
    fn takers(&self, (id, at): Param) -> Option<Vec<Param>> {
        let (func, copied) = (&self.program.functions[id], self.copied_values((id, at)));
        let mut takers = Vec::new();
        for position in aliases::positions(self.program, id) {
            let data = &func.blocks[position.block];
            let (op, args) = match (data.insts.get(position.index as usize), &data.terminator) {
                (Some(inst), _) => (inst.op, &inst.args[..]),
                (None, Terminator::TailCall { callee, args }) => (Op::CallKnown(*callee), &args[..]),
                (None, Terminator::TailCallValue { shape, args, .. }) => {
                    (Op::Runtime(Operation::Call, (*shape).into()), &args[..])
                }
                (None, Terminator::Return(result)) if copied.contains(*result) => return None,
                _ => continue,
            };
            for &value in args.iter().filter(|&&arg| copied.contains(arg)) {
                takers.extend(self.use_of(value, op, args, position)?);
            }
        }
        Some(takers)
    }

    /// The values of a function that would be a part of the copy.
    fn copied_values(&self, (id, at): Param) -> EntitySet<Val> {
        use Operation as O;
        let (func, mut copied) = (&self.program.functions[id], EntitySet::new());
        let mut has_grown = copied.insert(func.params()[at + 1]);
        while std::mem::take(&mut has_grown) {
            for data in func.blocks.values() {
                for inst in &data.insts {
                    let is_of_copy = inst.args.first().is_some_and(|&arg| copied.contains(arg));
                    let is_copied = |&result: &Val| match inst.op {
                        _ if !is_of_copy => false,
                        Op::Present | Op::Runtime(O::CheckValue | O::Hold, _) => true,
                        Op::Runtime(O::GetAttr | O::MatchField, _) => {
                            self.summaries.aliases.objects(id, result).iter().any(may_be_struct)
                        }
                        _ => false,
                    };
                    has_grown |= inst.result.filter(is_copied).is_some_and(|result| copied.insert(result));
                }
                for edge in data.terminator.edges() {
                    for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                        has_grown |= copied.contains(arg) && copied.insert(param);
                    }
                }
            }
        }
        copied
    }

    /// Returns the parameters to which one instruction passes `value`, or `None` if it exposes it.
    fn use_of(&self, value: Val, op: Op, args: &[Val], position: Position) -> Option<Vec<Param>> {
        use Operation as O;
        let (aliases, func) = (&self.summaries.aliases, &self.program.functions[position.function]);
        let (step, first) = (aliases.step(position), aliases.objects(position.function, args[0]));
        let passed = || {
            let mut takers = Vec::new();
            for call in &step.calls {
                let places = call.arguments.iter().enumerate().filter(|(_, argument)| argument.value == Some(value));
                let count = takers.len();
                takers.extend(places.map(|(at, _)| (call.callee, at)));
                if takers.len() == count || self.program.tables.metadata.functions[call.callee].variadic {
                    return None;
                }
            }
            Some(takers)
        };
        let to_overloads = || {
            Some(step.calls.iter().flat_map(|call| (0..call.arguments.len()).map(|at| (call.callee, at))).collect())
        };
        match op {
            Op::Present | Op::HasTypeId(_) => Some(Vec::new()),
            Op::CallKnown(_) => passed(),
            Op::Runtime(O::Call, _) if first.iter().all(|callee| matches!(callee, Object::Closure(_))) => passed(),
            Op::Runtime(O::CallMethod, Immediate::Shape(shape)) => {
                let name = self.program.tables.metadata.call_shapes[shape].method?;
                let fields = self.program.tables.metadata.declarations.iter().flat_map(|it| &it.fields);
                let is_method = self.methods.contains(&name) && fields.into_iter().all(|field| field.name != name);
                (is_method && !step.calls.is_empty() && first.iter().all(|it| matches!(it, Object::Instance(..)))).then(passed)?
            }
            Op::Runtime(O::GetAttr, Immediate::Name(name)) => (!self.methods.contains(&name)).then(Vec::new),
            Op::Runtime(O::Same, _) => args.iter().any(|&arg| func.as_constant(arg).is_some()).then(Vec::new),
            Op::Runtime(O::MatchField | O::MatchStruct | O::MatchPayload | O::TypeOf | O::Truth | O::TryTruth, _)
            | Op::Runtime(O::CheckValue | O::Hold | O::Keep, _) => Some(Vec::new()),
            Op::Runtime(O::Compare, Immediate::Compare(op)) if op <= CompareOp::Ge => to_overloads(),
            Op::Runtime(O::Binary | O::Unary | O::Convert | O::Format | O::Interpolate | O::MatchVariant, _) => to_overloads(),
            _ => None,
        }
    }

    /// Whether a call may change the structs of a parameter by a way that does not lead through it.
    fn may_change(&self, (id, at): Param) -> bool {
        let (summary, aliases, params) = (&self.summaries[id], &self.summaries.aliases, self.program.functions[id].params());
        let written = summary.writes.iter().filter_map(|place| if let Place::Part(object, _) = *place { Some(object) } else { None });
        let changed_params = params[1..].iter().zip(&summary.params).filter(|(_, effects)| !effects.changed.is_empty());
        let through_params = changed_params.flat_map(|(&param, _)| Vec::from_iter(aliases.objects(id, param).iter().copied()));
        let changed = Vec::from_iter(written.chain(through_params).filter(may_be_struct));
        let reaches_changed = || {
            let reached = aliases.reachable(id, &params[at + 1..=at + 1], &[]);
            reached.contains(&Object::Unknown) || changed.iter().any(|it| *it == Object::Unknown || reached.contains(it))
        };
        summary.runs_unknown_code || !changed.is_empty() && reaches_changed()
    }
}

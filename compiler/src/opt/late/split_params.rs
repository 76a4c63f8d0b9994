//! Replaces a block parameter by its parts, if every edge passes it a value that has just been built in the same way.
//! The block then builds the value itself, which later passes remove if only its parts are used.
//!
//! The search is optimistic, so it finds the parameters that pass one another round a loop. A struct or a tuple has an
//! identity, so each one must be passed on for good: nothing else may have kept it, or use it afterwards.

use catnipc_abi::layout::{TAG_BITS, TypeId};
use catnipc_runtime::operations::Operation;
use catnipc_runtime::{Value, View};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::shortcuts::code_of;
use crate::ssa::flow::Flow;
use crate::ssa::liveness::Liveness;
use crate::ssa::{Block, Const, Fact, Function, Inst, Machine, Op, Repr, Tables, Terminator, Val, Vals};

/// More parts than this would not stay in registers.
const MOST_PARTS: usize = 8;

/// How a boxed value is built.
#[derive(Clone, Copy, Default, PartialEq)]
enum Form {
    /// Nothing has reached the parameter yet.
    Unreached,
    /// A small integer that is a constant, which every form of number can take.
    Literal {
        is_negative: bool,
    },
    Boxed(Repr),
    Mixed,
    Unsigned,
    /// A string of at most one character.
    Character,
    Complex,
    Instance(TypeId, usize),
    Tuple(usize),
    #[default]
    Unknown,
}

impl Form {
    fn of(func: &Function, inst: &Inst) -> Form {
        match inst.op {
            _ if inst.args.len() > MOST_PARTS => Form::Unknown,
            Op::Box => Form::Boxed(func.repr(inst.args[0])),
            Op::Machine(Machine::BoxMixed) => Form::Mixed,
            Op::Runtime(Operation::BoxUnsigned, _) => Form::Unsigned,
            Op::Machine(Machine::Character | Machine::CharacterOrEmpty) => Form::Character,
            Op::Runtime(Operation::MakeComplex, _) => Form::Complex,
            Op::NewInstance(type_id) => Form::Instance(type_id, inst.args.len()),
            Op::Machine(Machine::NewTuple) => Form::Tuple(inst.args.len()),
            _ => Form::Unknown,
        }
    }

    fn join(self, other: Form) -> Form {
        use Form::{Boxed, Literal, Mixed, Unreached, Unsigned};
        let joined = |a, b| match (a, b) {
            (Unreached, _) => Some(b),
            (Literal { is_negative: false }, Literal { .. } | Unsigned) | (Literal { .. }, Boxed(Repr::Int)) => Some(b),
            (Literal { .. }, Boxed(Repr::Float)) | (Literal { .. } | Boxed(Repr::Float), Mixed) => Some(Mixed),
            _ => (a == b).then_some(a),
        };
        joined(self, other).or(joined(other, self)).unwrap_or(Form::Unknown)
    }

    fn has_identity(self) -> bool {
        matches!(self, Form::Complex | Form::Instance(..) | Form::Tuple(_))
    }

    /// The operation that builds the value, and the representations of its parts.
    fn recipe(self) -> Option<(Op, Vec<Repr>)> {
        Some(match self {
            Form::Unreached | Form::Unknown => return None,
            Form::Literal { .. } => (Op::Box, vec![Repr::Int]),
            Form::Boxed(repr) => (Op::Box, vec![repr]),
            Form::Mixed => (Machine::BoxMixed.into(), vec![Repr::Float, Repr::Bool]),
            Form::Unsigned => (Op::runtime(Operation::BoxUnsigned), vec![Repr::Int]),
            Form::Character => (Machine::CharacterOrEmpty.into(), vec![Repr::Int]),
            Form::Complex => (Op::runtime(Operation::MakeComplex), vec![Repr::Float; 2]),
            Form::Instance(type_id, count) => (Op::NewInstance(type_id), vec![Repr::Boxed; count]),
            Form::Tuple(count) => (Machine::NewTuple.into(), vec![Repr::Boxed; count]),
        })
    }
}

/// Whether `op` only looks at its first operand, in a way that value numbering can answer from the parts.
fn takes_apart(op: Op) -> bool {
    use Machine as M;
    matches!(
        op,
        Op::HasTypeId(_)
            | Op::Machine(M::Require(Fact::TypeId(_) | Fact::TypeIdAmong { .. }) | M::Load(_) | M::LoadTupleItem)
            | Op::Runtime(Operation::IsComplex | Operation::ComplexPart, _)
    )
}

/// The form and the parts of a constant.
fn of_constant(constant: Const, tables: &Tables) -> Option<(Form, Const)> {
    let Const::Word(word) = constant else {
        return Some((Form::Character, Const::Int(code_of(tables.text(constant)?)?)));
    };
    match Value::immediate(word)?.view() {
        View::Int(n) => Some((Form::Literal { is_negative: n < 0 }, Const::Int(word as i64 >> TAG_BITS))),
        View::Float(x) => Some((Form::Boxed(Repr::Float), Const::Float(x.to_bits()))),
        View::Bool(truth) => Some((Form::Boxed(Repr::Bool), Const::Bool(truth))),
        _ => None,
    }
}

pub(super) fn run(func: &mut Function, tables: &Tables) -> usize {
    let flow = Flow::of(func);
    let (mut forms, mut parts) = (SecondaryMap::<Val, Form>::new(), SecondaryMap::<Val, Vals>::new());
    for (result, inst) in func.insts().filter_map(|inst| Some((inst.result?, inst))) {
        (forms[result], parts[result]) = (Form::of(func, inst), inst.args.clone());
    }
    for value in func.values() {
        if let Some((form, unboxed)) = func.as_constant(value).and_then(|constant| of_constant(constant, tables)) {
            (forms[value], parts[value]) = (form, [func.constant(unboxed)].into_iter().collect());
        }
    }
    solve(func, &flow, &mut forms);
    split(func, &flow, &forms, &mut parts)
}

/// Finds the form of each parameter.
fn solve(func: &Function, flow: &Flow, forms: &mut SecondaryMap<Val, Form>) {
    let params = flow.order[1..].iter().flat_map(|&block| &func.blocks[block].params);
    params.filter(|&&param| func.repr(param) == Repr::Boxed).for_each(|&param| forms[param] = Form::Unreached);
    let is_any_object = func.insts().any(|inst| Form::of(func, inst).has_identity());
    let (kept, needed) = if is_any_object { kept_values(func, flow) } else { Default::default() };
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for edge in flow.order.iter().flat_map(|&block| func.blocks[block].terminator.edges()) {
            for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                let is_refused = forms[arg].has_identity() && (kept.contains(arg) || needed.contains(param));
                let joined = forms[param].join(if is_refused { Form::Unknown } else { forms[arg] });
                has_changed |= std::mem::replace(&mut forms[param], joined) != joined;
            }
        }
    }
}

/// Returns the values that something may keep or use after an edge has passed them on, and the parameters that their own
/// block needs whole.
fn kept_values(func: &Function, flow: &Flow) -> (EntitySet<Val>, EntitySet<Val>) {
    let (liveness, mut kept, mut needed) = (Liveness::of(func, flow), EntitySet::new(), EntitySet::new());
    for data in flow.order.iter().map(|&block| &func.blocks[block]) {
        for inst in &data.insts {
            let whole = inst.args.iter().skip(usize::from(takes_apart(inst.op)));
            kept.extend(whole.clone().copied());
            needed.extend(whole.filter(|arg| data.params.contains(arg)).copied());
        }
        needed.extend(data.terminator.operands().iter().filter(|operand| data.params.contains(operand)).copied());
        for edge in data.terminator.edges() {
            let is_kept = |&(at, arg): &(usize, &Val)| {
                liveness.live_in[edge.to].binary_search(arg).is_ok() || edge.args[..at].contains(arg)
            };
            kept.extend(edge.args.iter().enumerate().filter(is_kept).map(|(_, &arg)| arg));
        }
    }
    (kept, needed)
}

fn split(
    func: &mut Function,
    flow: &Flow,
    forms: &SecondaryMap<Val, Form>,
    parts: &mut SecondaryMap<Val, Vals>,
) -> usize {
    let (mut old_params, mut as_floats) =
        (SecondaryMap::<Block, Vec<Val>>::new(), SecondaryMap::<Val, Option<Val>>::new());
    let mut count = 0;
    for &block in &flow.order[1..] {
        old_params[block] = std::mem::take(&mut func.blocks[block].params);
        let mut built = Vec::new();
        for &param in &old_params[block] {
            let Some((op, reprs)) = forms[param].recipe() else {
                func.blocks[block].params.push(param);
                continue;
            };
            parts[param] = reprs.into_iter().map(|repr| func.add_param(block, repr)).collect();
            built.push(Inst::new(op, &parts[param], Some(param)));
            if let Form::Literal { .. } = forms[param] {
                as_floats[param] = Some(func.new_value(Repr::Float));
                built.push(Inst::new(Machine::IntToFloat.into(), &parts[param], as_floats[param]));
            }
            count += 1;
        }
        func.blocks[block].insts.splice(..0, built);
    }
    for &block in &flow.order {
        let mut terminator: Terminator = std::mem::take(&mut func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            for (&param, arg) in old_params[edge.to].iter().zip(std::mem::take(&mut edge.args)) {
                match (forms[arg], forms[param]) {
                    (_, Form::Unreached | Form::Unknown) => edge.args.push(arg),
                    (Form::Literal { .. }, Form::Mixed) => {
                        let x = match func.as_constant(parts[arg][0]) {
                            Some(Const::Int(n)) => func.constant(Const::Float((n as f64).to_bits())),
                            _ => as_floats[arg].expect("it is a parameter"),
                        };
                        edge.args.extend([x, func.constant(Const::Bool(true))]);
                    }
                    (Form::Boxed(_), Form::Mixed) => {
                        edge.args.extend([parts[arg][0], func.constant(Const::Bool(false))])
                    }
                    _ => edge.args.extend_from_slice(&parts[arg]),
                }
            }
        }
        func.blocks[block].terminator = terminator;
    }
    count
}

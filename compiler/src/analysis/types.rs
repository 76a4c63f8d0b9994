//! The types that are proved within one function, from literals, annotations and operators.

use catnipc_abi::immediate::Immediate;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;
use catnipc_runtime::Value;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;

use crate::ssa::{Effects, Function, FunctionId, Inst, Machine, Op, Slot, Tables, Val, flow};

/// Returns some value of a type that is exactly one of `bool`, `int`, `float` and `str`.
pub fn sample(kind: Type) -> Option<Value> {
    match kind {
        Type::BOOL => Some(Value::FALSE),
        Type::INT => Some(1i64.into()),
        Type::FLOAT => Some(1.0.into()),
        Type::STR => Some("".into()),
        _ => None,
    }
}

/// The type of each value of a function. One that was made later has none, and may be anything.
pub struct Types(SecondaryMap<Val, Option<Type>>);

impl Types {
    pub fn of(func: &Function, id: FunctionId, tables: &Tables) -> Types {
        let mut types = Types(SecondaryMap::new());
        for value in func.values() {
            types.0[value] = Some(func.as_constant(value).map_or(Type::NOTHING, |constant| tables.type_of(constant)));
        }
        let has_default = &tables.metadata.functions[id].has_default;
        types.0[func.params()[0]] = Some(Type::CLOSURE);
        for (&param, &has_default) in func.params()[1..].iter().zip(has_default) {
            types.0[param] = Some(if has_default { Type::ANY | Type::UNSET } else { Type::ANY });
        }
        let order = flow::reverse_postorder(func);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for data in order.iter().map(|&block| &func.blocks[block]) {
                for inst in &data.insts {
                    if let Some(result) = inst.result {
                        let found = types.result_of(func, inst, tables);
                        types.0[result] = Some(types.get(result) | found);
                    }
                }
                for edge in data.terminator.edges() {
                    for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                        let joined = Some(types.get(param) | types.get(arg));
                        changed |= std::mem::replace(&mut types.0[param], joined) != joined;
                    }
                }
            }
        }
        types
    }

    pub fn get(&self, value: Val) -> Type {
        self.0[value].unwrap_or(Type::ANY | Type::UNSET)
    }

    fn result_of(&self, func: &Function, inst: &Inst, tables: &Tables) -> Type {
        use Operation as O;
        let arg = |at: usize| self.get(inst.args[at]);
        let declared = inst.result.map_or(Type::NOTHING, |result| func.repr(result).value_type());
        let (operation, immediate) = match inst.op {
            Op::Runtime(operation, immediate) => (operation, immediate),
            Op::Present | Op::Machine(Machine::Narrow(_) | Machine::ExpectRows(_)) => return arg(0) - Type::UNSET,
            Op::Box => return arg(0),
            Op::NewInstance(_) => return Type::INSTANCE,
            Op::Machine(Machine::ExactInt(_)) => return Type::INT,
            Op::LoadGlobal(_) | Op::Machine(Machine::Load(Slot::Capture { .. })) => return Type::ANY | Type::UNSET,
            _ => return declared,
        };
        // Operands of which nothing is known yet give nothing, so that loops start from the best case.
        let operands = inst.args.iter().fold(Type::NOTHING, |all, &arg| all | self.get(arg));
        let only = |kinds: Type| operands - kinds == Type::NOTHING;
        match operation {
            O::Binary
                if let Immediate::Binary(op) = immediate
                    && only(Type::NUMBER) =>
            {
                Type::of_arithmetic(op, arg(0), arg(1))
            }
            O::Binary if only(Type::STR) => Type::STR,
            O::Unary if immediate == Immediate::Unary(UnaryOp::Not) => Type::BOOL,
            O::Unary if only(Type::NUMBER) => Type::of_arithmetic(BinaryOp::Sub, arg(0), arg(0)),
            O::Compare if !operands.may_be(Type::INSTANCE | Type::OTHER) => Type::BOOL,
            O::CheckValue if let Immediate::Check(check) = immediate => {
                // A value of a type that derives from `tuple` or `dict` passes too, and has its own operators. So does
                // one of Python's that derives from another type, but for `float`, which converts.
                let checked = Type::of_annotation(&tables.metadata.checks[check].annotation);
                let of_python = Type::INT | Type::STR | Type::LIST | Type::SET;
                let may_be_derived = checked.may_be(Type::TUPLE | Type::DICT)
                    || tables.metadata.meets_python() && checked.may_be(of_python);
                if may_be_derived { checked | Type::OTHER } else { checked }
            }
            O::Call => {
                func.as_constant(inst.args[0]).and_then(|callee| tables.proved_result(callee)).unwrap_or(declared)
            }
            O::PrivateCopy | O::CopyFor => arg(0),
            _ if declared == Type::ANY => operation.signature().returns,
            _ => declared,
        }
    }

    /// The effects of an instruction, given what its operands are: an operator on scalars runs no
    /// user code, and some cannot even raise.
    pub fn effects(&self, inst: &Inst) -> Effects {
        use BinaryOp::{Add, BitAnd, BitOr, BitXor, Mul, Sub};
        let all = |kinds: Type| inst.args.iter().all(|&arg| self.get(arg).is(kinds));
        let Op::Runtime(
            operation @ (Operation::Binary
            | Operation::Compare
            | Operation::Unary
            | Operation::Truth
            | Operation::TryTruth
            | Operation::RangeBound
            | Operation::RangeStep),
            immediate,
        ) = inst.op
        else {
            return inst.op.effects();
        };
        if !all(Type::SCALAR) {
            return inst.op.effects();
        }
        let is_total = match immediate {
            Immediate::Binary(op) => match op {
                Add | Sub | Mul => all(Type::INT_OR_BOOL) || all(Type::FLOAT),
                BitAnd | BitOr | BitXor => all(Type::INT_OR_BOOL),
                _ => false,
            },
            Immediate::Compare(op) => op <= CompareOp::Ne || all(Type::STR) || op <= CompareOp::Ge && all(Type::NUMBER),
            Immediate::Unary(op) => all(Type::INT_OR_BOOL) || all(Type::NUMBER) && op != UnaryOp::Invert,
            _ => matches!(operation, Operation::Truth | Operation::TryTruth),
        };
        Effects { raises: !is_total, ..Effects::PURE }
    }
}

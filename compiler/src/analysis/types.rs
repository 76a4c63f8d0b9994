//! The types that are proved within one function, from literals, annotations and operators.

use std::ops::{BitAnd, BitOr, Sub};

use catnipc_abi::layout::word;
use catnipc_abi::metadata::{Annotation, Constant};
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_runtime::operations::Operation;
use catnipc_runtime::{Value, View};
use cranelift_entity::SecondaryMap;

use crate::ssa::{Const, Effects, Function, FunctionId, Inst, Machine, Op, Repr, Slot, Tables, Val, flow};

/// A set of kinds of value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(u16);

macro_rules! kinds {
    ($($kind:ident = $bit:literal $text:literal;)*) => {
        impl Type {
            $(pub const $kind: Type = Type(1 << $bit);)*
            const NAMES: &[(Type, &str)] = &[$((Type::$kind, $text)),*];
        }
    };
}

kinds! {
    UNSET = 0 "unset";
    NONE = 1 "None";
    BOOL = 2 "bool";
    INT = 3 "int";
    FLOAT = 4 "float";
    STR = 5 "str";
    LIST = 6 "list";
    TUPLE = 7 "tuple";
    DICT = 8 "dict";
    SET = 9 "set";
    CLOSURE = 10 "function";
    INSTANCE = 11 "struct";
    VARIANT = 12 "variant";
    ITERATOR = 13 "iterator";
    OTHER = 14 "object";
}

impl Type {
    pub const NOTHING: Type = Type(0);
    /// Every value that a program can hold.
    pub const ANY: Type = Type(0x7ffe);
    pub const WHOLE: Type = Type(Type::BOOL.0 | Type::INT.0);
    pub const NUMBER: Type = Type(Type::WHOLE.0 | Type::FLOAT.0);
    pub const CONTAINER: Type = Type(Type::LIST.0 | Type::TUPLE.0 | Type::DICT.0 | Type::SET.0 | Type::ITERATOR.0);
    /// What is immutable, holds no other value, and runs no user code in any operator.
    pub const SCALAR: Type = Type(Type::NUMBER.0 | Type::STR.0 | Type::NONE.0);

    /// Whether it is not empty, and all of it is in `other`.
    pub fn is(self, other: Type) -> bool {
        self != Type::NOTHING && self - other == Type::NOTHING
    }

    /// Whether it has more than one kind.
    pub fn is_mixed(self) -> bool {
        self.0.count_ones() > 1
    }

    pub fn may_be(self, other: Type) -> bool {
        self & other != Type::NOTHING
    }

    /// Some value of this type, if it is exactly one of `bool`, `int`, `float` and `str`.
    pub fn sample(self) -> Option<Value> {
        match self {
            Type::BOOL => Some(Value::FALSE),
            Type::INT => Some(1i64.into()),
            Type::FLOAT => Some(1.0.into()),
            Type::STR => Some("".into()),
            _ => None,
        }
    }

    pub fn of_repr(repr: Repr) -> Type {
        match repr {
            Repr::Boxed => Type::ANY,
            Repr::Int => Type::INT,
            Repr::Float => Type::FLOAT,
            Repr::Bool => Type::BOOL,
        }
    }

    pub fn of_constant(constant: Const, tables: &Tables) -> Type {
        match (constant, tables.heap_constant(constant)) {
            (Const::Word(word::UNSET), _) => Type::UNSET,
            (Const::Word(word), _) => match Value::immediate(word).as_ref().map(Value::view) {
                Some(View::None) => Type::NONE,
                Some(View::Bool(_)) => Type::BOOL,
                Some(View::Int(_)) => Type::INT,
                Some(View::Float(_)) => Type::FLOAT,
                Some(View::Variant(_)) => Type::VARIANT,
                _ => Type::OTHER,
            },
            (_, Some(Constant::Int(_))) => Type::INT,
            (_, Some(Constant::Str(_))) => Type::STR,
            (_, Some(Constant::Function(_))) => Type::CLOSURE,
            (_, Some(Constant::Ints(_))) => Type::LIST,
            (_, Some(_)) => Type::OTHER,
            (raw, None) => Type::of_repr(raw.repr()),
        }
    }

    /// What a value is once it has passed an annotation.
    pub fn of_annotation(annotation: &Annotation) -> Type {
        match annotation {
            Annotation::Int => Type::INT,
            Annotation::Float => Type::FLOAT,
            Annotation::Str => Type::STR,
            Annotation::Bool => Type::BOOL,
            Annotation::None => Type::NONE,
            Annotation::List(_) => Type::LIST,
            Annotation::Tuple(_) => Type::TUPLE,
            Annotation::Dict(_) => Type::DICT,
            Annotation::Set(_) => Type::SET,
            Annotation::Either(_) | Annotation::Function { .. } | Annotation::Named { .. } => Type::ANY,
        }
    }

    /// The kinds that pass an annotation unchanged, whatever they hold.
    pub fn accepted_by(annotation: &Annotation) -> Type {
        match annotation {
            Annotation::Either(members) => members.iter().map(Type::accepted_by).fold(Type::NOTHING, BitOr::bitor),
            Annotation::List(parts) | Annotation::Tuple(parts) | Annotation::Dict(parts) if !parts.is_empty() => {
                Type::NOTHING
            }
            Annotation::Set(_) | Annotation::Function { .. } | Annotation::Named { .. } => Type::NOTHING,
            _ => Type::of_annotation(annotation),
        }
    }

    /// What `left op right` gives when both are numbers. `**` can give any kind of number.
    pub fn of_arithmetic(op: BinaryOp, left: Type, right: Type) -> Type {
        use BinaryOp::{BitAnd, BitOr, BitXor, Div, Pow, Shl, Shr};
        let only_if = |holds: bool, result: Type| if holds { result } else { Type::NOTHING };
        let both = |kind| left.may_be(kind) && right.may_be(kind);
        let numbers = both(Type::NUMBER);
        match op {
            Div => only_if(numbers, Type::FLOAT),
            Pow => only_if(numbers, Type::INT | Type::FLOAT | Type::OTHER),
            Shl | Shr => only_if(both(Type::WHOLE), Type::INT),
            BitAnd | BitOr | BitXor => {
                only_if(both(Type::BOOL), Type::BOOL)
                    | only_if(both(Type::WHOLE) && (left | right).may_be(Type::INT), Type::INT)
            }
            _ => {
                only_if(both(Type::WHOLE), Type::INT)
                    | only_if(numbers && (left | right).may_be(Type::FLOAT), Type::FLOAT)
            }
        }
    }
}

impl BitOr for Type {
    type Output = Type;
    fn bitor(self, other: Type) -> Type {
        Type(self.0 | other.0)
    }
}

impl BitAnd for Type {
    type Output = Type;
    fn bitand(self, other: Type) -> Type {
        Type(self.0 & other.0)
    }
}

impl Sub for Type {
    type Output = Type;
    fn sub(self, other: Type) -> Type {
        Type(self.0 & !other.0)
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if *self == Type::NOTHING || Type::ANY.is(*self) {
            return f.write_str("unknown");
        }
        let names: Vec<_> = Type::NAMES.iter().filter(|(kind, _)| self.may_be(*kind)).map(|&(_, name)| name).collect();
        f.write_str(&names.join(" or "))
    }
}

/// The type of each value of a function. One that was made later has none, and may be anything.
pub struct Types(SecondaryMap<Val, Option<Type>>);

impl Types {
    pub fn of(func: &Function, id: FunctionId, tables: &Tables) -> Types {
        let mut types = Types(SecondaryMap::new());
        for value in func.values() {
            types.0[value] =
                Some(func.as_constant(value).map_or(Type::NOTHING, |constant| Type::of_constant(constant, tables)));
        }
        let has_default = &tables.image.functions[id.as_u32() as usize].has_default;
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
        let declared = inst.result.map_or(Type::NOTHING, |result| Type::of_repr(func.repr(result)));
        let (operation, immediate) = match inst.op {
            Op::Runtime(operation, immediate) => (operation, immediate as usize),
            Op::Present => return arg(0) - Type::UNSET,
            Op::Box => return arg(0),
            Op::NewInstance(_) => return Type::INSTANCE,
            Op::Machine(Machine::ExactInt(_)) => return Type::INT,
            Op::LoadGlobal(_) | Op::Machine(Machine::Load(Slot::Cell { .. })) => return Type::ANY | Type::UNSET,
            _ => return declared,
        };
        // Operands of which nothing is known yet give nothing, so that loops start from the best case.
        let operands = inst.args.iter().fold(Type::NOTHING, |all, &arg| all | self.get(arg));
        let only = |kinds: Type| operands - kinds == Type::NOTHING;
        match operation {
            O::Binary if only(Type::NUMBER) => Type::of_arithmetic(BinaryOp::ALL[immediate], arg(0), arg(1)),
            O::Binary if only(Type::STR) => Type::STR,
            O::Unary if UnaryOp::ALL[immediate] == UnaryOp::Not => Type::BOOL,
            O::Unary if only(Type::NUMBER) => Type::of_arithmetic(BinaryOp::Sub, arg(0), arg(0)),
            O::Compare if !operands.may_be(Type::INSTANCE | Type::OTHER) => Type::BOOL,
            O::CheckValue => Type::of_annotation(&tables.image.checks[immediate].annotation),
            O::Call => match func.as_constant(inst.args[0]).and_then(|callee| tables.builtin_name(callee)) {
                Some("len" | "int" | "ord") => Type::INT,
                Some("float") => Type::FLOAT,
                Some("str" | "repr" | "chr") => Type::STR,
                Some("bool" | "isinstance") => Type::BOOL,
                _ => declared,
            },
            O::RangeBound | O::RangeStep => Type::INT,
            O::TypeOf | O::Convert | O::Format | O::Interpolate | O::CaughtMessage => Type::STR,
            O::MakeList | O::MakeListFor | O::CopyList => Type::LIST,
            O::MakeTuple | O::CollectTuple | O::Unpack | O::UnpackStarred => Type::TUPLE,
            O::MatchItems | O::MatchStarred => Type::TUPLE | Type::UNSET,
            O::MakeDict | O::VariablesDict => Type::DICT,
            O::MakeClosure => Type::CLOSURE,
            O::PrivateCopy => arg(0),
            O::GetCell | O::LoopItem | O::MatchField | O::WildName => Type::ANY | Type::UNSET,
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
            | Operation::TryTruth),
            immediate,
        ) = inst.op
        else {
            return inst.op.effects();
        };
        if !all(Type::SCALAR) {
            return inst.op.effects();
        }
        let is_total = match operation {
            Operation::Binary => match BinaryOp::ALL[immediate as usize] {
                Add | Sub | Mul => all(Type::WHOLE) || all(Type::FLOAT),
                BitAnd | BitOr | BitXor => all(Type::WHOLE),
                _ => false,
            },
            Operation::Compare => {
                let op = CompareOp::ALL[immediate as usize];
                op <= CompareOp::Ne || all(Type::STR) || op <= CompareOp::Ge && all(Type::NUMBER)
            }
            Operation::Unary => {
                all(Type::WHOLE) || all(Type::NUMBER) && UnaryOp::ALL[immediate as usize] != UnaryOp::Invert
            }
            _ => true,
        };
        Effects { raises: !is_total, ..Effects::PURE }
    }
}

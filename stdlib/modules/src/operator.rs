//! `operator`: the operators as functions, and the getters that serve as sort keys.

use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_builtins::methods::list::count;
use catnipc_runtime::core::delegation;
use catnipc_runtime::protocol::call::{self, Arguments};
use catnipc_runtime::protocol::{arith, attribute, compare, index, iter, text};
use catnipc_runtime::types::number;
use catnipc_runtime::{
    Args, Error, Keywords, Name, Object, Rest, Result, TextBuf, Trace, Tuple, Value, builtins, concat_text,
    library_module, serialize_data, serialize_fields,
};
use compare::contains;
use index::{get_item, set_item};
use number::to_integer;

library_module! {
    operator,
    functions: builtins![
        add(a, b) [pure],
        sub(a, b) [pure],
        mul(a, b) [pure],
        truediv(a, b) [pure],
        floordiv(a, b) [pure],
        modulo as "mod"(a, b) [pure],
        pow(a, b) [pure],
        and_(a, b) [pure],
        or_(a, b) [pure],
        xor(a, b) [pure],
        lshift(a, b) [pure],
        rshift(a, b) [pure],
        eq(a, b) [pure],
        ne(a, b) [pure],
        lt(a, b) [pure],
        le(a, b) [pure],
        gt(a, b) [pure],
        ge(a, b) [pure],
        is_(a, b) [pure],
        is_not(a, b) [pure],
        neg(a) [pure],
        pos(a) [pure],
        invert(a) [pure],
        invert as "inv"(a) [pure],
        abs(a) [pure],
        not_(a) [pure],
        truth(a) [pure],
        to_integer as "index"(a) [pure],
        concat(a, b) [pure],
        iadd(a, b) [changes(a)],
        iconcat(a, b) [changes(a)],
        contains(a, b) [pure],
        count as "countOf"(a, b) [pure],
        index_of as "indexOf"(a, b) [pure],
        get_item as "getitem"(a, b) [pure],
        set_item as "setitem"(a, b, c) [changes(a)],
        invoke as "call"(obj, args, keywords) [calls(obj)],
        itemgetter(items) [pure],
        attrgetter(attrs) [reflects],
        methodcaller(name, args, keywords) [reflects, any_user_code],
    ],
}

macro_rules! operators {
    ($apply:path, $operands:tt: $($name:ident = $op:expr),*) => {$(operators!(@one $apply, $name, $op, $operands);)*};
    (@one $apply:path, $name:ident, $op:expr, ($($operand:ident),*)) => {
        fn $name($($operand: &Value),*) -> Result<Value> {
            $apply($op, $($operand),*)
        }
    };
}

operators!(arith::binary, (a, b):
    add = BinaryOp::Add, sub = BinaryOp::Sub, mul = BinaryOp::Mul, truediv = BinaryOp::Div,
    floordiv = BinaryOp::FloorDiv, modulo = BinaryOp::Mod, pow = BinaryOp::Pow, and_ = BinaryOp::BitAnd,
    or_ = BinaryOp::BitOr, xor = BinaryOp::BitXor, lshift = BinaryOp::Shl, rshift = BinaryOp::Shr
);
operators!(compare::compare, (a, b):
    eq = CompareOp::Eq, ne = CompareOp::Ne, lt = CompareOp::Lt, le = CompareOp::Le, gt = CompareOp::Gt,
    ge = CompareOp::Ge, is_ = CompareOp::Is, is_not = CompareOp::IsNot
);
operators!(arith::unary, (a):
    neg = UnaryOp::Neg, pos = UnaryOp::Pos, invert = UnaryOp::Invert, abs = UnaryOp::Abs, not_ = UnaryOp::Not
);

fn truth(is_true: bool) -> bool {
    is_true
}

fn concat(a: &Value, b: &Value) -> Result<Value> {
    match index::try_length(a) {
        Some(_) => add(a, b),
        None => Err(Error::type_error(format!("'{}' object can't be concatenated", text::type_name(a)))),
    }
}

fn iadd(a: &Value, b: &Value) -> Result<Value> {
    delegation::decline_foreign(a)?;
    if a.as_list().is_some() { iconcat(a, b) } else { add(a, b) }
}

fn iconcat(a: &Value, b: &Value) -> Result<Value> {
    delegation::decline_foreign(a)?;
    if a.as_list().is_some() { iter::extend_list(a, b).map(|()| a.clone()) } else { concat(a, b) }
}

fn index_of(items: &Value, wanted: &Value) -> Result<usize> {
    let mut position = 0;
    let test = |item: &Value| compare::same_or_equal(item, wanted).inspect(|equal| position += usize::from(!equal));
    iter::find(items, test)?.ok_or_else(|| Error::value("sequence.index(x): x not in sequence"))?;
    Ok(position)
}

fn invoke(function: &Value, Rest(positional): Rest, keywords: Keywords) -> Result<Value> {
    catnipc_runtime::core::context::check_stack()?;
    call::call(function, Args { positional, keywords })
}

/// What a getter takes from its argument.
enum Target {
    Items,
    /// For each result, the attributes that lead to it.
    Attributes(Vec<Vec<Name>>),
    Method(Name, Vec<Name>),
}

serialize_data! { enum Target { Items, Attributes(paths), Method(name, keywords) } }

#[derive(Trace)]
struct Getter {
    #[trace(skip)]
    target: Target,
    /// The arguments that it was made with, keywords last.
    given: Vec<Value>,
}

fn getter(function: &str, target: Target, given: &[Value]) -> Result<Value> {
    if given.is_empty() {
        return Err(Error::type_error(format!("{function} expected 1 argument, got 0")));
    }
    Ok(Value::object(Getter { target, given: given.to_vec() }))
}

fn itemgetter(Rest(items): Rest) -> Result<Value> {
    getter("itemgetter", Target::Items, items)
}

fn attrgetter(Rest(paths): Rest) -> Result<Value> {
    let names = paths.iter().map(|path| Some(path.plain().as_text()?.split('.').map(Name::of_text).collect()));
    let names = names.collect::<Option<_>>().ok_or_else(|| Error::type_error("attribute name must be a string"))?;
    getter("attrgetter", Target::Attributes(names), paths)
}

fn methodcaller(name: &Value, Rest(positional): Rest, keywords: Keywords) -> Result<Value> {
    let method =
        name.plain().as_text().map(Name::of_text).ok_or_else(|| Error::type_error("method name must be a string"))?;
    let given = [std::slice::from_ref(name), positional, keywords.values].concat();
    getter("methodcaller", Target::Method(method, keywords.names.to_vec()), &given)
}

/// A lone result, or a tuple of several.
#[inline]
fn gather<T>(parts: &[T], get: impl Fn(&T) -> Result<Value>) -> Result<Value> {
    match parts {
        [only] => get(only),
        _ => parts.iter().map(get).collect::<Result<Arguments>>().map(|results| Tuple::from_slice(&results)),
    }
}

impl Object for Getter {
    fn type_name(&self) -> &str {
        match self.target {
            Target::Items => "operator.itemgetter",
            Target::Attributes(_) => "operator.attrgetter",
            Target::Method(..) => "operator.methodcaller",
        }
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let args =
            Args::with_keywords(&self.given, if let Target::Method(_, names) = &self.target { names } else { &[] });
        out.push_str(self.type_name());
        text::write_items("(", args.positional.iter().cloned(), "", out)?;
        for (name, value) in args.keywords.iter() {
            out.push(concat_text![", ", name.exact(), "=", text::repr(value)?]);
        }
        out.push(')');
        Ok(())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        let ([subject], true) = (args.positional, args.keywords.is_empty()) else {
            let (name, count) = (self.type_name().trim_start_matches("operator."), args.positional.len());
            return Some(Err(Error::type_error(format!("{name} expected 1 argument, got {count}"))));
        };
        Some(match &self.target {
            Target::Items => gather(&self.given, |key| get_item(subject, key)),
            Target::Attributes(paths) => gather(paths, |path| {
                path.iter().try_fold(subject.clone(), |holder, &name| attribute::get(name, &holder))
            }),
            Target::Method(method, keywords) => {
                let all: Arguments = [subject].into_iter().chain(&self.given[1..]).cloned().collect();
                attribute::call_method(*method, Args::with_keywords(&all, keywords))
            }
        })
    }

    serialize_fields!(target, given);
}

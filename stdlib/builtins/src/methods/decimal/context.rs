//! `Context` as an object, with its operations, and the functions that choose the current one.

use catnipc_abi::operator::{BinaryOp, UnaryOp};
use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::protocol::builtin::parameters::{Parameter, Passing, Place, Reader};
use catnipc_runtime::protocol::{arith, attribute};
use catnipc_runtime::types::decimal::{self, Context, Decimal, Rounding};
use catnipc_runtime::types::number;
use catnipc_runtime::{
    Args, Builtin, Error, Keywords, Name, Object, OrNone, Result, TextBuf, Trace, Tuple, Value, builtins,
    program_local, serialize_fields,
};

use super::construct::new_decimal;
use super::{METHODS as DECIMAL_METHODS, rounding_named};
use crate::type_object::{TypeObject, constructor};

pub const MAX_PRECISION: i64 = 999_999_999_999_999_999;

pub static CONTEXT: TypeObject = TypeObject::new(
    "decimal.Context",
    constructor!(new_context as "Context"(; prec, rounding; settings) [program_state]),
    |value| value.downcast::<ContextObject>().is_some(),
);

/// A context that programs can change. The runtime computes with a copy of the current one.
#[derive(Trace)]
#[trace(skip)]
struct ContextObject(Cell<Context>);

program_local! {
    static CURRENT: SharedRefCell<Option<Value>> = {
        release_at_exit(|| drop(CURRENT.take()));
        SharedRefCell::default()
    };
}

pub fn getcontext() -> Value {
    CURRENT.get_or_make(|| Value::object(ContextObject(Context::current().into())))
}

fn settings_of(context: &Value) -> Result<Context> {
    let object = context.downcast::<ContextObject>();
    object.map(|object| object.0.peek()).ok_or_else(|| Error::type_error("argument must be a context"))
}

/// A parameter that takes a context. Without one, it is the current one.
pub struct Chosen(pub Context);

impl<'a> Parameter<'a> for Chosen {
    #[inline]
    fn read(reader: &mut Reader<'a>, place: Place, passing: Passing) -> Result<Chosen> {
        let OrNone(given) = OrNone::<&Value>::read(reader, place, passing)?;
        let context = given.map_or_else(|| Ok(Context::current()), settings_of);
        context.map(Chosen).map_err(|_| Error::type_error("optional argument must be a context"))
    }
}

pub fn setcontext(context: &Value) -> Result<()> {
    settings_of(context)?.make_current();
    CURRENT.set(Some(context.clone()));
    Ok(())
}

/// `context`, with one setting changed.
fn adjusted(context: Context, setting: &str, value: &Value) -> Result<Context> {
    let within = |least: i64, range: &str| {
        let n = Some(number::to_i64(value)?).filter(|n| (least..=MAX_PRECISION).contains(n));
        n.ok_or_else(|| Error::value(format!("valid range for {setting} is {range}")))
    };
    match setting {
        "prec" => Ok(Context { precision: within(1, "[1, MAX_PREC]")?, ..context }),
        "rounding" => Ok(context.with_rounding(rounding_named(value)?)),
        "Emax" => Ok(Context { max_exponent: within(0, "[0, MAX_EMAX]")?, ..context }),
        "Emin" if value.as_int() == Some(-context.max_exponent) => Ok(context),
        _ => Err(Error::type_error(format!("setting '{setting}' of a decimal context is not supported"))),
    }
}

/// A new context object, with each of the settings that is not `None`.
fn derived<'a>(base: Context, settings: impl Iterator<Item = (&'a str, &'a Value)>) -> Result<Value> {
    let mut given: Vec<_> = settings.filter(|(_, value)| !value.is_none()).collect();
    // `Emin` is checked against `Emax`, which sorts before it.
    given.sort_by_key(|&(setting, _)| setting);
    let context = given.into_iter().try_fold(base, |context, (setting, value)| adjusted(context, setting, value))?;
    Ok(Value::object(ContextObject(context.into())))
}

fn new_context(precision: Option<&Value>, rounding: Option<&Value>, settings: Keywords) -> Result<Value> {
    let leading = [("prec", precision), ("rounding", rounding)].into_iter().filter_map(|(name, it)| Some((name, it?)));
    derived(Context::DEFAULT, leading.chain(settings.iter().map(|(name, value)| (name.text(), value))))
}

fn copy(this: &ContextObject) -> Value {
    Value::object(ContextObject(this.0.clone()))
}

fn create_decimal(this: &ContextObject, value: Option<&Value>) -> Result<Decimal> {
    this.0.peek().fit(new_decimal(value)?)
}

pub(crate) static CONTEXT_METHODS: &[Builtin] = builtins![
    copy(this) [pure],
    create_decimal(this, num) [program_state],
    create_decimal as "create_decimal_from_float"(this, f) [program_state],
];

impl Object for ContextObject {
    fn type_name(&self) -> &str {
        "decimal.Context"
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let Context { precision, rounding, max_exponent } = self.0.peek();
        out.push_str(&format!(
            "Context(prec={precision}, rounding={}, Emin=-{max_exponent}, Emax={max_exponent}, capitals=1, clamp=0, \
             flags=[], traps=[InvalidOperation, DivisionByZero, Overflow])",
            rounding_name(rounding)
        ));
        Ok(())
    }

    fn methods(&self) -> &'static [Builtin] {
        CONTEXT_METHODS
    }

    fn attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        let context = self.0.peek();
        Some(Ok(match name.text() {
            "prec" => context.precision.into(),
            "rounding" => rounding_name(context.rounding).into(),
            "Emax" => context.max_exponent.into(),
            "Emin" => (-context.max_exponent).into(),
            "capitals" => 1.into(),
            "clamp" => 0.into(),
            _ => Value::object(ContextMethod { context: this.clone(), operation: Operation::named(name)? }),
        }))
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        let changed = adjusted(self.0.get(), name.text(), value).map(|context| self.0.set(context));
        Some(changed.and_then(|()| setcontext(&getcontext())))
    }

    serialize_fields!(0);
}

fn rounding_name(rounding: Rounding) -> &'static str {
    Rounding::NAMES.into_iter().find(|&(_, known)| known == rounding).map_or("", |(name, _)| name)
}

/// What a method of a context computes: an operator, or a method of its first operand.
enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Divmod,
    Method(Name),
}

impl Operation {
    fn named(name: Name) -> Option<Operation> {
        Some(match name.text() {
            "abs" => Operation::Unary(UnaryOp::Abs),
            "minus" => Operation::Unary(UnaryOp::Neg),
            "plus" => Operation::Unary(UnaryOp::Pos),
            "add" => Operation::Binary(BinaryOp::Add),
            "subtract" => Operation::Binary(BinaryOp::Sub),
            "multiply" => Operation::Binary(BinaryOp::Mul),
            "divide" => Operation::Binary(BinaryOp::Div),
            "divide_int" => Operation::Binary(BinaryOp::FloorDiv),
            "remainder" => Operation::Binary(BinaryOp::Mod),
            "power" => Operation::Binary(BinaryOp::Pow),
            "divmod" => Operation::Divmod,
            text if DECIMAL_METHODS.iter().any(|method| method.name == text) => Operation::Method(name),
            _ => return None,
        })
    }

    fn apply(&self, args: Args) -> Result<Value> {
        let convert = |x: &Value| decimal::operand(x).map(|x| Value::from(x.into_owned()));
        let operands: Option<Vec<Value>> = args.positional.iter().map(convert).collect();
        let operands = operands.filter(|_| args.keywords.is_empty());
        let refuse = || Error::type_error("a method of a context takes its decimal or integer operands by position");
        match (self, &operands.ok_or_else(refuse)?[..]) {
            (Operation::Unary(op), [x]) => arith::unary(*op, x),
            (Operation::Binary(op), [x, y]) => arith::binary(*op, x, y),
            (Operation::Divmod, [x, y]) => arith::divmod(x, y).ok_or_else(refuse)?.map(|pair| Tuple::of(pair.into())),
            (Operation::Method(name), all @ [_, ..]) => attribute::call_method(*name, Args::new(all)),
            _ => Err(refuse()),
        }
    }
}

#[derive(Trace)]
struct ContextMethod {
    context: Value,
    #[trace(skip)]
    operation: Operation,
}

impl Object for ContextMethod {
    fn type_name(&self) -> &str {
        "builtin_function_or_method"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, args: Args) -> Option<Result<Value>> {
        let outer = Context::current();
        let result = settings_of(&self.context).map(Context::make_current).and_then(|()| self.operation.apply(args));
        outer.make_current();
        Some(result)
    }
}

/// What `localcontext` returns.
#[derive(Trace)]
struct Local {
    inner: Value,
    outer: Value,
}

pub fn localcontext(Chosen(base): Chosen, settings: Keywords) -> Result<Value> {
    let settings = settings.iter().map(|(name, value)| (name.text(), value)).filter(|(name, _)| *name != "ctx");
    let inner = derived(base, settings)?;
    Ok(Value::object(Local { inner, outer: getcontext() }))
}

fn enter(this: &Local) -> Result<Value> {
    setcontext(&this.inner)?;
    // The program has one context, so other threads stay out until the outer one is back.
    catnipc_runtime::core::sync::pin_lock();
    Ok(this.inner.clone())
}

fn exit(this: &Local, _: catnipc_runtime::Rest) -> Result<()> {
    catnipc_runtime::core::sync::unpin_lock();
    setcontext(&this.outer)
}

pub(crate) static MANAGER_METHODS: &[Builtin] = builtins![
    enter as "__enter__"(this) [program_state, flow(Flow::Entered)],
    exit as "__exit__"(this, exception) [program_state],
];

impl Object for Local {
    fn type_name(&self) -> &str {
        "decimal.ContextManager"
    }

    fn methods(&self) -> &'static [Builtin] {
        MANAGER_METHODS
    }
}

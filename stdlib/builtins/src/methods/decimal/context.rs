//! `Context` as an object, with its operations, and the functions that choose the current one.

use catnipc_abi::operator::{BinaryOp, UnaryOp};
use catnipc_runtime::core::delegation::{self, Recipe};
use catnipc_runtime::core::exit::release_at_exit;
use catnipc_runtime::core::sync::cell::{Cell, SharedRefCell};
use catnipc_runtime::protocol::builtin::parameters::{Parameter, Passing, Place, Reader};
use catnipc_runtime::protocol::{arith, attribute, call, foreign, text};
use catnipc_runtime::types::decimal::{self, Context, Decimal, current};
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
struct ContextObject {
    #[trace(skip)]
    settings: Cell<Context>,
    /// Python's context, which takes the place of this one once they have met.
    counterpart: SharedRefCell<Option<Value>>,
}

program_local! {
    static CURRENT: SharedRefCell<Option<Value>> = {
        release_at_exit(|| drop(CURRENT.take()));
        SharedRefCell::default()
    };
}

impl ContextObject {
    fn value(settings: Context) -> Value {
        Value::object(ContextObject { settings: settings.into(), counterpart: SharedRefCell::default() })
    }

    fn is_current(&self) -> bool {
        CURRENT.borrow().as_ref().and_then(Value::downcast).is_some_and(|current| std::ptr::eq(self, current))
    }

    /// It declines once the context is Python's.
    fn settings(&self) -> Result<Context> {
        require_own()?;
        Ok(if self.is_current() { Context::own() } else { self.settings.peek() })
    }

    fn in_python(&self) -> Result<Value> {
        if let Some(known) = self.counterpart.borrow().clone() {
            return Ok(known);
        }
        let Context { precision, rounding, quiet, .. } = self.settings.peek();
        let settings = [self.is_current().into(), precision.into(), rounding.name().into(), u32::from(quiet).into()];
        foreign::ask("python_context", &settings).inspect(|made| drop(self.counterpart.replace(Some(made.clone()))))
    }
}

fn require_own() -> Result<()> {
    if current::needs_python() { Err(current::declined()) } else { Ok(()) }
}

pub fn getcontext() -> Result<Value> {
    require_own().map(|()| CURRENT.get_or_make(|| ContextObject::value(Context::own())))
}

fn settings_of(context: &Value) -> Result<Context> {
    delegation::decline_foreign(context)?;
    context.downcast::<ContextObject>().ok_or_else(|| Error::type_error("argument must be a context"))?.settings()
}

/// A parameter that takes a context. Without one, it is the current one.
pub struct Chosen(pub Context);

impl<'a> Parameter<'a> for Chosen {
    #[inline]
    fn read(reader: &mut Reader<'a>, place: Place, passing: Passing) -> Result<Chosen> {
        let OrNone(given) = OrNone::<&Value>::read(reader, place, passing)?;
        let refuse = || Error::type_error("optional argument must be a context");
        given
            .map_or_else(Context::current, |it| it.downcast::<ContextObject>().ok_or_else(refuse)?.settings())
            .map(Chosen)
    }
}

pub fn setcontext(context: &Value) -> Result<()> {
    let settings = settings_of(context)?;
    let outgoing = CURRENT.replace(Some(context.clone()));
    // The runtime has kept the flags of the current context.
    outgoing.iter().filter_map(Value::downcast::<ContextObject>).for_each(|it| it.settings.set(Context::own()));
    settings.make_own();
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
        // Ours has one limit for both, where Python's has two.
        "Emax" | "Emin" if delegation::meets_python() => Err(current::declined()),
        "Emax" => Ok(Context { max_exponent: within(0, "[0, MAX_EMAX]")?, ..context }),
        "Emin" if value.as_int() == Some(-context.max_exponent) => Ok(context),
        _ => Err(Error::type_error(format!("setting '{setting}' of a decimal context is not supported")).declined()),
    }
}

/// A new context object, with each of the settings that is not `None`.
fn derived<'a>(base: Context, settings: impl Iterator<Item = (&'a str, &'a Value)>) -> Result<Value> {
    require_own()?;
    let mut given: Vec<_> = settings.filter(|(_, value)| !value.is_none()).collect();
    // `Emin` is checked against `Emax`, which sorts before it.
    given.sort_by_key(|&(setting, _)| setting);
    let context = given.into_iter().try_fold(base, |context, (setting, value)| adjusted(context, setting, value))?;
    Ok(ContextObject::value(context))
}

fn new_context(precision: Option<&Value>, rounding: Option<&Value>, settings: Keywords) -> Result<Value> {
    let leading = [("prec", precision), ("rounding", rounding)].into_iter().filter_map(|(name, it)| Some((name, it?)));
    derived(Context::DEFAULT, leading.chain(settings.iter().map(|(name, value)| (name.text(), value))))
}

fn copy(this: &ContextObject) -> Result<Value> {
    this.settings().map(ContextObject::value)
}

fn create_decimal(this: &ContextObject, value: Option<&Value>) -> Result<Decimal> {
    this.settings()?.fit(new_decimal(value)?)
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

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        Some(self.in_python().map(Recipe::existing))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        let Ok(Context { precision, rounding, max_exponent, .. }) = self.settings() else {
            return text::write_repr(&self.in_python()?, out);
        };
        out.push_str(&format!(
            "Context(prec={precision}, rounding={}, Emin=-{max_exponent}, Emax={max_exponent}, capitals=1, clamp=0, \
             flags=[], traps=[InvalidOperation, DivisionByZero, Overflow])",
            rounding.name()
        ));
        Ok(())
    }

    fn methods(&self) -> &'static [Builtin] {
        CONTEXT_METHODS
    }

    fn attribute(&self, this: &Value, name: Name) -> Option<Result<Value>> {
        // The counterpart is asked for what is not found here.
        let context = self.settings().ok()?;
        Some(Ok(match name.text() {
            "prec" => context.precision.into(),
            "rounding" => context.rounding.name().into(),
            "Emax" => context.max_exponent.into(),
            "Emin" => (-context.max_exponent).into(),
            "capitals" => 1.into(),
            "clamp" => 0.into(),
            _ => Value::object(ContextMethod { context: this.clone(), name, operation: Operation::named(name)? }),
        }))
    }

    fn set_attribute(&self, name: Name, value: &Value) -> Option<Result<()>> {
        let changed = self.settings().and_then(|settings| adjusted(settings, name.text(), value));
        Some(match changed {
            Ok(settings) => {
                self.settings.set(settings);
                if self.is_current() {
                    settings.make_own();
                }
                Ok(())
            }
            Err(error) => match delegation::member("decimal", Name::of("Context")) {
                Some(Ok(_)) => self.in_python().and_then(|counterpart| attribute::set(name, &counterpart, value)),
                _ => Err(error),
            },
        })
    }

    serialize_fields!(settings, counterpart);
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
    name: Name,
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
        let own = || {
            let outer = getcontext()?;
            setcontext(&self.context)?;
            let result = self.operation.apply(args);
            setcontext(&outer).and(result)
        };
        let in_python = || {
            let method = delegation::attribute(&self.context, self.name)?;
            Some(method.and_then(|method| call::call(&method, args)))
        };
        current::needs_python().then(in_python).flatten().or_else(|| Some(own()))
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
    Ok(Value::object(Local { inner, outer: getcontext()? }))
}

fn enter(this: &Local) -> Result<Value> {
    switch_to(&this.inner)?;
    // The program has one context, so other threads stay out until the outer one is back.
    catnipc_runtime::core::sync::pin_lock();
    Ok(this.inner.clone())
}

fn exit(this: &Local, _: catnipc_runtime::Rest) -> Result<()> {
    catnipc_runtime::core::sync::unpin_lock();
    switch_to(&this.outer)
}

/// The context may have become Python's since `localcontext` was called.
fn switch_to(context: &Value) -> Result<()> {
    let args = Args::new(std::slice::from_ref(context));
    setcontext(context).or_else(|error| delegation::recover_as("decimal", "setcontext", args, error).map(drop))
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

//! `decimal`: the constructor of the language's decimals, and the contexts that they compute in.

pub(crate) mod context;

use catnipc_runtime::decimal::{self, Decimal, Rounding};
use catnipc_runtime::{Error, Result, Value, builtins, iter, library_module, text};

use self::context::{CONTEXT, getcontext, localcontext, setcontext};
use crate::methods::decimal::{METHODS as DECIMAL_METHODS, exactly};
use crate::type_object::{TypeObject, constructor};

library_module! {
    decimal,
    functions: builtins![getcontext(), setcontext(context), localcontext(; ctx; settings)],
    values: || {
        let roundings = Rounding::NAMES.map(|(name, _)| (name, name.into()));
        let signals = decimal::SIGNAL_CLASSES.map(|class| (class.name, catnipc_runtime::exception::class_value(class)));
        let others = [
            ("Decimal", DECIMAL.value()),
            ("Context", CONTEXT.value()),
            ("MAX_PREC", MAX_PRECISION.into()),
            ("MAX_EMAX", MAX_PRECISION.into()),
            ("MIN_EMIN", (-MAX_PRECISION).into()),
        ];
        roundings.into_iter().chain(signals).chain(others).collect()
    },
}

const MAX_PRECISION: i64 = 999_999_999_999_999_999;

static DECIMAL: TypeObject =
    TypeObject::new("decimal.Decimal", constructor!(new_decimal as "Decimal"(; value)), decimal::is_decimal)
        .with_statics(builtins![exactly as "from_float"(f)])
        .with_methods(DECIMAL_METHODS);

fn new_decimal(value: Option<&Value>) -> Result<Decimal> {
    let Some(value) = value else { return Ok(0.into()) };
    if let Some(text) = value.as_str() {
        Decimal::parse(text)
    } else if value.as_list().is_some() || value.plain().as_tuple().is_some() {
        from_parts(&iter::collect(value)?)
    } else {
        let exact = value.downcast().cloned().or_else(|| exactly(value).ok());
        exact.ok_or_else(|| {
            Error::type_error(format!("conversion from {} to Decimal is not supported", text::type_name(value)))
        })
    }
}

/// The inverse of `as_tuple`.
fn from_parts(parts: &[Value]) -> Result<Decimal> {
    let [sign, digits, exponent] = parts else { return Err(Error::value("argument must be a sequence of length 3")) };
    let sign = match sign.as_int() {
        Some(0) => "",
        Some(1) => "-",
        _ => return Err(Error::value("sign must be an integer with the value 0 or 1")),
    };
    let digit = |digit: &Value| char::from_digit(u32::try_from(digit.as_int()?).ok()?, 10);
    let digits: Option<String> = iter::collect(digits)?.iter().map(digit).collect();
    let digits = digits.ok_or_else(|| Error::value("coefficient must be a tuple of digits"))?;
    Decimal::parse(&match (exponent.as_int(), exponent.as_str()) {
        (Some(exponent), _) => format!("{sign}0{digits}E{exponent}"),
        (_, Some("F")) => format!("{sign}Infinity"),
        (_, Some("n")) => format!("{sign}NaN{digits}"),
        (_, Some("N")) => format!("{sign}sNaN{digits}"),
        _ => return Err(Error::value("exponent must be an integer")),
    })
}

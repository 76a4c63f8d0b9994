//! `Decimal(value)`.

use catnipc_runtime::protocol::{iter, text};
use catnipc_runtime::types::decimal::current::condition;
use catnipc_runtime::types::decimal::{Context, Decimal};
use catnipc_runtime::{Error, Result, Text, Value};

use super::exactly;

pub fn new_decimal(value: Option<&Value>) -> Result<Decimal> {
    let Some(value) = value else { return Ok(0.into()) };
    if let Some(text) = value.plain().as_string() {
        Decimal::parse(&text.classified())
    } else if value.as_list().is_some() || value.plain().as_tuple().is_some() {
        from_parts(&iter::collect(value)?)
    } else {
        if value.as_float().is_some() {
            Context::current()?.signal(condition::FLOAT_OPERATION)?;
        }
        let exact = value.downcast().cloned().or_else(|| exactly(value).ok());
        exact.ok_or_else(|| {
            Error::type_error(format!("conversion from {} to Decimal is not supported", text::type_name(value)))
        })
    }
}

/// The inverse of `as_tuple`.
fn from_parts(parts: &[Value]) -> Result<Decimal> {
    let [sign, digits, exponent] = parts else { return Err(Error::value("argument must be a sequence of length 3")) };
    let sign = match sign.plain().as_int() {
        Some(0) => "",
        Some(1) => "-",
        _ => return Err(Error::value("sign must be an integer with the value 0 or 1")),
    };
    let digit = |digit: &Value| char::from_digit(u32::try_from(digit.plain().as_int()?).ok()?, 10);
    let digits: Option<String> = iter::collect(digits)?.iter().map(digit).collect();
    let digits = digits.ok_or_else(|| Error::value("coefficient must be a tuple of digits"))?;
    Decimal::parse(&match (exponent.as_int(), exponent.as_text().map(Text::as_bytes)) {
        (Some(exponent), _) => format!("{sign}0{digits}E{exponent}"),
        (_, Some(b"F")) => format!("{sign}Infinity"),
        (_, Some(b"n")) => format!("{sign}NaN{digits}"),
        (_, Some(b"N")) => format!("{sign}sNaN{digits}"),
        _ => return Err(Error::value("exponent must be an integer")),
    })
}

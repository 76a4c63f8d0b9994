//! The numeric types as globals, and integers written in other bases.

use catnipc_runtime::protocol::{foreign, format, text};
use catnipc_runtime::types::complex::{self, Complex};
use catnipc_runtime::types::number::{self, Integer, Real};
use catnipc_runtime::types::{bytes, decimal};
use catnipc_runtime::{Builtin, Error, Member, Result, TextBuf, Value, View, builtins, members};

use crate::methods::Table;
use crate::methods::number::{FLOAT_STATICS, INT_STATICS};
use crate::type_object::{TypeObject, constructor};

pub(super) static FUNCTIONS: &[Builtin] =
    builtins![bin(number)[usually(Type::STR)], hex(number)[usually(Type::STR)], oct(number)[usually(Type::STR)],];

pub(super) static VALUES: &[Member] = members![
    "bool": type BOOL,
    "complex": type COMPLEX,
    "float": type FLOAT,
    "int": type INT,
];

pub(crate) static INT: TypeObject =
    TypeObject::new("int", constructor!(new_int as "int"(x; base) [returns(Type::INT), flow(Flow::IntLikeArguments), intrinsic(Intrinsic::Int)]), |value| Integer::of(value).is_some())
        .with_statics(INT_STATICS)
        .with_method_table(Table::Int);

pub(crate) static BOOL: TypeObject =
    TypeObject::new("bool", constructor!(new_bool as "bool"(x) [shallow]), |value| value.as_bool().is_some())
        .with_parent(&INT);

pub(crate) static FLOAT: TypeObject = TypeObject::new(
    "float",
    constructor!(new_float as "float"(x) [returns(Type::FLOAT), intrinsic(Intrinsic::Float)]),
    |value| value.as_float().is_some(),
)
.with_statics(FLOAT_STATICS)
.with_method_table(Table::Float);

pub(crate) static COMPLEX: TypeObject = TypeObject::new(
    "complex",
    constructor!(new_complex as "complex"(; real, imag) [usually(Type::COMPLEX), intrinsic(Intrinsic::Complex)]),
    |value| value.downcast::<Complex>().is_some(),
)
.with_methods(complex::METHODS);

fn new_bool(x: Option<bool>) -> bool {
    x.unwrap_or(false)
}

/// Reads the text of a string, or of bytes, in which only ASCII can be part of a number.
fn read_text<T>(value: &Value, read: impl FnOnce(&str) -> T) -> Option<T> {
    Some(match value.plain().as_string() {
        Some(text) => read(&text.classified()),
        None => read(str::from_utf8(&bytes::data(value)?).ok().filter(|text| text.is_ascii()).unwrap_or_default()),
    })
}

fn new_int(x: Option<&Value>, base: Option<Integer>) -> Result<Value> {
    let Some(x) = x else {
        return base.map_or(Ok(0.into()), |_| Err(Error::type_error("int() missing string argument")));
    };
    match (base, x.plain().view()) {
        (None, View::Bool(_) | View::Int(_) | View::Big(_)) => number::to_integer(x),
        (None, View::Float(x)) => number::truncate(x),
        (None, _) => read_int(x, 10)
            .or_else(|| decimal::truncate(x))
            .or_else(|| foreign::apply("int", &[x]))
            .unwrap_or_else(|| {
                Err(Error::type_error(format!(
                    "int() argument must be a string, a bytes-like object or a real number, not '{}'",
                    text::type_name(x)
                )))
            }),
        (Some(Integer::Small(base @ (0 | 2..=36))), _) => read_int(x, base as u32)
            .unwrap_or_else(|| Err(Error::type_error("int() can't convert non-string with explicit base"))),
        (Some(_), _) => Err(Error::value("int() base must be >= 2 and <= 36, or 0")),
    }
}

fn read_int(source: &Value, base: u32) -> Option<Result<Value>> {
    const SHOWN_CHARACTERS: usize = 200;
    read_text(source, |digits| match number::parse_int(digits, base)? {
        Some(n) => Ok(n),
        None => {
            let shown: String = text::repr(source)?.chars().take(SHOWN_CHARACTERS).collect();
            Err(Error::value(format!("invalid literal for int() with base {base}: {shown}")))
        }
    })
}

/// A real number or a decimal as a float, or `None` for any other value.
fn real_number(value: &Value) -> Option<Result<f64>> {
    let of_python = || Some(foreign::apply("float", &[value])?.and_then(|x| number::to_f64(&x)));
    Real::of(value).map(Real::to_f64).or_else(|| decimal::to_f64(value)).or_else(of_python)
}

fn new_float(x: Option<&Value>) -> Result<f64> {
    let Some(x) = x else { return Ok(0.0) };
    real_number(x).unwrap_or_else(|| match read_text(x, number::parse_float) {
        Some(Some(parsed)) => Ok(parsed),
        Some(None) => Err(Error::value(format!("could not convert string to float: {}", text::repr(x)?))),
        None => Err(Error::type_error(format!(
            "float() argument must be a string or a real number, not '{}'",
            text::type_name(x)
        ))),
    })
}

/// The real part of an argument of `complex`, and its imaginary part if it has one.
fn parts(value: &Value, expectation: &str) -> Result<(f64, Option<f64>)> {
    if let Some(z) = value.downcast::<Complex>() {
        return Ok((z.real, Some(z.imag)));
    }
    let refusal = || Error::type_error(format!("complex() {expectation}, not '{}'", text::type_name(value)));
    Ok((real_number(value).ok_or_else(refusal)??, None))
}

fn new_complex(real: Option<&Value>, imag: Option<&Value>) -> Result<Complex> {
    match (real.and_then(|real| real.plain().as_string()), imag) {
        (Some(text), None) => {
            return Complex::parse(&text.classified())
                .ok_or_else(|| Error::value("complex() arg is a malformed string"));
        }
        (Some(_), Some(_)) => return Err(Error::type_error("complex() can't take second arg if first is a string")),
        (None, Some(imag)) if imag.plain().as_text().is_some() => {
            return Err(Error::type_error("complex() second arg can't be a string"));
        }
        (None, _) => {}
    }
    let (a, b) = real.map_or(Ok((0.0, None)), |real| parts(real, "first argument must be a string or a number"))?;
    let Some(imag) = imag else { return Ok(Complex { real: a, imag: b.unwrap_or(0.0) }) };
    let (c, d) = parts(imag, "second argument must be a number")?;
    // A part that is absent is not added as zero, which would lose the sign of another zero.
    Ok(Complex { real: d.map_or(a, |d| a - d), imag: b.map_or(c, |b| c + b) })
}

fn in_base(number: &Value, spec: &str) -> Result<TextBuf> {
    let mut out = TextBuf::new();
    format::write_field(&number::to_integer(number)?, spec.into(), &mut out)?;
    Ok(out)
}

fn bin(number: &Value) -> Result<TextBuf> {
    in_base(number, "#b")
}

fn hex(number: &Value) -> Result<TextBuf> {
    in_base(number, "#x")
}

fn oct(number: &Value) -> Result<TextBuf> {
    in_base(number, "#o")
}

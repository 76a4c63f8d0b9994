//! Integers and floats under a format spec.

use std::borrow::Cow;
use std::fmt::Write;
use std::iter::repeat_n;

use dashu_base::{Signed, UnsignedAbs};

use super::Spec;
use crate::protocol::text;
use crate::types::number;
use crate::{CodePoint, Error, Result, Str, Text, TextBuf, Value};

const DEFAULT_PRECISION: usize = 6;
/// No float has a digit other than zero this far from its point, or from its first digit.
const EXACT_PRECISION: usize = 1100;

/// Formats an integer or a bool.
pub(super) fn write_int(value: &Value, spec: &Spec, out: &mut TextBuf) -> Result<()> {
    let kind = spec.kind.unwrap_or('d');
    let refusal = match kind {
        'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%' => return write_float(number::to_f64(value)?, spec, out),
        _ if !matches!(kind, 'b' | 'c' | 'd' | 'n' | 'o' | 'x' | 'X') => {
            return Err(spec.unknown_kind(text::type_name(value)));
        }
        _ if spec.precision.is_some() => "Precision not allowed in integer format specifier",
        _ if spec.no_negative_zero => "Negative zero coercion (z) not allowed in integer format specifier",
        'c' if spec.sign.is_some() => "Sign not allowed with integer format specifier 'c'",
        'c' if spec.alternate => "Alternate form (#) not allowed with integer format specifier 'c'",
        'c' => {
            spec.pad(character(value)?.encode(&mut [0; 4]), super::Align::Right, out);
            return Ok(());
        }
        _ => return write_digits(value, kind, spec, out),
    };
    Err(Error::value(refusal))
}

/// The character whose code is the integer `value`.
pub(super) fn character(value: &Value) -> Result<CodePoint> {
    let code = number::to_i64(value).ok().and_then(|code| u32::try_from(code).ok());
    code.and_then(CodePoint::new).ok_or_else(|| Error::overflow("%c arg not in range(0x110000)"))
}

/// Writes an integer in the base of `kind`, with at least as many digits as the precision.
pub(super) fn write_digits(value: &Value, kind: char, spec: &Spec, out: &mut TextBuf) -> Result<()> {
    let (radix, prefix) = match kind {
        'b' => (2, "0b"),
        'o' => (8, "0o"),
        'x' => (16, "0x"),
        'X' => (16, "0X"),
        _ => (10, ""),
    };
    let mut buffer = itoa::Buffer::new();
    let (negative, mut digits) = match value.as_int() {
        Some(n) if radix == 10 => (n < 0, Cow::from(buffer.format(n.unsigned_abs()))),
        _ => {
            let n = number::as_ibig(value).unwrap_or_default();
            let (negative, magnitude) = (n.is_negative(), n.unsigned_abs());
            let digits = match radix {
                10 => text::repr(&dashu_int::IBig::from(magnitude).into())?,
                _ => magnitude.in_radix(radix).to_string(),
            };
            (negative, digits.into())
        }
    };
    if kind == 'X' {
        digits.to_mut().make_ascii_uppercase();
    }
    if let Some(zeros) = spec.precision.and_then(|least| least.checked_sub(digits.len())) {
        digits = ("0".repeat(zeros) + &digits).into();
    }
    spec.write_number(negative, if spec.alternate { prefix } else { "" }, Text::new(&digits), out);
    Ok(())
}

pub fn write_float(x: f64, spec: &Spec, out: &mut TextBuf) -> Result<()> {
    if !matches!(spec.kind, None | Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'n' | '%')) {
        return Err(spec.unknown_kind("float"));
    }
    let (negative, magnitude) = float_text(x, spec)?;
    spec.write_number(negative, "", &magnitude, out);
    Ok(())
}

/// Whether `x` is shown as negative, and the text of its magnitude, before grouping and padding.
/// The kind is one that floats have.
fn float_text(x: f64, spec: &Spec) -> Result<(bool, TextBuf)> {
    let precision = spec.precision.unwrap_or(DEFAULT_PRECISION);
    if i32::try_from(precision).is_err() {
        return Err(Error::value("precision too big"));
    }
    Str::check_size(precision)?;
    let size = if spec.kind == Some('%') { x.abs() * 100.0 } else { x.abs() };
    let mut out = TextBuf::with_capacity(24);
    match spec.kind {
        _ if !size.is_finite() => text::write_float(size, &mut out),
        None if spec.precision.is_none() => text::write_float(size, &mut out),
        Some('f' | 'F' | '%') => write_fixed(size, precision, &mut out),
        Some('e' | 'E') => text::write_exponent(write_mantissa(size, precision, &mut out), &mut out),
        _ => write_general(size, precision.max(1), spec, &mut out),
    }
    let mantissa_end = out.find('e').unwrap_or(out.len());
    let is_zero = || out[..mantissa_end].bytes().all(|byte| matches!(byte, b'0' | b'.'));
    let negative = x.is_sign_negative() && !x.is_nan() && !(spec.no_negative_zero && is_zero());
    if spec.alternate && size.is_finite() && !out.contains('.') {
        out.insert(mantissa_end, '.');
    }
    match spec.kind {
        Some('%') => out.push('%'),
        Some('E' | 'F' | 'G') => out.make_ascii_uppercase(0),
        _ => {}
    }
    Ok((negative, out))
}

fn write_fixed(size: f64, decimals: usize, out: &mut TextBuf) {
    let _ = write!(out, "{size:.*}", decimals.min(EXACT_PRECISION));
    out.extend(repeat_n('0', decimals.saturating_sub(EXACT_PRECISION)));
}

/// Writes the part of the scientific form before its `e`, and returns the exponent.
fn write_mantissa(size: f64, decimals: usize, out: &mut TextBuf) -> i32 {
    let _ = write!(out, "{size:.*e}", decimals.min(EXACT_PRECISION));
    let end = out.rfind('e').unwrap_or_default();
    let exponent = out[end + 1..].classified().parse().unwrap_or_default();
    out.truncate(end);
    out.extend(repeat_n('0', decimals.saturating_sub(EXACT_PRECISION)));
    exponent
}

/// `g` into an empty `out`. With no kind, a positional result keeps a digit after its point.
fn write_general(size: f64, digits: usize, spec: &Spec, out: &mut TextBuf) {
    let exponent = write_mantissa(size, digits - 1, out);
    let decimals = digits as i64 - 1 - i64::from(exponent);
    let is_positional = exponent >= -4 && decimals >= i64::from(spec.kind.is_none());
    if is_positional {
        out.clear();
        write_fixed(size, decimals as usize, out);
    }
    if !spec.alternate && out.contains('.') {
        out.truncate(out.trim_end_matches('0').trim_end_matches('.').len());
    }
    if !is_positional {
        text::write_exponent(exponent, out);
    } else if spec.kind.is_none() && !out.contains('.') {
        out.push_str(".0");
    }
}

//! The methods of floats.

use catnipc_abi::operator::BinaryOp;
use catnipc_runtime::protocol::{arith, text};
use catnipc_runtime::types::number;
use catnipc_runtime::{Builtin, Error, Result, Text, Tuple, Value, builtins};
use dashu_base::BitTest;
use dashu_int::{IBig, UBig};

pub static METHODS: &[Builtin] = builtins![
    as_integer_ratio(x) [pure],
    conjugate(x) [pure],
    fromhex_on_instance as "fromhex"(x, string) [pure],
    hex(x) [pure],
    is_integer(x) [pure],
];

pub static STATICS: &[Builtin] = builtins![fromhex(string)[pure]];

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// `mantissa * 2 ** exponent`, as a numerator and a denominator.
fn ratio(mantissa: IBig, exponent: i64) -> (IBig, IBig) {
    (mantissa << exponent.max(0) as usize, IBig::ONE << (-exponent).max(0) as usize)
}

fn as_integer_ratio(x: f64) -> Result<Value> {
    exact_ratio(x).map(|(numerator, denominator)| Tuple::of([numerator.into(), denominator.into()]))
}

/// `x` as a fraction in lowest terms.
pub fn exact_ratio(x: f64) -> Result<(IBig, IBig)> {
    if x.is_nan() {
        return Err(Error::value("cannot convert NaN to integer ratio"));
    }
    if x.is_infinite() {
        return Err(Error::overflow("cannot convert Infinity to integer ratio"));
    }
    let (mantissa, exponent) = number::decompose(x);
    let zeros = mantissa.trailing_zeros().min(63);
    Ok(ratio((mantissa >> zeros).into(), i64::from(exponent) + i64::from(zeros)))
}

fn conjugate(x: f64) -> f64 {
    x
}

fn is_integer(x: f64) -> bool {
    x.fract() == 0.0
}

fn hex(x: f64) -> Result<String> {
    let sign = if x.is_sign_negative() { "-" } else { "" };
    let bits = x.abs().to_bits();
    let (biased, fraction) = ((bits >> FRACTION_BITS) as i32, bits & ((1 << FRACTION_BITS) - 1));
    Ok(match biased {
        _ if !x.is_finite() => text::repr(&x.into())?,
        0 if fraction == 0 => format!("{sign}0x0.0p+0"),
        0 => format!("{sign}0x0.{fraction:013x}p{}", f64::MIN_EXP - 1),
        _ => format!("{sign}0x1.{fraction:013x}p{:+}", biased - (f64::MAX_EXP - 1)),
    })
}

/// The unsigned, lower-case hexadecimal `text` as `mantissa * 2 ** exponent`.
fn read_hex(text: &str) -> Option<(UBig, i64)> {
    let text = text.strip_prefix("0x").unwrap_or(text);
    let (digits, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = [whole, fraction].concat();
    let is_plain = |text: &str, radix| text.chars().all(|c| c.is_digit(radix));
    if !is_plain(&digits, 16) || !is_plain(exponent.trim_start_matches(['+', '-']), 10) {
        return None;
    }
    // Read as a float, an exponent of any length saturates.
    let exponent = exponent.parse::<f64>().ok()? - 4.0 * fraction.len() as f64;
    Some((UBig::from_str_radix(&digits, 16).ok()?, exponent as i64))
}

fn fromhex(string: &Text) -> Result<f64> {
    let string = string.classified();
    let text = string.trim_ascii().to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let size = match unsigned {
        "inf" | "infinity" => f64::INFINITY,
        "nan" => f64::NAN,
        _ => {
            let (mantissa, exponent) =
                read_hex(unsigned).ok_or_else(|| Error::value("invalid hexadecimal floating-point string"))?;
            // Beyond this reach, every exponent overflows or underflows alike.
            let reach = mantissa.bit_len() as i64 + 2 * i64::from(f64::MAX_EXP);
            let (numerator, denominator) = ratio(mantissa.into(), exponent.clamp(-reach, reach));
            let quotient = arith::binary(BinaryOp::Div, &numerator.into(), &denominator.into());
            number::to_f64(
                &quotient.map_err(|_| Error::overflow("hexadecimal value too large to represent as a float"))?,
            )?
        }
    };
    Ok(if text.starts_with('-') { -size } else { size })
}

fn fromhex_on_instance(_: f64, string: &Text) -> Result<f64> {
    fromhex(string)
}

//! Numbers to and from text.

use std::borrow::Cow;
use std::fmt::Write;

use dashu_base::BitTest;
use dashu_int::IBig;

use super::{Integer, digit_limit};
use crate::{Error, Result, TextBuf, Value};

/// The zero of each script's decimal digits, which the other nine follow.
static ZEROS: &[u32] = &[
    0x30, 0x660, 0x6f0, 0x7c0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xde6, 0xe50, 0xed0,
    0xf20, 0x1040, 0x1090, 0x17e0, 0x1810, 0x1946, 0x19d0, 0x1a80, 0x1a90, 0x1b50, 0x1bb0, 0x1c40, 0x1c50, 0xa620,
    0xa8d0, 0xa900, 0xa9d0, 0xa9f0, 0xaa50, 0xabf0, 0xff10, 0x104a0, 0x10d30, 0x11066, 0x110f0, 0x11136, 0x111d0,
    0x112f0, 0x11450, 0x114d0, 0x11650, 0x116c0, 0x11730, 0x118e0, 0x11950, 0x11c50, 0x11d50, 0x11da0, 0x11f50,
    0x16a60, 0x16ac0, 0x16b50, 0x1d7ce, 0x1d7d8, 0x1d7e2, 0x1d7ec, 0x1d7f6, 0x1e140, 0x1e2f0, 0x1e4f0, 0x1e950,
    0x1fbf0,
];

/// The value of a decimal digit of any script.
pub fn decimal_digit(character: char) -> Option<u32> {
    let code = u32::from(character);
    let zero = ZEROS[..ZEROS.partition_point(|&zero| zero <= code)].last()?;
    Some(code - zero).filter(|&digit| digit < 10)
}

/// Writes an integer in decimal; a bool is written as 0 or 1.
#[inline]
pub fn write_int(value: &Value, out: &mut TextBuf) -> Result<()> {
    match Integer::expected(value)? {
        Integer::Small(n) => out.push_str(itoa::Buffer::new().format(n)),
        Integer::Big(n) => write_big(n, out)?,
    }
    Ok(())
}

fn write_big(n: &IBig, out: &mut TextBuf) -> Result<()> {
    let (start, limit) = (out.len(), digit_limit::in_force());
    // A digit holds less than four bits, so anything longer is refused without the work.
    if n.bit_len() / 4 <= limit {
        let _ = write!(out, "{n}");
        if out[start..].trim_start_matches('-').len() <= limit {
            return Ok(());
        }
    }
    out.truncate(start);
    Err(too_many_digits(""))
}

#[cold]
fn too_many_digits(detail: &str) -> Error {
    let limit = digit_limit::get();
    Error::value(format!(
        "Exceeds the limit ({limit} digits) for integer string conversion{detail}; \
         use sys.set_int_max_str_digits() to increase the limit"
    ))
}

/// The text without the space around it, and with the digits of other scripts in ASCII.
pub fn plain_numeral(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() {
        return text.into();
    }
    text.chars().map(|c| decimal_digit(c).and_then(|digit| char::from_digit(digit, 10)).unwrap_or(c)).collect()
}

/// The text without its underscores, if each stands between two digits.
fn without_underscores(text: &str, base: u32) -> Option<Cow<'_, str>> {
    if !text.contains('_') {
        return Some(text.into());
    }
    let is_digit = |c: char| c.is_digit(base);
    let separates = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(separates).then(|| text.replace('_', "").into())
}

/// `int(text, base)`, or `None` if the text is no integer. The base is from 2 to 36, or 0 to read it
/// from the prefix.
pub fn parse_int(text: &str, base: u32) -> Result<Option<Value>> {
    if base == 10
        && let Ok(n) = text.parse::<i64>()
        && text.len() <= digit_limit::LEAST
    {
        return Ok(Some(n.into()));
    }
    let text = plain_numeral(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixed = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let (radix, digits) = match prefixed.filter(|&radix| base == 0 || base == radix) {
        Some(radix) => (radix, unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..])),
        // A leading zero could be taken for octal.
        None if base == 0 && unsigned.starts_with('0') && unsigned.contains(|c| c != '0' && c != '_') => {
            return Ok(None);
        }
        None => (if base == 0 { 10 } else { base }, unsigned),
    };
    let Some(digits) = without_underscores(digits, radix).filter(|digits| digits.chars().all(|c| c.is_digit(radix)))
    else {
        return Ok(None);
    };
    if digits.len() > digit_limit::in_force() && !radix.is_power_of_two() {
        return Err(too_many_digits(&format!(": value has {} digits", digits.len())));
    }
    let magnitude = IBig::from_str_radix(&digits, radix).ok();
    Ok(magnitude.map(|magnitude| if text.starts_with('-') { -magnitude } else { magnitude }.into()))
}

/// `float(text)`, or `None` if the text is no number.
pub fn parse_float(text: &str) -> Option<f64> {
    without_underscores(&plain_numeral(text), 10)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn int(text: &str, base: u32) -> Option<i64> {
        parse_int(text, base).unwrap().map(|value| value.as_int().unwrap())
    }

    #[test]
    fn integers_are_read_with_prefixes_underscores_and_foreign_digits() {
        let valid = [(" -1_0\n", 10, -10), ("0x_fF", 0, 255), ("0b1", 16, 0xb1), ("0_0", 0, 0), ("١٢", 10, 12)];
        for (text, base, expected) in valid {
            assert_eq!(int(text, base), Some(expected), "{text:?}");
        }
        for text in ["", "-", "+-1", "_1", "1_", "1__0", "0x", "0x__1", "010", "1 0", "1.0", "²"] {
            assert_eq!(int(text, 0), None, "{text:?}");
        }
    }

    #[test]
    fn the_digit_limit_ignores_the_sign() {
        let longest = format!("-{}", "9".repeat(digit_limit::get()));
        let (n, mut out) = (parse_int(&longest, 10).unwrap().unwrap(), TextBuf::new());
        write_int(&n, &mut out).unwrap();
        assert!(write_int(&(n.as_big().unwrap() - IBig::ONE).into(), &mut out).is_err());
        assert_eq!(out, longest.as_str());
        assert!(parse_int(&format!("{longest}9"), 10).is_err());
    }
}

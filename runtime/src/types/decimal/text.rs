//! Decimals from text, and as text.

use std::fmt;

use dashu_int::UBig;

use super::{Decimal, Kind, Signal};
use crate::Result;
use crate::types::number;

/// Text cannot give an exponent larger than this.
const EXPONENT_LIMIT: u64 = 999_999_999_999_999_999;

impl Decimal {
    /// Reads a number exactly, as Python's `Decimal(text)` does.
    pub fn parse(text: &str) -> Result<Decimal> {
        let text = number::plain_numeral(text).replace('_', "").to_ascii_lowercase();
        let magnitude = parse_unsigned(text.strip_prefix(['+', '-']).unwrap_or(&text));
        let signed = magnitude.map(|magnitude| Decimal { negative: text.starts_with('-'), ..magnitude });
        signed.map_or_else(|| Signal::ConversionSyntax.raise(), Ok)
    }

    /// Like `str`, but an exponent is a multiple of three.
    pub fn to_engineering(&self) -> String {
        let mut point = self.usual_point();
        if self.needs_exponent() {
            point =
                if self.is_zero() { (self.exponent + 2).rem_euclid(3) - 1 } else { self.adjusted().rem_euclid(3) + 1 };
        }
        self.laid_out(point)
    }

    fn needs_exponent(&self) -> bool {
        self.exponent > 0 || self.adjusted() < -6
    }

    /// How many digits `str` puts before the point.
    pub(super) fn usual_point(&self) -> i64 {
        if self.needs_exponent() { 1 } else { self.adjusted() + 1 }
    }

    /// The digits before and after a point that follows the first `point` of them, and the exponent
    /// that makes up for it.
    pub(super) fn split(&self, point: i64) -> (String, String, i64) {
        let mut digits = self.coefficient.to_string();
        let exponent = self.adjusted() + 1 - point;
        if point <= 0 {
            return ("0".into(), "0".repeat(-point as usize) + &digits, exponent);
        }
        digits.extend(std::iter::repeat_n('0', (point as usize).saturating_sub(digits.len())));
        let fraction = digits.split_off(point as usize);
        (digits, fraction, exponent)
    }

    /// The unsigned text of an infinity or a NaN.
    pub(super) fn special_name(&self) -> Option<String> {
        let payload = || if self.coefficient.is_zero() { String::new() } else { self.coefficient.to_string() };
        match self.kind {
            Kind::Finite => None,
            Kind::Infinite => Some("Infinity".into()),
            Kind::SignalingNan => Some(format!("sNaN{}", payload())),
            Kind::QuietNan => Some(format!("NaN{}", payload())),
        }
    }

    fn laid_out(&self, point: i64) -> String {
        let magnitude = self.special_name().unwrap_or_else(|| {
            let (mut text, fraction, exponent) = self.split(point);
            if !fraction.is_empty() {
                text.extend([".", &fraction]);
            }
            if exponent == 0 { text } else { format!("{text}E{exponent:+}") }
        });
        if self.negative { format!("-{magnitude}") } else { magnitude }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.laid_out(self.usual_point()))
    }
}

fn parse_digits(digits: &str) -> Option<UBig> {
    digits.bytes().all(|digit| digit.is_ascii_digit()).then(|| digits.parse().ok())?
}

fn parse_unsigned(text: &str) -> Option<Decimal> {
    if matches!(text, "inf" | "infinity") {
        return Some(Decimal::infinity(false));
    }
    for (name, kind) in [("nan", Kind::QuietNan), ("snan", Kind::SignalingNan)] {
        if let Some(payload) = text.strip_prefix(name) {
            return Some(Decimal { kind, ..Decimal::new(false, parse_digits(&format!("0{payload}"))?, 0) });
        }
    }
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = exponent.parse::<i64>().ok().filter(|exponent| exponent.unsigned_abs() <= EXPONENT_LIMIT)?;
    Some(Decimal::new(false, parse_digits(&[whole, fraction].concat())?, exponent - fraction.len() as i64))
}

//! Complex numbers to and from text.

use super::Complex;
use crate::protocol::format::{self, Align, Sign, Spec};
use crate::types::number;
use crate::{Error, Result, TextBuf};

impl Complex {
    /// `complex(text)`, or `None` if the text is no number.
    pub fn parse(text: &str) -> Option<Complex> {
        let text = text.trim();
        let text = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).map_or(text, str::trim);
        if text.contains(char::is_whitespace) {
            return None;
        }
        let Some(parts) = text.strip_suffix(['j', 'J']) else {
            return number::parse_float(text).map(Complex::from);
        };
        let last_sign = parts.rmatch_indices(['+', '-']).find(|&(at, _)| !parts[..at].ends_with(['e', 'E']));
        let (real, imag) = parts.split_at(last_sign.map_or(0, |(at, _)| at));
        let real = if real.is_empty() { 0.0 } else { number::parse_float(real)? };
        let imag = match imag {
            "" | "+" => 1.0,
            "-" => -1.0,
            digits => number::parse_float(digits)?,
        };
        Some(Complex { real, imag })
    }

    /// Writes the number under a format spec. The empty spec returns its `repr`.
    pub(super) fn write(self, spec: &Spec, out: &mut TextBuf) -> Result<()> {
        if !matches!(spec.kind, None | Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'n')) {
            return Err(spec.unknown_kind("complex"));
        }
        if spec.padding() == '0' {
            return Err(Error::value("Zero padding is not allowed in complex format specifier"));
        }
        if spec.align == Some(Align::AfterSign) {
            return Err(Error::value("'=' alignment flag is not allowed in complex format specifier"));
        }
        let mut text = TextBuf::new();
        if spec.kind.is_none() && self.real == 0.0 && self.real.is_sign_positive() {
            write_part(self.imag, spec, &mut text)?;
            text.push('j');
        } else {
            let (open, close) = if spec.kind.is_none() { ("(", "j)") } else { ("", "j") };
            text.push_str(open);
            write_part(self.real, spec, &mut text)?;
            write_part(self.imag, &Spec { sign: Some(Sign::Plus), ..*spec }, &mut text)?;
            text.push_str(close);
        }
        spec.pad(&text, Align::Right, out);
        Ok(())
    }
}

/// Writes one part, without padding. Unlike a float, a whole part has no `.0`.
fn write_part(x: f64, spec: &Spec, out: &mut TextBuf) -> Result<()> {
    let spec = Spec { width: 0, kind: spec.kind.or(spec.precision.map(|_| 'g')), ..*spec };
    format::write_float(x, &spec, out)?;
    if spec.kind.is_none() && out.ends_with(".0") {
        out.truncate(out.len() - if spec.alternate { "0".len() } else { ".0".len() });
    }
    Ok(())
}

//! Complex numbers to and from text.

use super::Complex;
use crate::{number, text};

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

    /// Whether the printed form is the imaginary part alone.
    fn hides_real_part(self) -> bool {
        self.real == 0.0 && self.real.is_sign_positive()
    }

    pub(super) fn write(self, out: &mut String) {
        if self.hides_real_part() {
            write_part(self.imag, out);
            out.push('j');
            return;
        }
        out.push('(');
        write_part(self.real, out);
        if self.imag.is_sign_positive() || self.imag.is_nan() {
            out.push('+');
        }
        write_part(self.imag, out);
        out.push_str("j)");
    }
}

fn write_part(x: f64, out: &mut String) {
    text::write_float(x, out);
    if out.ends_with(".0") {
        out.truncate(out.len() - ".0".len());
    }
}

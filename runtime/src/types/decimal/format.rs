//! Decimals under a format spec, whose rules differ a little from those of floats.

use super::{Context, Decimal};
use crate::protocol::format::Spec;
use crate::{Error, Result, Str, Text, TextBuf};

fn parse_spec(text: &Text) -> Option<Spec> {
    let spec = Spec::parse(text, "").ok()?;
    let alignment = usize::from(spec.fill.is_some()) + usize::from(spec.align.is_some());
    let has_zero_flag = text.classified().chars().skip(alignment).find(|flag| !"+- z#".contains(*flag)) == Some('0');
    let is_aligned_twice = has_zero_flag && spec.align.is_some();
    (!is_aligned_twice && spec.kind.is_none_or(|kind| "eEfFgGn%".contains(kind))).then_some(spec)
}

pub(super) fn write(x: &Decimal, spec: &Text, out: &mut TextBuf) -> Result<()> {
    let mut spec = parse_spec(spec).ok_or_else(|| Error::value("invalid format string"))?;
    let (negative, magnitude) = match x.special_name() {
        Some(name) => {
            spec.zero_padded = false;
            (x.negative, name)
        }
        None => finite_text(x, &spec)?,
    };
    let mut magnitude = TextBuf::from(magnitude);
    if spec.kind == Some('%') {
        magnitude.push('%');
    }
    // Zeros that are asked for as a fill are not grouped, unlike those of the `0` flag.
    if spec.fill.is_some() && spec.grouping.is_some() {
        let mut grouped = TextBuf::new();
        Spec { grouping: spec.grouping.take(), ..Spec::default() }.write_number(false, "", &magnitude, &mut grouped);
        magnitude = grouped;
    }
    spec.write_number(negative, "", &magnitude, out);
    Ok(())
}

/// Whether to show a minus sign, and what follows it.
fn finite_text(x: &Decimal, spec: &Spec) -> Result<(bool, String)> {
    Str::check_size(spec.precision.unwrap_or(0))?;
    let (kind, rounding) = (spec.kind.unwrap_or('G'), Context::nearest_to_current()?.0.rounding);
    let (scientific, fixed) = (matches!(kind, 'e' | 'E'), matches!(kind, 'f' | 'F' | '%'));
    let x = Decimal { exponent: x.exponent + if kind == '%' { 2 } else { 0 }, ..x.clone() };
    let precision = spec.precision.map(|precision| precision as i64);
    if fixed && !x.is_zero() {
        Str::check_size(x.adjusted().max(0) as usize)?;
    }
    let x = match precision {
        Some(places) if fixed => x.rescaled(-places, rounding),
        None if fixed && x.is_zero() => Decimal::zero(x.negative, x.exponent.min(0)),
        Some(places) if scientific && !x.is_zero() => x.with_digits(places + 1, rounding),
        Some(digits) if !scientific && x.digits() > digits.max(1) => x.with_digits(digits.max(1), rounding),
        _ => x,
    };
    let point = match () {
        _ if fixed => x.adjusted() + 1,
        _ if scientific => 1 - precision.filter(|_| x.is_zero()).unwrap_or(0),
        _ => x.usual_point(),
    };
    Str::check_size(point.unsigned_abs() as usize)?;
    let (mut text, fraction, exponent) = x.split(point);
    if spec.alternate || !fraction.is_empty() {
        text.extend([".", &fraction]);
    }
    if scientific || exponent != 0 {
        text += &format!("{}{exponent:+}", if kind.is_uppercase() { 'E' } else { 'e' });
    }
    Ok((x.negative && !(spec.no_negative_zero && x.is_zero()), text))
}

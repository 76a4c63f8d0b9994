//! Format specs that the compiler has parsed, and packed into a small integer. Zero is the empty spec.

use super::{Align, Sign, Spec, write_parsed};
use crate::protocol::text;
use crate::{CodePoint, Result, Text, TextBuf, Value};

const ALIGNS: [Option<Align>; 5] =
    [None, Some(Align::Left), Some(Align::Right), Some(Align::Centre), Some(Align::AfterSign)];
const SIGNS: [Option<Sign>; 4] = [None, Some(Sign::Plus), Some(Sign::Minus), Some(Sign::Space)];
const GROUPINGS: [Option<char>; 3] = [None, Some(','), Some('_')];

/// The bits of the width, the zero flag, the kind, the precision, the fill, the alignment, the sign, the grouping, `z`
/// and `#`, from the lowest.
const FIELD_BITS: [u32; 10] = [8, 1, 7, 7, 7, 3, 2, 2, 1, 1];
const DECIMAL: i64 = (b'd' as i64) << 9;

/// Packs a spec that formats every value of the type of `sample`, if it fits.
pub fn pack(text: &Text, sample: &Value) -> Option<i64> {
    let spec = Spec::parse(text, "").ok().filter(|spec| spec.kind != Some('c'))?;
    let code = |symbol: Option<u32>| symbol.map_or(Some(0), |code| (code != 0).then_some(code as usize));
    let fields = [
        spec.width,
        spec.zero_padded.into(),
        code(spec.kind.map(u32::from))?,
        spec.precision.map_or(0, |precision| precision + 1),
        code(spec.fill.map(u32::from))?,
        ALIGNS.iter().position(|&align| align == spec.align)?,
        SIGNS.iter().position(|&sign| sign == spec.sign)?,
        GROUPINGS.iter().position(|&grouping| grouping == spec.grouping)?,
        spec.no_negative_zero.into(),
        spec.alternate.into(),
    ];
    let add = |packed: i64, (field, bits): (usize, u32)| (field >> bits == 0).then_some(packed << bits | field as i64);
    let packed = fields.into_iter().zip(FIELD_BITS).rev().try_fold(0, add)?;
    write_parsed(sample, &spec, &mut TextBuf::new())?.ok().map(|()| packed)
}

#[inline]
fn unpack(mut packed: i64) -> Spec {
    let [width, zero, kind, precision, fill, align, sign, grouping, z, alternate] = FIELD_BITS.map(|bits| {
        let field = packed as usize & ((1 << bits) - 1);
        packed >>= bits;
        field
    });
    let symbol = |code: usize| (code != 0).then(|| char::from(code as u8));
    Spec {
        fill: symbol(fill).map(CodePoint::from),
        align: ALIGNS[align],
        sign: SIGNS[sign],
        no_negative_zero: z != 0,
        alternate: alternate != 0,
        zero_padded: zero != 0,
        width,
        grouping: GROUPINGS[grouping],
        precision: precision.checked_sub(1),
        kind: symbol(kind),
    }
}

#[inline]
fn write(value: &Value, packed: i64, out: &mut TextBuf) -> Result<()> {
    match (value.as_small_int(), packed & !0x1ff) {
        // At most a width, perhaps of zeros.
        (Some(n @ 0..), 0 | DECIMAL) => {
            let (mut buffer, padding) = (itoa::Buffer::new(), if packed & 0x100 == 0 { ' ' } else { '0' });
            let digits = buffer.format(n);
            (digits.len()..packed as u8 as usize).for_each(|_| out.push(padding));
            out.push_str(digits);
            Ok(())
        }
        _ if packed == 0 => text::write_str(value, out),
        _ => write_parsed(value, &unpack(packed), out).expect("code has checked the type"),
    }
}

/// A word-sized integer or a float, under a spec that was packed for its type.
pub(crate) fn format_number(number: &Value, packed: i64) -> Value {
    text::build(|out| write(number, packed, out)).expect("the spec suits the type, and the result is short")
}

/// The parts, end to end. Each is followed by its packed spec.
pub(crate) fn interpolate(parts: &[Value]) -> Result<Value> {
    let mut pairs = parts.as_chunks().0.iter();
    text::build(|out| pairs.try_for_each(|[part, packed]| write(part, packed.as_small_int().unwrap_or(0), out)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::format::write_field;

    #[test]
    fn a_packed_spec_formats_as_its_text_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces: [&[&str]; 8] = [
            &["", "", "<", "^", "*>", "0=", "é<"],
            &["", "", "+", "-", " "],
            &["", "", "", "z", "#"],
            &["", "0"],
            &["", "1", "7", "255", "256"],
            &["", "", ",", "_"],
            &["", "", ".0", ".3", ".126", ".127"],
            &["", "", "d", "x", "f", "e", "%", "s", "c", "n"],
        ];
        let values = [0.into(), 42.into(), (-7).into(), i64::MIN.into(), Value::from(-0.0), 2.5e30.into(), "né".into()];
        let mut packed_count = 0;
        for _ in 0..3000 {
            let spec = String::from_iter(pieces.map(|choices| choices[random.usize(..choices.len())]));
            for value in &values {
                let Some(packed) = pack(spec.as_str().into(), value) else { continue };
                let (mut quick, mut general) = (TextBuf::new(), TextBuf::new());
                write(value, packed, &mut quick).unwrap();
                write_field(value, spec.as_str().into(), &mut general).unwrap();
                assert_eq!(quick, general, "{spec}");
                packed_count += 1;
            }
        }
        assert!(packed_count > 1000);
    }
}

//! A parsed format spec, and the padding and grouping that every type shares.

use std::iter::repeat_n;

use super::shown_code;
use crate::{CodePoint, Error, Result, Str, Text, TextBuf, concat_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    Centre,
    /// `=`: the padding goes between the sign and the digits.
    AfterSign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Plus,
    Minus,
    Space,
}

/// `[[fill]align][sign][z][#][0][width][grouping][.precision][kind]`. The default is the empty spec.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    pub fill: Option<CodePoint>,
    pub align: Option<Align>,
    pub sign: Option<Sign>,
    /// `z`.
    pub no_negative_zero: bool,
    /// `#`.
    pub alternate: bool,
    /// A `0` before the width, with no fill given.
    pub zero_padded: bool,
    pub width: usize,
    /// `,` or `_`.
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

impl Align {
    fn of(symbol: CodePoint) -> Option<Align> {
        match symbol.classified() {
            '<' => Some(Align::Left),
            '>' => Some(Align::Right),
            '^' => Some(Align::Centre),
            '=' => Some(Align::AfterSign),
            _ => None,
        }
    }
}

/// Removes `symbol` from the start of `rest`, if it is there.
#[inline]
pub(super) fn take(rest: &mut &Text, symbol: char) -> bool {
    rest.strip_prefix(symbol).map(|after| *rest = after).is_some()
}

/// Removes the decimal number, if any, at the start of `rest`.
pub(super) fn take_number(rest: &mut &Text) -> Result<Option<usize>> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let add = |number: isize, digit: u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
    let number =
        digits.bytes().try_fold(0, add).ok_or_else(|| Error::value("Too many decimal digits in format string"))?;
    Ok((!digits.is_empty()).then_some(number as usize))
}

#[cold]
fn unknown_kind(kind: u32, type_name: &str) -> Error {
    Error::value(format!("Unknown format code '{}' for object of type '{type_name}'", shown_code(kind)))
}

impl Spec {
    /// `type_name` is that of the value to format, for the message if `text` is no spec.
    pub fn parse(text: &Text, type_name: &str) -> Result<Spec> {
        let (mut spec, mut rest) = (Spec::default(), text);
        let mut head = text.code_points();
        let (first, after_first) = (head.next(), head.as_text());
        if let Some(align) = head.next().and_then(Align::of) {
            (spec.fill, spec.align, rest) = (first, Some(align), head.as_text());
        } else if let Some(align) = first.and_then(Align::of) {
            (spec.align, rest) = (Some(align), after_first);
        }
        let signs = [('+', Sign::Plus), ('-', Sign::Minus), (' ', Sign::Space)];
        spec.sign = signs.into_iter().find_map(|(symbol, sign)| take(&mut rest, symbol).then_some(sign));
        spec.no_negative_zero = take(&mut rest, 'z');
        spec.alternate = take(&mut rest, '#');
        spec.zero_padded = spec.fill.is_none() && take(&mut rest, '0');
        spec.width = take_number(&mut rest)?.unwrap_or(0);
        if rest.starts_with(",_") || rest.starts_with("_,") {
            return Err(Error::value("Cannot specify both ',' and '_'."));
        }
        spec.grouping = [',', '_'].into_iter().find(|&symbol| take(&mut rest, symbol));
        if take(&mut rest, '.') {
            let precision = take_number(&mut rest)?;
            spec.precision = Some(precision.ok_or_else(|| Error::value("Format specifier missing precision"))?);
        }
        let mut tail = rest.code_points();
        let kind = tail.next();
        if tail.next().is_some() {
            return Err(Error::value(concat_text![
                "Invalid format specifier '",
                text,
                "' for object of type '",
                type_name,
                "'"
            ]));
        }
        spec.kind = kind.map(|kind| kind.to_char().ok_or_else(|| unknown_kind(kind.into(), type_name))).transpose()?;
        spec.check_grouping('d')?;
        Str::check_size(spec.width)?;
        Ok(spec)
    }

    pub(super) fn check_grouping(&self, default_kind: char) -> Result<()> {
        match (self.grouping, self.kind.unwrap_or(default_kind)) {
            (None, _) | (_, 'd' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%') | (Some('_'), 'b' | 'o' | 'x' | 'X') => {
                Ok(())
            }
            (Some(symbol), kind) => {
                Err(Error::value(format!("Cannot specify '{symbol}' with '{}'.", shown_code(kind))))
            }
        }
    }

    /// The error for a kind that the type does not have.
    #[cold]
    pub(crate) fn unknown_kind(&self, type_name: &str) -> Error {
        unknown_kind(self.kind.unwrap_or_default().into(), type_name)
    }

    /// The character that pads.
    pub fn padding(&self) -> CodePoint {
        self.fill.unwrap_or(if self.zero_padded { '0' } else { ' ' }.into())
    }

    /// What stands before a number.
    fn sign_of(&self, negative: bool) -> &'static str {
        match self.sign {
            _ if negative => "-",
            Some(Sign::Plus) => "+",
            Some(Sign::Space) => " ",
            Some(Sign::Minus) | None => "",
        }
    }

    /// Writes `text`, padded to the width.
    pub fn pad(&self, text: &Text, default: Align, out: &mut TextBuf) {
        let length = if self.width == 0 { 0 } else { text.code_points().count() };
        let (before, after) = self.margins(length, self.align.unwrap_or(default));
        out.extend(repeat_n(self.padding(), before));
        out.push_text(text);
        out.extend(repeat_n(self.padding(), after));
    }

    fn margins(&self, length: usize, align: Align) -> (usize, usize) {
        let spare = self.width.saturating_sub(length);
        match align {
            Align::Left => (0, spare),
            Align::Right | Align::AfterSign => (spare, 0),
            Align::Centre => (spare / 2, spare - spare / 2),
        }
    }

    /// Writes a number with its sign, grouping and padding.
    ///
    /// `magnitude` is ASCII, and its leading digits are those to group. `prefix` is empty, or like `0x`.
    pub(crate) fn write_number(&self, negative: bool, prefix: &str, magnitude: &Text, out: &mut TextBuf) {
        let (sign, padding) = (self.sign_of(negative), self.padding());
        let align = self.align.unwrap_or(if self.zero_padded { Align::AfterSign } else { Align::Right });
        let lead = sign.len() + prefix.len();
        let least = if align == Align::AfterSign && padding == '0' { self.width.saturating_sub(lead) } else { 0 };
        let grouped = self.grouping.map(|separator| self.grouped(magnitude, separator, least));
        let magnitude = grouped.as_deref().unwrap_or(magnitude);
        let (before, after) = self.margins(lead + magnitude.len(), align);
        let (outside, inside) = if align == Align::AfterSign { (0, before) } else { (before, 0) };
        out.extend(repeat_n(padding, outside));
        out.extend([sign, prefix]);
        out.extend(repeat_n(padding, inside));
        out.push_text(magnitude);
        out.extend(repeat_n(padding, after));
    }

    /// `magnitude` with separators, and with enough grouped zeros to make it `least` characters long.
    fn grouped(&self, magnitude: &Text, separator: char, least: usize) -> TextBuf {
        let (size, radix) = if matches!(self.kind, Some('b' | 'o' | 'x' | 'X')) { (4, 16) } else { (3, 10) };
        let (digits, rest) =
            magnitude.split_at(magnitude.bytes().take_while(|&digit| char::from(digit).is_digit(radix)).count());
        let room = if digits.is_empty() { 0 } else { least.saturating_sub(rest.len()) };
        let count = digits.len().max(room - room.saturating_sub(1) / (size + 1));
        let mut grouped = TextBuf::with_capacity(count + count / size + rest.len());
        for (at, digit) in repeat_n('0', count - digits.len()).chain(digits.bytes().map(char::from)).enumerate() {
            if at > 0 && (count - at).is_multiple_of(size) {
                grouped.push(separator);
            }
            grouped.push(digit);
        }
        grouped.push_text(rest);
        grouped
    }
}

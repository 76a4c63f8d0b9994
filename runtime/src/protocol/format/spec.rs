//! A parsed format spec, and the padding and grouping that every type shares.

use std::iter::repeat_n;

use super::shown_code;
use crate::{Error, Result, Str};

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
    pub fill: Option<char>,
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
    fn of(symbol: char) -> Option<Align> {
        match symbol {
            '<' => Some(Align::Left),
            '>' => Some(Align::Right),
            '^' => Some(Align::Centre),
            '=' => Some(Align::AfterSign),
            _ => None,
        }
    }
}

/// Removes `symbol` from the start of `rest`, if it is there.
pub(super) fn take(rest: &mut &str, symbol: char) -> bool {
    rest.strip_prefix(symbol).map(|after| *rest = after).is_some()
}

/// Removes the decimal number, if any, at the start of `rest`.
pub(super) fn take_number(rest: &mut &str) -> Result<Option<usize>> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    match digits.parse::<isize>() {
        Ok(number) => Ok(Some(number as usize)),
        Err(_) if digits.is_empty() => Ok(None),
        Err(_) => Err(Error::value("Too many decimal digits in format string")),
    }
}

impl Spec {
    /// `type_name` is that of the value to format, for the message if `text` is no spec.
    pub fn parse(text: &str, type_name: &str) -> Result<Spec> {
        let (mut spec, mut rest) = (Spec::default(), text);
        let mut head = text.chars();
        let (first, after_first) = (head.next(), head.as_str());
        if let Some(align) = head.next().and_then(Align::of) {
            (spec.fill, spec.align, rest) = (first, Some(align), head.as_str());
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
        let mut tail = rest.chars();
        spec.kind = tail.next();
        if tail.next().is_some() {
            return Err(Error::value(format!("Invalid format specifier '{text}' for object of type '{type_name}'")));
        }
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
        let kind = shown_code(self.kind.unwrap_or_default());
        Error::value(format!("Unknown format code '{kind}' for object of type '{type_name}'"))
    }

    /// The character that pads.
    pub fn padding(&self) -> char {
        self.fill.unwrap_or(if self.zero_padded { '0' } else { ' ' })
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
    pub fn pad(&self, text: &str, default: Align, out: &mut String) {
        let length = if self.width == 0 { 0 } else { text.chars().count() };
        let (before, after) = self.margins(length, self.align.unwrap_or(default));
        out.extend(repeat_n(self.padding(), before));
        out.push_str(text);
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
    pub(crate) fn write_number(&self, negative: bool, prefix: &str, magnitude: &str, out: &mut String) {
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
        out.push_str(magnitude);
        out.extend(repeat_n(padding, after));
    }

    /// `magnitude` with separators, and with enough grouped zeros to make it `least` characters long.
    fn grouped(&self, magnitude: &str, separator: char, least: usize) -> String {
        let (size, radix) = if matches!(self.kind, Some('b' | 'o' | 'x' | 'X')) { (4, 16) } else { (3, 10) };
        let (digits, rest) = magnitude.split_at(magnitude.chars().take_while(|digit| digit.is_digit(radix)).count());
        let room = if digits.is_empty() { 0 } else { least.saturating_sub(rest.len()) };
        let count = digits.len().max(room - room.saturating_sub(1) / (size + 1));
        let mut grouped = String::with_capacity(count + count / size + rest.len());
        for (at, digit) in repeat_n('0', count - digits.len()).chain(digits.chars()).enumerate() {
            if at > 0 && (count - at).is_multiple_of(size) {
                grouped.push(separator);
            }
            grouped.push(digit);
        }
        grouped + rest
    }
}

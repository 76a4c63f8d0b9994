//! [`Units`]: a string, bytes or a byte array, seen as bytes that make up units.

use std::ops::{Deref, Range};

use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::{foreign, text};
use catnipc_runtime::types::bytes::{self, Data};
use catnipc_runtime::{CodePoint, Error, FromValue, Place, Result, Str, Text, TextBuf, Value};

/// A unit is a character of a string, or a byte. Ranges and offsets count bytes, and never cut a unit.
pub struct Units<'a> {
    value: &'a Value,
    data: Data<'a>,
    string: Option<&'a Str>,
}

impl<'a> FromValue<'a> for Units<'a> {
    #[inline]
    fn from_value(value: &'a Value, _: Place) -> Result<Units<'a>> {
        let string = value.as_string();
        let data =
            string.map_or_else(|| bytes::require(value), |string| Ok(Data::Fixed(string.as_text().as_bytes())))?;
        Ok(Units { value, data, string })
    }
}

impl Deref for Units<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.data
    }
}

impl<'a> Units<'a> {
    #[inline]
    pub fn is_string(&self) -> bool {
        self.string.is_some()
    }

    /// The string, if some of its units take several bytes.
    #[inline]
    pub fn wide(&self) -> Option<&'a Text> {
        self.string.filter(|string| !string.is_ascii()).map(Str::as_text)
    }

    #[inline]
    pub fn unit_count(&self) -> usize {
        self.string.map_or(self.len(), Str::char_count)
    }

    /// Where the unit at `index` starts. The index is at most the count of units.
    #[inline]
    pub fn offset_of(&self, index: usize) -> usize {
        self.string.map_or(index, |string| string.byte_offset(index))
    }

    #[inline]
    pub fn units_in(&self, range: Range<usize>) -> usize {
        self.wide().map_or(range.len(), |wide| wide[range].code_points().count())
    }

    /// Where the unit that starts at `offset` ends.
    pub fn next_offset(&self, offset: usize) -> usize {
        self.wide().map_or(offset + 1, |wide| offset + wide[offset..].offset_after(1))
    }

    /// The offset of the first unit in `range` that fails `test`, or the end of the range.
    #[inline]
    pub fn skip(&self, range: Range<usize>, test: impl Fn(CodePoint) -> bool) -> usize {
        range.start
            + match self.wide() {
                Some(wide) => wide[range].code_points().take_while(|&unit| test(unit)).map(CodePoint::len_utf8).sum(),
                None => self[range].iter().take_while(|&&byte| test(char::from(byte).into())).count(),
            }
    }

    /// The end of the last unit in `range` that fails `test`, or the start of the range.
    #[inline]
    pub fn skip_back(&self, range: Range<usize>, test: impl Fn(CodePoint) -> bool) -> usize {
        range.end
            - match self.wide() {
                Some(wide) => {
                    wide[range].code_points().rev().take_while(|&unit| test(unit)).map(CodePoint::len_utf8).sum()
                }
                None => self[range].iter().rev().take_while(|&&byte| test(char::from(byte).into())).count(),
            }
    }

    /// The units, for telling their classes. A byte beyond ASCII has none, and comes as NUL.
    #[inline]
    pub fn characters(&self) -> impl Iterator<Item = char> {
        let (wide, narrow) = self.wide().map_or(("".into(), &**self), |wide| (wide, &[]));
        narrow
            .iter()
            .map(|&byte| if byte.is_ascii() { byte.into() } else { '\0' })
            .chain(wide.code_points().map(CodePoint::classified))
    }

    #[inline]
    pub fn is_space(&self, unit: CodePoint) -> bool {
        let unit = unit.classified();
        match unit {
            ' ' | '\t'..='\r' => true,
            '!'..='\x7f' => false,
            _ => self.is_string() && (matches!(unit, '\x1c'..='\x1f') || unit.is_whitespace()),
        }
    }

    /// The units in `range`, as a value of the same type.
    #[inline]
    pub fn part(&self, range: Range<usize>) -> Value {
        match self.string {
            Some(string) => string.part(&string.as_text()[range]),
            None => bytes::like(self.value, self[range].to_vec()),
        }
    }

    pub fn whole(&self) -> Value {
        self.part(0..self.len())
    }

    /// Raises `MemoryError` if no value of this type can have `size` bytes.
    pub fn check_size(&self, size: usize) -> Result<()> {
        if self.is_string() { Str::check_size(size) } else { heap::check_size(size, 1) }
    }

    /// A value of the same type, of the whole units that `write` puts in an empty buffer.
    #[inline]
    pub fn build(&self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Value> {
        if !self.is_string() {
            let mut data = Vec::with_capacity(self.len());
            return write(&mut data).map(|()| bytes::like(self.value, data));
        }
        text::build(|out| {
            let mut data = std::mem::take(out).into_bytes();
            write(&mut data)?;
            *out = TextBuf::from_bytes(data).expect("whole characters make a string");
            Ok(())
        })
    }

    /// The bytes of an argument of the same kind. For a string, `subject` begins the refusal of another.
    #[inline]
    pub fn operand<'b>(&self, value: &'b Value, subject: &str) -> Result<Data<'b>> {
        #[cold]
        fn refuse(value: &Value, subject: &str) -> Error {
            Error::type_error(format!("{subject}must be str, not {}", text::argument_type_name(value)))
        }
        if !self.is_string() {
            return bytes::require(value);
        }
        let string = value.as_text().or_else(|| foreign::plain_text(value).as_text());
        string.map(|text| Data::Fixed(text.as_bytes())).ok_or_else(|| refuse(value, subject))
    }
}

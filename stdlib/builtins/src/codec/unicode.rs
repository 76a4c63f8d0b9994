//! The codes of UTF-8, UTF-16 and UTF-32.

use catnipc_runtime::Text;

use super::{Fault, Step};

const UNEXPECTED_END: &str = "unexpected end of data";

pub(super) fn utf8_step(data: &[u8], passes_surrogates: bool) -> Step {
    if passes_surrogates && let [0xed, 0xa0..=0xbf, rest @ ..] = data {
        let whole = data.get(..3).and_then(Text::from_bytes).and_then(Text::only_code_point);
        return match whole {
            Some(surrogate) => Ok((surrogate.into(), 3)),
            None if rest.is_empty() => Err(Fault::Unfinished(1, "invalid continuation byte")),
            None => Err(Fault::Illegal(1, "invalid continuation byte")),
        };
    }
    let window = &data[..data.len().min(4)];
    let chunk = window.utf8_chunks().next().expect("there are bytes to decode");
    match (chunk.valid().chars().next(), chunk.invalid().len()) {
        (Some(character), _) => Ok((character.into(), character.len_utf8())),
        (None, length) if !(0xc2..=0xf4).contains(&data[0]) => Err(Fault::Illegal(length, "invalid start byte")),
        (None, length) if length == data.len() => Err(Fault::Unfinished(length, UNEXPECTED_END)),
        (None, length) => Err(Fault::Illegal(length, "invalid continuation byte")),
    }
}

/// UTF-16 or UTF-32, in one byte order.
#[derive(Clone, Copy, PartialEq)]
pub struct Wide {
    unit_bytes: u8,
    is_big_endian: bool,
}

impl Wide {
    pub const UTF16_LE: Wide = Wide { unit_bytes: 2, is_big_endian: false };
    pub const UTF16_BE: Wide = Wide { unit_bytes: 2, is_big_endian: true };
    pub const UTF32_LE: Wide = Wide { unit_bytes: 4, is_big_endian: false };
    pub const UTF32_BE: Wide = Wide { unit_bytes: 4, is_big_endian: true };

    pub(super) fn name(self) -> &'static str {
        match self {
            Wide::UTF16_LE => "utf-16-le",
            Wide::UTF16_BE => "utf-16-be",
            Wide::UTF32_LE => "utf-32-le",
            _ => "utf-32-be",
        }
    }

    /// The code unit that `data` starts with.
    #[inline]
    fn first_unit(self, data: &[u8]) -> Option<u32> {
        Some(match self {
            Wide::UTF16_LE => u16::from_le_bytes(*data.first_chunk()?).into(),
            Wide::UTF16_BE => u16::from_be_bytes(*data.first_chunk()?).into(),
            Wide::UTF32_LE => u32::from_le_bytes(*data.first_chunk()?),
            _ => u32::from_be_bytes(*data.first_chunk()?),
        })
    }

    #[inline]
    pub(super) fn step(self, data: &[u8], passes_surrogates: bool) -> Step {
        let Some(unit) = self.first_unit(data) else { return Err(Fault::Unfinished(data.len(), "truncated data")) };
        let size = usize::from(self.unit_bytes);
        let fault = match (size, unit) {
            (_, ..0xd800 | 0xe000..0x11_0000) => return Ok((unit, size)),
            (_, 0x11_0000..) => return Err(Fault::Illegal(size, "code point not in range(0x110000)")),
            (4, _) => "code point in surrogate code point range(0xd800, 0xe000)",
            (_, 0xdc00..) => "illegal encoding",
            _ => match self.first_unit(&data[2..]) {
                Some(low @ 0xdc00..0xe000) => return Ok((0x1_0000 + ((unit & 0x3ff) << 10 | low & 0x3ff), 4)),
                Some(_) => "illegal UTF-16 surrogate",
                None if passes_surrogates => return Err(Fault::Unpaired(unit)),
                None => return Err(Fault::Unfinished(data.len(), UNEXPECTED_END)),
            },
        };
        if passes_surrogates { Ok((unit, size)) } else { Err(Fault::Illegal(size, fault)) }
    }

    #[inline]
    pub(super) fn write(self, point: u32, out: &mut Vec<u8>) {
        let mut write_unit = |unit: u32| match self {
            Wide::UTF16_LE => out.extend((unit as u16).to_le_bytes()),
            Wide::UTF16_BE => out.extend((unit as u16).to_be_bytes()),
            Wide::UTF32_LE => out.extend(unit.to_le_bytes()),
            _ => out.extend(unit.to_be_bytes()),
        };
        match point.checked_sub(0x1_0000) {
            Some(beyond) if self.unit_bytes == 2 => {
                write_unit(0xd800 | beyond >> 10);
                write_unit(0xdc00 | beyond & 0x3ff);
            }
            _ => write_unit(point),
        }
    }
}

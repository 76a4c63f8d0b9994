//! The encodings of Chinese, Japanese and Korean: ASCII, and codes of up to eight bytes that start from 0x80.

use std::ptr;
use std::sync::OnceLock;

use super::{Fault, Step};

pub(super) const ILLEGAL: &str = "illegal multibyte sequence";

pub struct Multibyte {
    pub(super) name: &'static str,
    pairs: &'static Pairs,
    /// Reads what is not a pair of the table, or returns `None`.
    read_special: fn(&[u8]) -> Option<Step>,
    /// Writes a character that has no code of up to three bytes, and returns whether it could.
    write_long: fn(u32, &mut Vec<u8>) -> bool,
    /// The characters that are not written as the first code that reads as them, each with the code to write.
    overrides: &'static [(u16, u16)],
    /// For each code point of 16 bits, the bytes of its code as a big-endian number, or zero.
    codes: OnceLock<Box<[u32]>>,
}

/// The code points of pairs of bytes.
struct Pairs {
    /// One for each lead byte from 0x80.
    rows: [Row; 128],
    /// Zero marks a pair that stands for nothing.
    points: &'static [u16],
}

/// The `count` trail bytes from `first` have the points from `start`.
struct Row {
    start: u16,
    first: u8,
    count: u8,
}

include!(concat!(env!("OUT_DIR"), "/pairs.rs"));

impl Pairs {
    #[inline]
    fn point_of(&self, lead: u8, trail: u8) -> Option<u32> {
        let row = &self.rows[usize::from(lead.checked_sub(0x80)?)];
        let column = trail.checked_sub(row.first).filter(|&column| column < row.count)?;
        Some(self.points[usize::from(row.start) + usize::from(column)].into()).filter(|&point| point != 0)
    }
}

/// Python always blames the first byte alone, and goes on with the second.
fn point_or_illegal(point: Option<u32>, length: usize) -> Step {
    point.map_or(Err(Fault::Illegal(1, ILLEGAL)), |point| Ok((point, length)))
}

fn unfinished(data: &[u8]) -> Step {
    Err(Fault::Unfinished(data.len(), "incomplete multibyte sequence"))
}

impl PartialEq for Multibyte {
    fn eq(&self, other: &Multibyte) -> bool {
        ptr::eq(self, other)
    }
}

impl Multibyte {
    const fn new(
        name: &'static str,
        pairs: &'static Pairs,
        read_special: fn(&[u8]) -> Option<Step>,
        write_long: fn(u32, &mut Vec<u8>) -> bool,
        overrides: &'static [(u16, u16)],
    ) -> Multibyte {
        Multibyte { name, pairs, read_special, write_long, overrides, codes: OnceLock::new() }
    }

    /// One whose only codes beyond ASCII are its pairs.
    const fn of_pairs(name: &'static str, pairs: &'static Pairs, overrides: &'static [(u16, u16)]) -> Multibyte {
        Multibyte::new(name, pairs, |_| None, no_long_codes, overrides)
    }

    #[inline]
    pub(super) fn step(&self, data: &[u8]) -> Step {
        if data[0].is_ascii() {
            return Ok((data[0].into(), 1));
        }
        (self.read_special)(data).unwrap_or_else(|| match *data {
            [lead, trail, ..] => point_or_illegal(self.pairs.point_of(lead, trail), 2),
            _ => unfinished(data),
        })
    }

    /// Appends the code of `point`, which is not ASCII, and returns whether it has one.
    #[inline]
    pub(super) fn write(&self, point: u32, out: &mut Vec<u8>) -> bool {
        match self.codes.get_or_init(|| self.invert()).get(point as usize) {
            None | Some(0) => return (self.write_long)(point, out),
            Some(code) => out.extend_from_slice(&code.to_be_bytes()[code.leading_zeros() as usize / 8..]),
        }
        true
    }

    /// Reads every code of up to three bytes. That takes a fraction of a millisecond, and spares a second table.
    #[cold]
    fn invert(&self) -> Box<[u32]> {
        let mut codes = vec![0; 1 << 16];
        let triples =
            u32::from_be_bytes([0, SINGLE_SHIFT_3, 0xa1, 0])..=u32::from_be_bytes([0, SINGLE_SHIFT_3, 0xff, 0]);
        // Backwards, so that the first of a character's codes is the one that stays.
        for code in (0x80..=0xff).chain(0x8000..=0xffff).chain(triples).rev() {
            let bytes = &u32::to_be_bytes(code)[code.leading_zeros() as usize / 8..];
            if let Ok((point, length)) = self.step(bytes)
                && length == bytes.len()
            {
                codes[point as usize] = code;
            }
        }
        self.overrides.iter().for_each(|&(point, code)| codes[usize::from(point)] = code.into());
        codes.into()
    }
}

fn no_long_codes(_: u32, _: &mut Vec<u8>) -> bool {
    false
}

// Chinese.

pub(super) static BIG5: Multibyte =
    Multibyte::of_pairs("big5", &BIG5_PAIRS, &[(0x5341, 0xa451), (0x5345, 0xa4ca), (0xff0f, 0xa241), (0xff3c, 0xa242)]);
pub(super) static CP950: Multibyte = Multibyte::of_pairs("cp950", &CP950_PAIRS, CP950_OVERRIDES);
pub(super) static GB2312: Multibyte = Multibyte::of_pairs("gb2312", &GB2312_PAIRS, &[]);
pub(super) static GBK: Multibyte = Multibyte::of_pairs("gbk", &GBK_PAIRS, &[]);
pub(super) static GB18030: Multibyte =
    Multibyte::new("gb18030", &GB18030_PAIRS, read_four_bytes, write_four_bytes, &[]);

/// Two numerals that have two codes, then the characters that Big5 has where cp950 has others.
#[rustfmt::skip]
const CP950_OVERRIDES: &[(u16, u16)] = &[
    (0x5341, 0xa451), (0x5345, 0xa4ca),
    (0xa2, 0xa246), (0xa3, 0xa247), (0xa5, 0xa244), (0x2022, 0xa145), (0x203e, 0xa1c2), (0x223c, 0xa1e3),
    (0x2609, 0xa1f3), (0x2641, 0xa1f2), (0xff64, 0xa14e),
];

/// A four-byte code of GB 18030 is a number. Each byte is a digit, with this zero and this base.
const DIGITS: [(u8, u32); 4] = [(0x81, 126), (0x30, 10), (0x81, 126), (0x30, 10)];
/// The numbers of U+FFFF and of U+10000. Those between them stand for nothing.
const LAST_BASIC: u32 = 39_419;
const FIRST_SUPPLEMENTARY: u32 = 189_000;

fn read_four_bytes(data: &[u8]) -> Option<Step> {
    data.get(1).filter(|second| second.is_ascii_digit())?;
    Some(data.first_chunk().map_or_else(|| unfinished(data), |code| point_or_illegal(four_byte_point(code), 4)))
}

fn four_byte_point(code: &[u8; 4]) -> Option<u32> {
    let mut number = 0;
    for (&byte, (zero, base)) in code.iter().zip(DIGITS) {
        number = number * base + byte.checked_sub(zero).map(u32::from).filter(|&digit| digit < base)?;
    }
    if number > LAST_BASIC {
        return Some(number.checked_sub(FIRST_SUPPLEMENTARY)? + 0x1_0000).filter(|&point| point <= 0x10_ffff);
    }
    let (first_number, first_point) =
        FOUR_BYTE_RUNS[FOUR_BYTE_RUNS.partition_point(|run| u32::from(run.0) <= number) - 1];
    Some(number - u32::from(first_number) + u32::from(first_point))
}

fn write_four_bytes(point: u32, out: &mut Vec<u8>) -> bool {
    let mut number = point.checked_sub(0x1_0000).map(|beyond| beyond + FIRST_SUPPLEMENTARY).unwrap_or_else(|| {
        let (first_number, first_point) =
            FOUR_BYTE_RUNS[FOUR_BYTE_RUNS.partition_point(|run| u32::from(run.1) <= point) - 1];
        point - u32::from(first_point) + u32::from(first_number)
    });
    let mut code = [0; 4];
    for (byte, (zero, base)) in code.iter_mut().zip(DIGITS).rev() {
        (*byte, number) = (zero + (number % base) as u8, number / base);
    }
    out.extend(code);
    true
}

// Japanese.

pub(super) static CP932: Multibyte = Multibyte::new("cp932", &CP932_PAIRS, read_cp932, no_long_codes, JIS_IN_CP932);
pub(super) static SHIFT_JIS: Multibyte =
    Multibyte::new("shift_jis", &SHIFT_JIS_PAIRS, read_shift_jis, no_long_codes, YEN_AND_OVERLINE);
pub(super) static EUC_JP: Multibyte =
    Multibyte::new("euc_jp", &EUC_JP_PAIRS, read_euc_jp, no_long_codes, YEN_AND_OVERLINE);

/// The characters that Shift JIS has where cp932 has others.
const JIS_IN_CP932: &[(u16, u16)] =
    &[(0xa2, 0x8191), (0xa3, 0x8192), (0xac, 0x81ca), (0x2016, 0x8161), (0x2212, 0x817c), (0x301c, 0x8160)];
/// JIS X 0201 has these where ASCII has the backslash and the tilde.
const YEN_AND_OVERLINE: &[(u16, u16)] = &[(0xa5, 0x5c), (0x203e, 0x7e)];
/// In EUC-JP, a pair of JIS X 0212 follows this byte.
const SINGLE_SHIFT_3: u8 = 0x8f;

fn half_width_katakana(byte: u8) -> Option<u32> {
    (0xa1..=0xdf).contains(&byte).then(|| 0xff61 + u32::from(byte - 0xa1))
}

fn read_cp932(data: &[u8]) -> Option<Step> {
    let point = match data[0] {
        0x80 => 0x80,
        0xa0 => 0xf8f0,
        byte @ 0xfd.. => 0xf8f1 + u32::from(byte - 0xfd),
        byte => half_width_katakana(byte)?,
    };
    Some(Ok((point, 1)))
}

fn read_shift_jis(data: &[u8]) -> Option<Step> {
    let is_lead = matches!(data[0], 0x81..=0x9f | 0xe0..=0xea);
    (!is_lead).then(|| point_or_illegal(half_width_katakana(data[0]), 1))
}

fn read_euc_jp(data: &[u8]) -> Option<Step> {
    match *data {
        [SINGLE_SHIFT_3, lead, trail, ..] => Some(point_or_illegal(JIS_X_0212_PAIRS.point_of(lead, trail), 3)),
        [SINGLE_SHIFT_3, ..] => Some(unfinished(data)),
        _ => None,
    }
}

// Korean.

pub(super) static CP949: Multibyte = Multibyte::of_pairs("cp949", &CP949_PAIRS, &[]);
pub(super) static EUC_KR: Multibyte =
    Multibyte::new("euc_kr", &EUC_KR_PAIRS, read_spelt_syllable, spell_syllable, &[(0x3164, 0xa4d4)]);

// EUC-KR spells a syllable that has no pair as four pairs of the row of letters: the filler, then the syllable's
// initial, vowel and final. These are their trail bytes, in the order in which Unicode numbers the syllables.
const LETTERS: u8 = 0xa4;
const FILLER: u8 = 0xd4;
const INITIALS: &[u8] = b"\xa1\xa2\xa4\xa7\xa8\xa9\xb1\xb2\xb3\xb5\xb6\xb7\xb8\xb9\xba\xbb\xbc\xbd\xbe";
const VOWELS: &[u8] = b"\xbf\xc0\xc1\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xca\xcb\xcc\xcd\xce\xcf\xd0\xd1\xd2\xd3";
const FINALS: &[u8] =
    b"\xd4\xa1\xa2\xa3\xa4\xa5\xa6\xa7\xa9\xaa\xab\xac\xad\xae\xaf\xb0\xb1\xb2\xb4\xb5\xb6\xb7\xb8\xba\xbb\xbc\xbd\xbe";
const FIRST_SYLLABLE: u32 = 0xac00;

fn read_spelt_syllable(data: &[u8]) -> Option<Step> {
    let letters = data.strip_prefix(&[LETTERS, FILLER])?;
    Some(letters.first_chunk().map_or_else(|| unfinished(data), |letters| point_or_illegal(syllable(letters), 8)))
}

fn syllable(letters: &[u8; 6]) -> Option<u32> {
    let mut number = 0;
    for (pair, choices) in letters.chunks(2).zip([INITIALS, VOWELS, FINALS]) {
        number = number * choices.len() + choices.iter().position(|&trail| pair == [LETTERS, trail])?;
    }
    Some(FIRST_SYLLABLE + number as u32)
}

fn spell_syllable(point: u32, out: &mut Vec<u8>) -> bool {
    let number = point.wrapping_sub(FIRST_SYLLABLE) as usize;
    let (start, last) = (number / FINALS.len(), FINALS[number % FINALS.len()]);
    let Some(&initial) = INITIALS.get(start / VOWELS.len()) else { return false };
    out.extend([LETTERS, FILLER, LETTERS, initial, LETTERS, VOWELS[start % VOWELS.len()], LETTERS, last]);
    true
}

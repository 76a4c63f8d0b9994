//! Writes the tables of the legacy encodings, as Python has them.
//!
//! The mappings are those of `encoding_rs`, which follows the WHATWG Encoding Standard, and of `oem_cp`. Python differs
//! from both, so each table comes with its corrections. `tests/outside/codecs.rs` compares the result with Python.
//!
//! The crates are not used at run time, because a program would then link all of their tables or none.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use encoding_rs::*;
use oem_cp::code_table::*;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let write = |name, source: String| std::fs::write(Path::new(&folder).join(name), source).expect("it is writable");
    write("pages.rs", pages().iter().map(|(name, table)| table.as_page(name)).collect());
    let gb18030 = gb18030();
    let mut source: String = double_bytes(&gb18030).iter().map(|(name, table)| table.as_pairs(name)).collect();
    source += &four_byte_runs(&gb18030);
    write("pairs.rs", source);
}

/// The code point of each byte, or of each pair of bytes read as a big-endian number.
#[derive(Clone)]
struct Table(BTreeMap<u16, u16>);

fn pages() -> Vec<(&'static str, Table)> {
    let web = Table::of_bytes;
    // The web reads an unassigned byte as the control character of that number.
    let windows = |encoding| web(encoding).without_characters(0x80..=0x9f);
    // ISO has control characters where Windows has punctuation.
    let iso = |encoding| web(encoding).with_run(0x80, 0x80..=0x9f);
    let dos = |table: [char; 128]| Table::of_characters(table.map(Some));
    let hebrew_dos = dos(DECODING_TABLE_CP850)
        .with_run(0x80, 0x5d0..=0x5ea)
        .without(&[0x9b..=0x9b, 0x9d..=0x9d, 0x9f..=0xa8, 0xad..=0xad, 0xb5..=0xb7, 0xc6..=0xc7, 0xd0..=0xd8])
        .without(&[0xde..=0xde, 0xe0..=0xe5, 0xe7..=0xed]);
    vec![
        ("CP437", dos(DECODING_TABLE_CP437)),
        ("CP720", dos(DECODING_TABLE_CP720)),
        ("CP737", dos(DECODING_TABLE_CP737)),
        ("CP775", dos(DECODING_TABLE_CP775)),
        ("CP850", dos(DECODING_TABLE_CP850)),
        ("CP852", dos(DECODING_TABLE_CP852)),
        ("CP855", dos(DECODING_TABLE_CP855)),
        ("CP856", hebrew_dos),
        ("CP857", Table::of_characters(DECODING_TABLE_CP857)),
        ("CP858", dos(DECODING_TABLE_CP858)),
        ("CP860", dos(DECODING_TABLE_CP860)),
        ("CP861", dos(DECODING_TABLE_CP861)),
        ("CP862", dos(DECODING_TABLE_CP862)),
        ("CP863", dos(DECODING_TABLE_CP863)),
        ("CP865", dos(DECODING_TABLE_CP865)),
        ("CP866", dos(DECODING_TABLE_CP866)),
        ("CP869", dos(DECODING_TABLE_CP869).without_characters(0x80..=0x9f)),
        ("CP874", windows(WINDOWS_874)),
        ("CP1250", windows(WINDOWS_1250)),
        ("CP1251", windows(WINDOWS_1251)),
        ("CP1252", windows(WINDOWS_1252)),
        ("CP1253", windows(WINDOWS_1253)),
        ("CP1254", windows(WINDOWS_1254)),
        ("CP1255", windows(WINDOWS_1255).without(&[0xca..=0xca])),
        ("CP1256", windows(WINDOWS_1256)),
        ("CP1257", windows(WINDOWS_1257)),
        ("CP1258", windows(WINDOWS_1258)),
        ("ISO8859_2", web(ISO_8859_2)),
        ("ISO8859_3", web(ISO_8859_3)),
        ("ISO8859_4", web(ISO_8859_4)),
        ("ISO8859_5", web(ISO_8859_5)),
        ("ISO8859_6", web(ISO_8859_6)),
        ("ISO8859_7", web(ISO_8859_7)),
        ("ISO8859_8", web(ISO_8859_8)),
        ("ISO8859_9", iso(WINDOWS_1254)),
        ("ISO8859_10", web(ISO_8859_10)),
        ("ISO8859_11", iso(WINDOWS_874)),
        ("ISO8859_13", web(ISO_8859_13)),
        ("ISO8859_14", web(ISO_8859_14)),
        ("ISO8859_15", web(ISO_8859_15)),
        ("ISO8859_16", web(ISO_8859_16)),
        ("KOI8_R", web(encoding_rs::KOI8_R)),
        // The web's is KOI8-RU, which has two Belarusian letters in place of box drawings.
        ("KOI8_U", web(encoding_rs::KOI8_U).with(&[(0xae, 0x255d), (0xbe, 0x256c)])),
        ("MAC_CYRILLIC", web(X_MAC_CYRILLIC)),
        ("MAC_ROMAN", web(MACINTOSH)),
        ("TIS_620", iso(WINDOWS_874).without(&[0xa0..=0xa0])),
    ]
}

fn double_bytes(gb18030: &Table) -> Vec<(&'static str, Table)> {
    // The web's Shift JIS and EUC-JP are Microsoft's: they have the rows of NEC and IBM, and six other characters.
    const JIS: [u16; 6] = [0x301c, 0x2016, 0x2212, 0xa2, 0xa3, 0xac];
    let as_in_jis = |codes: [u16; 6]| Vec::from_iter(codes.into_iter().zip(JIS));
    let cp932 = Table::of_pairs(SHIFT_JIS, &[]);
    let shift_jis = (cp932.clone().without(&[0x8740..=0x879c, 0xed40..=0xfc4b]))
        .with(&as_in_jis([0x8160, 0x8161, 0x817c, 0x8191, 0x8192, 0x81ca]));
    let euc_jp = (Table::of_pairs(EUC_JP, &[]).without(&[0xada1..=0xadfc, 0xf9a1..=0xfcfe]))
        .with(&as_in_jis([0xa1c1, 0xa1c2, 0xa1dd, 0xa1f1, 0xa1f2, 0xa2cc]));
    let jis_x_0212 = Table::of_pairs(EUC_JP, &[0x8f]).with(&[(0xa2b7, 0x7e)]);

    // The web's EUC-KR is cp949.
    let cp949 = Table::of_pairs(EUC_KR, &[]);

    // GBK lacks the private characters of GB 18030 and a few additions, such as the euro sign.
    let gbk = gb18030.clone().without_characters(0xe000..=0xf8ff);
    let gbk = gbk.without(&[0xa2e3..=0xa2e3, 0xa8bf..=0xa8bf, 0xa989..=0xa995, 0xfe50..=0xfea0]);
    let gb2312 = (gbk.clone().only_euc().without(&[0xa2a1..=0xa2aa, 0xa6d9..=0xa6f5, 0xa8bb..=0xa8c0]))
        .with(&[(0xa1a4, 0x30fb), (0xa1aa, 0x2015)]);

    let cp950 = cp950();
    let big5 = (cp950.clone().without(&[0xa3e1..=0xa3e1, 0xf9d6..=0xf9fe]))
        .with(&[(0xa145, 0x2022), (0xa14e, 0xff64), (0xa1c2, 0x203e), (0xa1e3, 0x223c), (0xa1f2, 0x2641)])
        .with(&[(0xa1f3, 0x2609), (0xa241, 0xff0f), (0xa242, 0xff3c), (0xa244, 0xa5), (0xa246, 0xa2), (0xa247, 0xa3)]);

    vec![
        ("BIG5_PAIRS", big5),
        ("CP932_PAIRS", cp932),
        ("CP949_PAIRS", cp949.clone()),
        ("CP950_PAIRS", cp950),
        ("EUC_JP_PAIRS", euc_jp),
        ("EUC_KR_PAIRS", cp949.only_euc()),
        ("GB2312_PAIRS", gb2312),
        ("GB18030_PAIRS", gb18030.clone()),
        ("GBK_PAIRS", gbk),
        ("JIS_X_0212_PAIRS", jis_x_0212),
        ("SHIFT_JIS_PAIRS", shift_jis),
    ]
}

/// The web's Big5 has the Hong Kong supplement, and another layout of the kana, the Cyrillic and the list numbers.
fn cp950() -> Table {
    let outside = [0x8740..=0xa0fe, 0xa3c0..=0xa3e0, 0xc7fd..=0xc8fe, 0xfa40..=0xfefe];
    let kana = [0x30fe..=0x30fe, 0x309d..=0x309e, 0x3005..=0x3005, 0x3041..=0x3093, 0x30a1..=0x30f6];
    let cyrillic = [0x414..=0x415, 0x401..=0x401, 0x416..=0x41c, 0x423..=0x435, 0x451..=0x451, 0x436..=0x44f];
    let numbers = [0x2460..=0x2469, 0x2474..=0x247d];
    let codes = [0xc6a1..=0xc6fe, 0xc740..=0xc77e, 0xc7a1..=0xc7fc].into_iter().flatten();
    let relaid = Vec::from_iter(codes.zip(kana.into_iter().chain(cyrillic).chain(numbers).flatten()));
    Table::of_pairs(BIG5, &[]).without(&outside).with(&relaid).with(&[(0xf9fe, 0x2593)])
}

/// Python has the edition of 2000, in which these pairs were still private characters.
fn gb18030() -> Table {
    Table::of_pairs(GB18030, &[])
        .with_run(0xa6d9, 0xe78d..=0xe793)
        .with(&[(0xa3a0, 0xe5e5), (0xa6ec, 0xe794), (0xa6ed, 0xe795), (0xa6f3, 0xe796), (0xa8bc, 0xe7c7)])
        .with(&[(0xfe59, 0xe81e), (0xfe61, 0xe826), (0xfe66, 0xe82b), (0xfe67, 0xe82c), (0xfe6d, 0xe832)])
        .with(&[(0xfe7e, 0xe843), (0xfe90, 0xe854), (0xfea0, 0xe864)])
}

/// GB 18030 numbers in order the characters that have no shorter code. This lists the first number and the first code
/// point of each run of them.
fn four_byte_runs(pairs: &Table) -> String {
    let paired: BTreeSet<u16> = pairs.0.values().copied().collect();
    let others = (0x80..0xd800).chain(0xe000..=0xffff).filter(|point| !paired.contains(point));
    let mut runs: Vec<(u16, u16)> = Vec::new();
    for (number, point) in (0..).zip(others) {
        if runs.last().is_none_or(|&(first_number, first_point)| point - first_point != number - first_number) {
            runs.push((number, point));
        }
    }
    format!("static FOUR_BYTE_RUNS: &[(u16, u16)] = &{runs:?};\n")
}

/// The code point that `bytes` stand for, if they stand for a single one of 16 bits.
fn decoded(encoding: &'static Encoding, bytes: &[u8]) -> Option<u16> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
    if let [point] = Vec::from_iter(text.encode_utf16())[..] { Some(point) } else { None }
}

impl Table {
    fn of_characters(upper_half: [Option<char>; 128]) -> Table {
        Table((0x80..).zip(upper_half).filter_map(|(code, character)| Some((code, character? as u16))).collect())
    }

    fn of_bytes(encoding: &'static Encoding) -> Table {
        Table((0x80..=0xff).filter_map(|byte| Some((byte.into(), decoded(encoding, &[byte])?))).collect())
    }

    /// The pairs that stand for a character after `prefix`.
    fn of_pairs(encoding: &'static Encoding, prefix: &[u8]) -> Table {
        let entry = |code: u16| Some((code, decoded(encoding, &[prefix, &code.to_be_bytes()].concat())?));
        Table((0x8000..=0xffff).filter_map(entry).collect())
    }

    fn with(mut self, entries: &[(u16, u16)]) -> Table {
        self.0.extend(entries.iter().copied());
        self
    }

    fn with_run(self, first_code: u16, points: RangeInclusive<u16>) -> Table {
        self.with(&Vec::from_iter((first_code..).zip(points)))
    }

    fn without(mut self, codes: &[RangeInclusive<u16>]) -> Table {
        self.0.retain(|code, _| !codes.iter().any(|range| range.contains(code)));
        self
    }

    fn without_characters(mut self, points: RangeInclusive<u16>) -> Table {
        self.0.retain(|_, point| !points.contains(point));
        self
    }

    /// Both bytes of an EUC pair are above 0xa0.
    fn only_euc(mut self) -> Table {
        self.0.retain(|code, _| code.to_be_bytes().iter().all(|&byte| byte > 0xa0));
        self
    }

    fn point_or_zero(&self, code: u16) -> u16 {
        self.0.get(&code).copied().unwrap_or(0)
    }

    /// The source of a `Page`.
    fn as_page(&self, name: &str) -> String {
        let points = Vec::from_iter((0x80..=0xff).map(|code| self.point_or_zero(code)));
        let mut sorted = Vec::from_iter(0x80..=0xff);
        sorted.sort_by_key(|&code| self.point_or_zero(code));
        format!("static {name}: Page = Page {{ points: {points:?}, sorted: {sorted:?} }};\n")
    }

    /// The source of a `Pairs`.
    fn as_pairs(&self, name: &str) -> String {
        let (mut rows, mut points) = (String::new(), Vec::new());
        for lead in 0x80..=0xff {
            let codes = Vec::from_iter(self.0.range(lead << 8..=lead << 8 | 0xff).map(|(&code, _)| code));
            let (start, first) = (points.len(), codes.first().map_or(0, |code| code & 0xff));
            if let (Some(&first), Some(&last)) = (codes.first(), codes.last()) {
                points.extend((first..=last).map(|code| self.point_or_zero(code)));
            }
            _ = write!(rows, "Row {{ start: {start}, first: {first}, count: {} }},", points.len() - start);
        }
        format!("static {name}: Pairs = Pairs {{ rows: [{rows}], points: &{points:?} }};\n")
    }
}

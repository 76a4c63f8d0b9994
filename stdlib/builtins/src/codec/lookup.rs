//! Finds a codec by any of Python's names for it, among those that the program has linked.

use catnipc_runtime::core::program::program;
use catnipc_runtime::{CodePoint, Error, Result};

use super::multibyte::{BIG5, CP932, CP949, CP950, EUC_JP, EUC_KR, GB2312, GB18030, GBK, SHIFT_JIS};
use super::{Codec, Wide, pages};

/// A codec after its names, with spaces between those: Python's own name for it, then the aliases.
pub(super) type Named = (&'static str, Codec);

/// A link unit of data, which only the programs that can ask for it have.
#[derive(Clone, Copy)]
pub enum Tables {
    Codecs(&'static [Named]),
    /// The names of characters, for the handler `namereplace`.
    CharacterNames(fn(char) -> Option<String>),
}

pub(super) const NAME_REPLACE: &str = "namereplace";

/// The codecs that need no table.
pub(super) static BUILT_IN: &[Named] = &[
    ("utf_8 utf8 cp65001 u8 utf utf8_ucs2 utf8_ucs4", Codec::Utf8),
    ("utf_8_sig", Codec::Utf8Sig),
    (
        "ascii 646 ansi_x3.4_1968 ansi_x3.4_1986 ansi_x3_4_1968 cp367 csascii ibm367 iso646_us iso_646.irv_1991 \
         iso_ir_6 us us_ascii",
        Codec::Ascii,
    ),
    (
        "latin_1 latin1 8859 cp819 csisolatin1 ibm819 iso8859 iso8859_1 iso_8859_1 iso_8859_1_1987 iso_ir_100 l1 latin",
        Codec::Latin1,
    ),
    ("utf_16 u16 utf16", Codec::Utf16),
    ("utf_16_le unicodelittleunmarked utf_16le", Codec::Wide(Wide::UTF16_LE)),
    ("utf_16_be unicodebigunmarked utf_16be", Codec::Wide(Wide::UTF16_BE)),
    ("utf_32 u32 utf32", Codec::Utf32),
    ("utf_32_le utf_32le", Codec::Wide(Wide::UTF32_LE)),
    ("utf_32_be utf_32be", Codec::Wide(Wide::UTF32_BE)),
];

macro_rules! multibyte {
    ($names:literal, $codec:ident) => {{
        static ROWS: [Named; 1] = [($names, Codec::Multibyte(&$codec))];
        Tables::Codecs(&ROWS)
    }};
}

/// An executable must not refer to this list, which would link them all.
pub static TABLES: &[Tables] = &[
    Tables::Codecs(pages::PAGES),
    multibyte!("big5 big5_tw csbig5 x_mac_trad_chinese", BIG5),
    multibyte!("cp932 932 ms932 ms_kanji mskanji windows_31j", CP932),
    multibyte!("cp949 949 ms949 uhc", CP949),
    multibyte!("cp950 950 ms950", CP950),
    multibyte!("euc_jp eucjp u_jis ujis", EUC_JP),
    multibyte!("euc_kr euckr korean ks_c_5601 ks_c_5601_1987 ks_x_1001 ksc5601 ksx1001 x_mac_korean", EUC_KR),
    multibyte!(
        "gb2312 chinese csiso58gb231280 euc_cn euccn eucgb2312_cn gb2312_1980 gb2312_80 iso_ir_58 x_mac_simp_chinese",
        GB2312
    ),
    multibyte!("gb18030 gb18030_2000", GB18030),
    multibyte!("gbk 936 cp936 ms936", GBK),
    multibyte!("shift_jis csshiftjis s_jis shiftjis sjis x_mac_japanese", SHIFT_JIS),
    Tables::CharacterNames(|character| unicode_names2::name(character).map(|name| name.to_string())),
];

/// For the compiler: the index in [`TABLES`] of what an encoding or an error handler of that name needs.
pub fn tables_named(name: &str) -> Option<usize> {
    TABLES.iter().position(|tables| match tables {
        Tables::Codecs(rows) => find(rows, &normalised(name)).is_some(),
        Tables::CharacterNames(_) => name == NAME_REPLACE,
    })
}

fn linked() -> impl Iterator<Item = &'static Tables> {
    (0..).map_while(program().library.codec_tables).filter_map(|tables| tables.downcast_ref())
}

/// Python keeps the runs of ASCII letters, digits and dots, in lower case and with an underscore between them.
pub(super) fn normalised(name: &str) -> String {
    let mut normal = String::with_capacity(name.len());
    for word in name.split(|it: char| !it.is_ascii_alphanumeric() && it != '.').filter(|word| !word.is_empty()) {
        normal.extend([if normal.is_empty() { "" } else { "_" }, word]);
    }
    normal.make_ascii_lowercase();
    normal
}

/// A dot may stand for an underscore in an alias, but not in a codec's own name.
fn find(rows: &[Named], normal: &str) -> Option<Codec> {
    let among = |skipped: usize, name: &str| {
        let is_in =
            |names: &str| names.as_bytes().split(|&it| it == b' ').skip(skipped).any(|it| it == name.as_bytes());
        rows.iter().find(|(names, _)| is_in(names)).map(|&(_, codec)| codec)
    };
    among(0, normal).or_else(|| normal.contains('.').then(|| among(1, &normal.replace('.', "_")))?)
}

/// A name of up to 15 bytes, padded with zeros and followed by its length.
type ShortName = [u8; 16];

thread_local! {
    /// The last two names that were found, since a loop that converts strings asks for the same ones each time.
    #[allow(clippy::disallowed_types, reason = "it belongs to one thread, and holds no value")]
    static RECENT: std::cell::Cell<[Option<(ShortName, Codec)>; 2]> = const { std::cell::Cell::new([None; 2]) };
}

impl Codec {
    pub fn named(name: &str) -> Result<Codec> {
        if let "utf-8" | "UTF-8" = name {
            return Ok(Codec::Utf8);
        }
        let mut key = ShortName::default();
        if name.len() >= key.len() {
            return search(name);
        }
        key[..name.len()].copy_from_slice(name.as_bytes());
        key[15] = name.len() as u8;
        let recent = RECENT.get();
        match recent.iter().flatten().find(|(known, _)| *known == key) {
            Some(&(_, codec)) => Ok(codec),
            None => search(name).inspect(|&codec| RECENT.set([Some((key, codec)), recent[0]])),
        }
    }
}

fn search(name: &str) -> Result<Codec> {
    if name.contains('\0') {
        return Err(Error::value("embedded null character"));
    }
    let normal = normalised(name);
    let in_tables = |tables: &Tables| if let Tables::Codecs(rows) = tables { find(rows, &normal) } else { None };
    let found = find(BUILT_IN, &normal).or_else(|| linked().find_map(in_tables));
    found.ok_or_else(|| Error::lookup(format!("unknown encoding: {name}")))
}

pub(super) fn character_name(point: CodePoint) -> Result<Option<String>> {
    let name_of = linked().find_map(|tables| if let Tables::CharacterNames(it) = tables { Some(it) } else { None });
    let name_of = name_of.ok_or_else(|| Error::lookup("the names of characters are not linked into this program"))?;
    Ok(point.to_char().and_then(name_of))
}

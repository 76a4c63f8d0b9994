//! The code pages: encodings that have one byte to a character, and are ASCII below 0x80.

use super::Codec;
use super::lookup::Named;

/// The upper half of a code page.
#[derive(PartialEq, Eq)]
pub struct Page {
    /// The code point of each byte, or zero if the byte stands for nothing.
    points: [u16; 128],
    /// The bytes in the order of their code points.
    sorted: [u8; 128],
}

impl Page {
    fn point_or_zero(&self, byte: u8) -> u32 {
        self.points[usize::from(byte & 0x7f)].into()
    }

    /// `byte` is not ASCII.
    pub(super) fn point_of(&self, byte: u8) -> Option<u32> {
        Some(self.point_or_zero(byte)).filter(|&point| point != 0)
    }

    /// `point` is not ASCII.
    pub(super) fn byte_of(&self, point: u32) -> Option<u8> {
        self.sorted.binary_search_by_key(&point, |&byte| self.point_or_zero(byte)).ok().map(|at| self.sorted[at])
    }
}

include!(concat!(env!("OUT_DIR"), "/pages.rs"));

pub(super) static PAGES: &[Named] = &[
    ("cp437 437 cspc8codepage437 ibm437", Codec::Page(&CP437)),
    ("cp720", Codec::Page(&CP720)),
    ("cp737", Codec::Page(&CP737)),
    ("cp775 775 cspc775baltic ibm775", Codec::Page(&CP775)),
    ("cp850 850 cspc850multilingual ibm850", Codec::Page(&CP850)),
    ("cp852 852 cspcp852 ibm852", Codec::Page(&CP852)),
    ("cp855 855 csibm855 ibm855", Codec::Page(&CP855)),
    ("cp856", Codec::Page(&CP856)),
    ("cp857 857 csibm857 ibm857", Codec::Page(&CP857)),
    ("cp858 858 csibm858 ibm858", Codec::Page(&CP858)),
    ("cp860 860 csibm860 ibm860", Codec::Page(&CP860)),
    ("cp861 861 cp_is csibm861 ibm861", Codec::Page(&CP861)),
    ("cp862 862 cspc862latinhebrew ibm862", Codec::Page(&CP862)),
    ("cp863 863 csibm863 ibm863", Codec::Page(&CP863)),
    ("cp865 865 csibm865 ibm865", Codec::Page(&CP865)),
    ("cp866 866 csibm866 ibm866", Codec::Page(&CP866)),
    ("cp869 869 cp_gr csibm869 ibm869", Codec::Page(&CP869)),
    ("cp874", Codec::Page(&CP874)),
    ("cp1250 1250 windows_1250", Codec::Page(&CP1250)),
    ("cp1251 1251 windows_1251", Codec::Page(&CP1251)),
    ("cp1252 1252 windows_1252", Codec::Page(&CP1252)),
    ("cp1253 1253 windows_1253", Codec::Page(&CP1253)),
    ("cp1254 1254 windows_1254", Codec::Page(&CP1254)),
    ("cp1255 1255 windows_1255", Codec::Page(&CP1255)),
    ("cp1256 1256 windows_1256", Codec::Page(&CP1256)),
    ("cp1257 1257 windows_1257", Codec::Page(&CP1257)),
    ("cp1258 1258 windows_1258", Codec::Page(&CP1258)),
    ("iso8859_2 csisolatin2 iso_8859_2 iso_8859_2_1987 iso_ir_101 l2 latin2", Codec::Page(&ISO8859_2)),
    ("iso8859_3 csisolatin3 iso_8859_3 iso_8859_3_1988 iso_ir_109 l3 latin3", Codec::Page(&ISO8859_3)),
    ("iso8859_4 csisolatin4 iso_8859_4 iso_8859_4_1988 iso_ir_110 l4 latin4", Codec::Page(&ISO8859_4)),
    ("iso8859_5 csisolatincyrillic cyrillic iso_8859_5 iso_8859_5_1988 iso_ir_144", Codec::Page(&ISO8859_5)),
    (
        "iso8859_6 arabic asmo_708 csisolatinarabic ecma_114 iso_8859_6 iso_8859_6_1987 iso_ir_127",
        Codec::Page(&ISO8859_6),
    ),
    (
        "iso8859_7 csisolatingreek ecma_118 elot_928 greek greek8 iso_8859_7 iso_8859_7_1987 iso_ir_126",
        Codec::Page(&ISO8859_7),
    ),
    ("iso8859_8 csisolatinhebrew hebrew iso_8859_8 iso_8859_8_1988 iso_ir_138", Codec::Page(&ISO8859_8)),
    ("iso8859_9 csisolatin5 iso_8859_9 iso_8859_9_1989 iso_ir_148 l5 latin5", Codec::Page(&ISO8859_9)),
    ("iso8859_10 csisolatin6 iso_8859_10 iso_8859_10_1992 iso_ir_157 l6 latin6", Codec::Page(&ISO8859_10)),
    ("iso8859_11 iso_8859_11 iso_8859_11_2001 thai", Codec::Page(&ISO8859_11)),
    ("iso8859_13 iso_8859_13 l7 latin7", Codec::Page(&ISO8859_13)),
    ("iso8859_14 iso_8859_14 iso_8859_14_1998 iso_celtic iso_ir_199 l8 latin8", Codec::Page(&ISO8859_14)),
    ("iso8859_15 iso_8859_15 l9 latin9", Codec::Page(&ISO8859_15)),
    ("iso8859_16 iso_8859_16 iso_8859_16_2001 iso_ir_226 l10 latin10", Codec::Page(&ISO8859_16)),
    ("koi8_r cskoi8r", Codec::Page(&KOI8_R)),
    ("koi8_u", Codec::Page(&KOI8_U)),
    ("mac_cyrillic maccyrillic", Codec::Page(&MAC_CYRILLIC)),
    ("mac_roman macintosh macroman", Codec::Page(&MAC_ROMAN)),
    ("tis_620 iso_ir_166 tis620 tis_620_0 tis_620_2529_0 tis_620_2529_1", Codec::Page(&TIS_620)),
];

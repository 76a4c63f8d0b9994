//! The encodings that have one byte to a character, and are ASCII below 0x80.

/// The characters of the bytes from 0x80. A NUL marks a byte that stands for nothing.
#[derive(Debug, PartialEq, Eq)]
pub struct Page([u16; 128]);

impl Page {
    /// `name` is in lower case, with underscores.
    pub(super) fn named(name: &str) -> Option<&'static Page> {
        Some(match name {
            "cp1252" | "windows_1252" | "1252" => &CP1252,
            "cp1250" | "windows_1250" | "1250" => &CP1250,
            "cp1251" | "windows_1251" | "1251" => &CP1251,
            "cp437" | "ibm437" | "437" => &CP437,
            "cp850" | "ibm850" | "850" => &CP850,
            "iso8859_2" | "iso_8859_2" | "latin2" | "l2" => &ISO8859_2,
            "iso8859_15" | "iso_8859_15" | "latin9" | "l9" => &ISO8859_15,
            "mac_roman" | "macroman" | "macintosh" => &MAC_ROMAN,
            _ => return None,
        })
    }

    /// `text` has 128 characters, each of at most three bytes.
    const fn of(text: &str) -> Page {
        let (mut units, mut count, mut rest) = ([0; 128], 0, text.as_bytes());
        while let [first, following @ ..] = rest {
            match *first {
                0x80..0xc0 => units[count - 1] = units[count - 1] << 6 | (*first & 0x3f) as u16,
                _ => (units[count], count) = ((*first & 0x1f) as u16, count + 1),
            }
            rest = following;
        }
        assert!(count == units.len());
        Page(units)
    }

    /// `byte` is not ASCII.
    pub(super) fn character_of(&self, byte: u8) -> Option<char> {
        char::from_u32(self.0[usize::from(byte - 0x80)].into()).filter(|&character| character != '\0')
    }

    pub(super) fn byte_of(&self, character: char) -> Option<u8> {
        self.0.iter().position(|&unit| u32::from(unit) == u32::from(character)).map(|at| 0x80 + at as u8)
    }
}

static CP1252: Page = Page::of(
    "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ\
     \u{a0}¡¢£¤¥¦§¨©ª«¬\u{ad}®¯°±²³´µ¶·¸¹º»¼½¾¿\
     ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖ×ØÙÚÛÜÝÞß\
     àáâãäåæçèéêëìíîïðñòóôõö÷øùúûüýþÿ",
);

static CP1250: Page = Page::of(
    "€\0‚\0„…†‡\0‰Š‹ŚŤŽŹ\0‘’“”•–—\0™š›śťžź\
     \u{a0}ˇ˘Ł¤Ą¦§¨©Ş«¬\u{ad}®Ż°±˛ł´µ¶·¸ąş»Ľ˝ľż\
     ŔÁÂĂÄĹĆÇČÉĘËĚÍÎĎĐŃŇÓÔŐÖ×ŘŮÚŰÜÝŢß\
     ŕáâăäĺćçčéęëěíîďđńňóôőö÷řůúűüýţ˙",
);

static CP1251: Page = Page::of(
    "ЂЃ‚ѓ„…†‡€‰Љ‹ЊЌЋЏђ‘’“”•–—\0™љ›њќћџ\
     \u{a0}ЎўЈ¤Ґ¦§Ё©Є«¬\u{ad}®Ї°±Ііґµ¶·ё№є»јЅѕї\
     АБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯ\
     абвгдежзийклмнопрстуфхцчшщъыьэюя",
);

static CP437: Page = Page::of(
    "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒ\
     áíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
     └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀\
     αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}",
);

static CP850: Page = Page::of(
    "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒ\
     áíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
     └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀\
     ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}",
);

static ISO8859_2: Page = Page::of(
    "\u{80}\u{81}\u{82}\u{83}\u{84}\u{85}\u{86}\u{87}\
     \u{88}\u{89}\u{8a}\u{8b}\u{8c}\u{8d}\u{8e}\u{8f}\
     \u{90}\u{91}\u{92}\u{93}\u{94}\u{95}\u{96}\u{97}\
     \u{98}\u{99}\u{9a}\u{9b}\u{9c}\u{9d}\u{9e}\u{9f}\
     \u{a0}Ą˘Ł¤ĽŚ§¨ŠŞŤŹ\u{ad}ŽŻ°ą˛ł´ľśˇ¸šşťź˝žż\
     ŔÁÂĂÄĹĆÇČÉĘËĚÍÎĎĐŃŇÓÔŐÖ×ŘŮÚŰÜÝŢß\
     ŕáâăäĺćçčéęëěíîďđńňóôőö÷řůúűüýţ˙",
);

static ISO8859_15: Page = Page::of(
    "\u{80}\u{81}\u{82}\u{83}\u{84}\u{85}\u{86}\u{87}\
     \u{88}\u{89}\u{8a}\u{8b}\u{8c}\u{8d}\u{8e}\u{8f}\
     \u{90}\u{91}\u{92}\u{93}\u{94}\u{95}\u{96}\u{97}\
     \u{98}\u{99}\u{9a}\u{9b}\u{9c}\u{9d}\u{9e}\u{9f}\
     \u{a0}¡¢£€¥Š§š©ª«¬\u{ad}®¯°±²³Žµ¶·ž¹º»ŒœŸ¿\
     ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖ×ØÙÚÛÜÝÞß\
     àáâãäåæçèéêëìíîïðñòóôõö÷øùúûüýþÿ",
);

static MAC_ROMAN: Page = Page::of(
    "ÄÅÇÉÑÖÜáàâäãåçéèêëíìîïñóòôöõúùûü\
     †°¢£§•¶ß®©™´¨≠ÆØ∞±≤≥¥µ∂∑∏π∫ªºΩæø\
     ¿¡¬√ƒ≈∆«»…\u{a0}ÀÃÕŒœ–—“”‘’÷◊ÿŸ⁄€‹›ﬁﬂ\
     ‡·‚„‰ÂÊÁËÈÍÎÏÌÓÔ\u{f8ff}ÒÚÛÙıˆ˜¯˘˙˚¸˝˛ˇ",
);

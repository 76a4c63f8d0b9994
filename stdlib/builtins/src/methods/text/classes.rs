//! The classes of characters, and the methods that test every unit for one.

use unicode_general_category::{GeneralCategory, get_general_category};

use super::Units;

/// The ideographs to which Unicode gives a numeric value, although they are letters.
const NUMERIC_IDEOGRAPHS: &str = "㐅㒃㠪㭍一七万三两九二五亖京亿什仟仨伍佰俩倆億兆兩八六十千卄卅卌叁参參叄四壱壹幺廾廿弌弍弎弐\
    拐拾捌柒洞漆玖百皕秭肆萬貮貳贰鈎钩阡陆陌陸零\u{f96b}\u{f973}\u{f978}\u{f9b2}\u{f9d1}\u{f9d3}\u{f9fd}\
    \u{20001}\u{20064}\u{200e2}\u{20121}\u{2092a}\u{20983}\u{2098c}\u{2099c}\u{20aea}\u{20afd}\u{20b19}\
    \u{22390}\u{22998}\u{23b1b}\u{2626d}\u{2f890}";

#[inline]
fn is_letter(character: char) -> bool {
    use GeneralCategory::*;
    character.is_ascii_alphabetic()
        || !character.is_ascii()
            && matches!(
                get_general_category(character),
                UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
            )
}

#[inline]
pub fn is_decimal(character: char) -> bool {
    character.is_ascii_digit()
        || !character.is_ascii() && get_general_category(character) == GeneralCategory::DecimalNumber
}

/// A decimal digit, or one that cannot be used positionally, such as `²` or `①`.
#[inline]
fn is_digit(character: char) -> bool {
    is_decimal(character)
        || matches!(
            u32::from(character),
            0xb2..=0xb3 | 0xb9 | 0x1369..=0x1371 | 0x19da | 0x2070 | 0x2074..=0x2079 | 0x2080..=0x2089
                | 0x2460..=0x2468 | 0x2474..=0x247c | 0x2488..=0x2490 | 0x24ea | 0x24f5..=0x24fd | 0x24ff
                | 0x2776..=0x277e | 0x2780..=0x2788 | 0x278a..=0x2792 | 0x10a40..=0x10a43 | 0x10e60..=0x10e68
                | 0x11052..=0x1105a | 0x1f100..=0x1f10a
        )
}

pub(crate) fn is_numeric(character: char) -> bool {
    use GeneralCategory::*;
    match get_general_category(character) {
        DecimalNumber | LetterNumber | OtherNumber => true,
        OtherLetter => NUMERIC_IDEOGRAPHS.contains(character),
        _ => false,
    }
}

impl Units<'_> {
    /// Whether there are units, and all of them pass `test`.
    #[inline]
    pub fn consists_of(&self, test: impl Fn(char) -> bool) -> bool {
        !self.is_empty() && self.characters().all(test)
    }
}

pub(super) fn isalpha(text: Units) -> bool {
    text.consists_of(is_letter)
}

pub(super) fn isalnum(text: Units) -> bool {
    text.consists_of(|character| is_letter(character) || is_numeric(character))
}

pub(super) fn isdigit(text: Units) -> bool {
    text.consists_of(is_digit)
}

pub(super) fn isspace(text: Units) -> bool {
    text.consists_of(|character| text.is_space(character.into()))
}

pub(super) fn isascii(text: Units) -> bool {
    if text.is_string() { text.wide().is_none() } else { text.is_ascii() }
}

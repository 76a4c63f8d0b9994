//! The methods of strings, beyond those that they share with bytes.

use std::borrow::Cow;

use catnipc_runtime::core::error::LOOKUP_ERROR;
use catnipc_runtime::core::heap;
use catnipc_runtime::protocol::{foreign, format, index, text};
use catnipc_runtime::types::number::{self, Integer};
use catnipc_runtime::types::{bytes, dict};
use catnipc_runtime::{Builtin, CodePoint, Error, Items, Keywords, Rest, Result, Str, Text, TextBuf, Value, builtins};
use unicase::UniCase;

use super::joined;
use super::text::{SHARED, Units, is_decimal, is_numeric};
use crate::codec;

const OWN: &[Builtin] = builtins![
    join(separator, iterable) [usually(Type::STR)],
    format(template, args; ; kwargs) [reflects, returns(Type::STR), intrinsic(Intrinsic::Format)],
    casefold(string) [usually(Type::STR)],
    encode(string; encoding, errors) [usually(Type::BYTES)],
    format_map(template, mapping) [reflects, returns(Type::STR)],
    isdecimal(text) [intrinsic(Intrinsic::TestCharacter)],
    isidentifier(string) [intrinsic(Intrinsic::TestCharacter)],
    isnumeric(text) [intrinsic(Intrinsic::TestCharacter)],
    isprintable(string) [intrinsic(Intrinsic::TestCharacter)],
    instance_maketrans as "maketrans"(string, x, y, z) [pure],
    translate(string, table) [usually(Type::STR)],
];

pub static METHODS: &[Builtin] = &joined::<_, { OWN.len() + SHARED.len() }>(OWN, SHARED);
pub(crate) static STATICS: &[Builtin] = builtins![maketrans(x, y, z)[pure]];

fn join(separator: &Str, iterable: &Value) -> Result<Value> {
    let in_place = |items: &Items| if let Items::Any(parts) = items { Str::join(separator, parts) } else { None };
    if let Some(joined) = iterable.as_list().filter(|list| !list.is_forwarded()).and_then(|it| it.with_items(in_place))
    {
        return joined;
    }
    let mut items = super::text::items_to_join(iterable)?;
    for (at, item) in items.iter_mut().enumerate().filter(|(_, item)| item.as_string().is_none()) {
        *item = foreign::plain_text(item).clone();
        if item.as_string().is_none() {
            let got = text::type_name(item);
            return Err(Error::type_error(format!("sequence item {at}: expected str instance, {got} found")));
        }
    }
    Str::join(separator, &items).expect("each item is a string")
}

fn format(template: &Text, args: Rest, kwargs: Keywords) -> Result<Value> {
    format::fill_template(template, Some(args.0), &|name| match kwargs
        .iter()
        .rev()
        .find(|(keyword, _)| keyword.exact() == name)
    {
        Some((_, value)) => Ok(value.clone()),
        None => Err(Error::key(text::repr(&name.into())?)),
    })
}

fn format_map(template: &Text, mapping: &Value) -> Result<Value> {
    format::fill_template(template, None, &|name| index::get_item(mapping, &name.into()))
}

fn casefold(string: &Text) -> Result<TextBuf> {
    Str::check_size(string.len()).map(|()| string.map_utf8(|part| UniCase::new(part).to_folded_case()))
}

pub fn encoded(string: &Str, encoding: Option<&str>, errors: Option<&str>) -> Result<Vec<u8>> {
    match codec::encode(string, encoding, errors)? {
        Cow::Borrowed(data) => heap::check_size(data.len(), 1).map(|()| data.to_vec()),
        Cow::Owned(data) => Ok(data),
    }
}

fn encode(string: &Str, encoding: Option<&str>, errors: Option<&str>) -> Result<Value> {
    encoded(string, encoding, errors).map(bytes::from_vec)
}

fn isdecimal(text: Units) -> bool {
    text.consists_of(is_decimal)
}

fn isnumeric(text: Units) -> bool {
    text.consists_of(is_numeric)
}

pub fn is_identifier(string: &str) -> bool {
    let mut characters = string.chars();
    characters.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && characters.all(unicode_ident::is_xid_continue)
}

fn isidentifier(string: &Text) -> bool {
    is_identifier(&string.classified())
}

fn isprintable(string: &Text) -> bool {
    string.code_points().map(CodePoint::classified).all(text::is_printable)
}

fn code(character: CodePoint) -> Value {
    u32::from(character).into()
}

fn instance_maketrans(_: &Value, x: &Value, y: Option<&Str>, z: Option<&Text>) -> Result<Value> {
    maketrans(x, y, z)
}

/// `str.maketrans(mapping)` and `str.maketrans(from, to, deleted="")`.
fn maketrans(from: &Value, to: Option<&Str>, deleted: Option<&Text>) -> Result<Value> {
    let table = dict::new();
    let Some(to) = to else {
        let refuse = || Error::type_error("if you give only one argument to maketrans it must be a dict");
        for (key, replacement) in dict::pairs(from).ok_or_else(refuse)? {
            index::set_item(&table, &table_key(key)?, &replacement)?;
        }
        return Ok(table);
    };
    let refuse = || Error::type_error("first maketrans argument must be a string if there is a second argument");
    let from = from.plain().as_string().ok_or_else(refuse)?;
    if from.char_count() != to.char_count() {
        return Err(Error::value("the first two maketrans arguments must have equal length"));
    }
    let deletions = deleted.unwrap_or_default().code_points().map(|character| (character, Value::NONE));
    for (character, replacement) in
        from.as_text().code_points().zip(to.as_text().code_points().map(code)).chain(deletions)
    {
        index::set_item(&table, &code(character), &replacement)?;
    }
    Ok(table)
}

fn table_key(key: Value) -> Result<Value> {
    match key.plain().as_text().map(Text::only_code_point) {
        Some(Some(character)) => Ok(code(character)),
        Some(None) => Err(Error::value("string keys in translate table must be of length 1")),
        None if Integer::of(&key).is_some() => Ok(key),
        None => Err(Error::type_error("keys in translate table must be strings or integers")),
    }
}

fn translate(string: &Text, table: &Value) -> Result<Value> {
    // A miss raises, which is slow, so each ASCII character is looked up once.
    let mut known = [const { None }; 128];
    text::build(|out| {
        for character in string.code_points() {
            let mut unremembered = None;
            let replacement = match known.get_mut(u32::from(character) as usize).unwrap_or(&mut unremembered) {
                Some(replacement) => replacement,
                slot => slot.insert(translation(character, table)?),
            };
            let replacement = replacement.plain().as_text().unwrap_or_default();
            heap::reserve(out, replacement.len())?;
            out.push_text(replacement);
        }
        Ok(())
    })
}

/// The string that replaces `character`, or `None`.
fn translation(character: CodePoint, table: &Value) -> Result<Value> {
    match index::get_item(table, &code(character)) {
        Err(error) if error.is(&LOOKUP_ERROR) => Ok(character.into()),
        Ok(found) if Integer::of(&found).is_some() => {
            let code = number::to_i64(&found).ok().and_then(|code| u32::try_from(code).ok());
            let refuse = || Error::value("character mapping must be in range(0x110000)");
            code.and_then(CodePoint::new).map(Value::from).ok_or_else(refuse)
        }
        Ok(found) if !found.is_none() && found.plain().as_text().is_none() => {
            Err(Error::type_error("character mapping must return integer, None or str"))
        }
        other => other,
    }
}

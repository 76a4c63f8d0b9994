//! `json`, on the parser and the writer of `jiter`.

mod decode;
mod encode;
mod objects;
mod source;

use catnipc_builtins::codec::{Codec, Errors, Wide};
use catnipc_runtime::core::error::{ExceptionClass, VALUE_ERROR};
use catnipc_runtime::core::library::Yielded;
use catnipc_runtime::protocol::{attribute, foreign, text};
use catnipc_runtime::types::bytes;
use catnipc_runtime::{Args, Error, Keywords, Name, Result, Value, builtins, library_module, members};

use self::source::Source;

library_module! {
    json,
    functions: builtins![
        loads(; s; keywords) [calls(keywords), flow(Flow::Json)],
        load(; fp; keywords) [changes(fp), io, keeps_nothing, needs(&["read"]), flow(Flow::Json)],
        dumps(; obj; keywords) [calls(keywords), flow(Flow::Kind(Type::STR))],
        dump(; obj, fp; keywords) [changes(fp), io, needs(&["write"])],
    ],
    values: members![
        "JSONDecodeError": class DECODE_ERROR,
        "JSONDecoder": type objects::DECODER,
        "JSONEncoder": type objects::ENCODER,
    ],
    yields_to_python: Yielded::Members(&["JSONDecoder", "JSONEncoder"]),
    methods: &[("JSONDecoder", objects::DECODING), ("JSONEncoder", objects::ENCODING)],
}

/// As deep as Python's decoder and encoder go.
const DEEPEST: usize = 10_000;

static DECODE_ERROR: ExceptionClass = ExceptionClass { name: "JSONDecodeError", parent: Some(&VALUE_ERROR) };

/// Refuses a keyword that `class`, which Python would pass it to, does not know.
fn refuse_keyword(class: &str, name: &str, value: &Value) -> Result<()> {
    match name {
        "cls" => refuse_class(Some(value)),
        _ => Err(Error::type_error(format!("{class}.__init__() got an unexpected keyword argument '{name}'"))),
    }
}

/// Only Python can use a class of decoder or encoder, which may take any other keyword.
fn refuse_class(class: Option<&Value>) -> Result<()> {
    let refusal = || Error::type_error("the 'cls' argument is not supported: pass a function as a hook").declined();
    if class.is_some_and(|class| !class.is_none()) { Err(refusal()) } else { Ok(()) }
}

pub(crate) fn loads(document: &Value, keywords: Keywords) -> Result<Value> {
    refuse_class(keywords.get("cls"))?;
    let document = foreign::plain_text(document);
    if let Some(text) = document.as_text() {
        if text.starts_with('\u{feff}') {
            return Err(Source::new(text, 0..0, false).error("Unexpected UTF-8 BOM (decode using utf-8-sig)", 0));
        }
        return decode::document(text, keywords);
    }
    let Some(data) = bytes::data(document).map(|data| data.to_vec()) else {
        let kind = text::type_name(document);
        return Err(Error::type_error(format!("the JSON object must be str, bytes or bytearray, not {kind}")));
    };
    // A document starts with ASCII, so its zero bytes tell the width and the order of a text that has no mark.
    let codec = match data[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Codec::Utf32,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Codec::Utf16,
        [0, 0, _, _, ..] => Codec::Wide(Wide::UTF32_BE),
        [0, _, _, _, ..] | [0, _] => Codec::Wide(Wide::UTF16_BE),
        [_, 0, 0, 0, ..] => Codec::Wide(Wide::UTF32_LE),
        [_, 0, _, _, ..] | [_, 0] => Codec::Wide(Wide::UTF16_LE),
        _ => Codec::Utf8Sig,
    };
    decode::document(&codec.decode(&data, Errors::SurrogatePass)?, keywords)
}

fn load(file: Value, keywords: Keywords) -> Result<Value> {
    refuse_class(keywords.get("cls"))?;
    loads(&attribute::call_method(Name::of("read"), Args::new(&[file]))?, keywords)
}

fn dumps(value: &Value, keywords: Keywords) -> Result<Value> {
    refuse_class(keywords.get("cls"))?;
    encode::document(value, keywords)
}

fn dump(value: &Value, file: Value, keywords: Keywords) -> Result<()> {
    attribute::call_method(Name::of("write"), Args::new(&[file, dumps(value, keywords)?])).map(drop)
}

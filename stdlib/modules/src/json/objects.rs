//! `JSONDecoder` and `JSONEncoder`: the keywords of `loads` or `dumps`, kept for later.

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::{
    Builtin, Keywords, Name, Object, Result, Str, Text, Trace, Tuple, Value, builtins, serialize_fields,
};

use super::{decode, encode};

pub(super) static DECODER: TypeObject =
    TypeObject::new("json.decoder.JSONDecoder", constructor!(decoder as "JSONDecoder"(keywords) [pure]), |value| {
        value.downcast::<Coder>().is_some_and(|coder| coder.decodes)
    });

pub(super) static ENCODER: TypeObject =
    TypeObject::new("json.encoder.JSONEncoder", constructor!(encoder as "JSONEncoder"(keywords) [pure]), |value| {
        value.downcast::<Coder>().is_some_and(|coder| !coder.decodes)
    });

#[derive(Trace)]
struct Coder {
    decodes: bool,
    names: Vec<Name>,
    values: Vec<Value>,
}

impl Coder {
    fn of(decodes: bool, keywords: Keywords) -> Value {
        Value::object(Coder { decodes, names: keywords.names.to_vec(), values: keywords.values.to_vec() })
    }

    fn keywords(&self) -> Keywords<'_> {
        Keywords { names: &self.names, values: &self.values }
    }
}

fn decoder(keywords: Keywords) -> Result<Value> {
    // Using the keywords once has the bad ones refused now.
    decode::document("null".into(), keywords).map(|_| Coder::of(true, keywords))
}

fn encoder(keywords: Keywords) -> Result<Value> {
    encode::document(&Value::NONE, keywords).map(|_| Coder::of(false, keywords))
}

fn decode(coder: &Coder, text: &Text) -> Result<Value> {
    decode::document(text, coder.keywords())
}

fn raw_decode(coder: &Coder, text: &Str, start: Option<i64>) -> Result<Value> {
    let start = start.unwrap_or(0).max(0) as usize;
    let from = text.byte_offset(start);
    let (value, end) = decode::prefix(text.as_text(), from, coder.keywords())?;
    Ok(Tuple::of([value, (start + text.as_text()[from..end].code_points().count()).into()]))
}

fn encode(coder: &Coder, value: &Value) -> Result<Value> {
    encode::document(value, coder.keywords())
}

pub(super) static DECODING: &[Builtin] = builtins![
    decode(decoder; s) [calls(decoder)],
    raw_decode(decoder; s, idx) [calls(decoder)],
];
pub(super) static ENCODING: &[Builtin] = builtins![encode(encoder; o) [calls(encoder)]];

impl Object for Coder {
    fn type_name(&self) -> &str {
        if self.decodes { "JSONDecoder" } else { "JSONEncoder" }
    }

    fn methods(&self) -> &'static [Builtin] {
        if self.decodes { DECODING } else { ENCODING }
    }

    serialize_fields!(decodes, names, values);
}

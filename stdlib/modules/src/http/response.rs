//! What the client gets back.

use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{Builtin, Name, Object, Result, TextBuf, Trace, Value, builtins};
use dashu_int::IBig;
use serde_json::Value as Json;
use ureq::http::{HeaderMap, HeaderName};

use super::{failure, header_dict, lossy};

#[derive(Trace)]
pub(super) struct Response {
    status: u16,
    #[trace(skip)]
    headers: HeaderMap,
    /// A string.
    body: Value,
}

pub(super) static METHODS: &[Builtin] = builtins![json(response)[pure]];

impl Response {
    pub fn new(status: u16, headers: &HeaderMap, body: &[u8]) -> Response {
        Response { status, headers: headers.clone(), body: lossy(body) }
    }
}

/// Unlike the `json` module, it sorts keys, refuses `NaN`, and reads a huge integer as a float.
fn json(response: &Response) -> Result<Value> {
    let document = serde_json::from_slice(response.body.as_text().unwrap_or_default().as_bytes());
    document.map(convert).map_err(|cause| failure("invalid JSON", cause))
}

/// The parser bounds the depth.
fn convert(json: Json) -> Value {
    match json {
        Json::Null => ().into(),
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => number.as_i128().map_or_else(|| number.as_f64().into(), |n| IBig::from(n).into()),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(convert).collect::<Vec<_>>().into(),
        Json::Object(mut members) => {
            members.sort_keys();
            let dict = Dict::default();
            members.into_iter().for_each(|(key, member)| dict.insert_str(&*key, convert(member)));
            dict.into()
        }
    }
}

impl Object for Response {
    fn type_name(&self) -> &str {
        "Response"
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match name.text() {
            "status" => i64::from(self.status).into(),
            "headers" => header_dict(&self.headers),
            "body" => self.body.clone(),
            _ => return None,
        }))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        ["body", "headers", "status"].map(TextBuf::from).into()
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        let headers = self.headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().to_vec()));
        to.put(&self.status).put(&Vec::from_iter(headers)).put(&self.body);
        Some(|from| {
            let (status, headers): (u16, Vec<(String, Vec<u8>)>) = (from.take(), from.take());
            let headers = headers
                .into_iter()
                .filter_map(|(name, value)| Some((name.parse::<HeaderName>().ok()?, value.try_into().ok()?)));
            Ok(Value::object(Response { status, headers: headers.collect(), body: from.take() }))
        })
    }
}

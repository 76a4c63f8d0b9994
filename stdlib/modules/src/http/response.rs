//! What the client gets back.

use catnipc_runtime::core::serialize::{Rebuild, Serializer};
use catnipc_runtime::types::bytes;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{Builtin, Keywords, List, Name, Object, Result, TextBuf, Trace, Value, builtins};
use dashu_int::IBig;
use serde_json::Value as Json;
use ureq::http::{HeaderMap, HeaderName};

use super::{failure, header_dict};

#[derive(Trace)]
pub(super) struct Response {
    status: u16,
    #[trace(skip)]
    headers: HeaderMap,
    /// A string, with bad UTF-8 replaced, as the language requires.
    body: Value,
    /// The bytes of the body, if they are not UTF-8.
    #[trace(skip)]
    undecodable: Option<Vec<u8>>,
}

pub(super) static METHODS: &[Builtin] = builtins![json(response)[pure]];

impl Response {
    pub fn new(status: u16, headers: &HeaderMap, content: Vec<u8>) -> Response {
        let (body, undecodable) = match str::from_utf8(&content) {
            Ok(text) => (text.into(), None),
            Err(_) => (Value::from(&*String::from_utf8_lossy(&content)), Some(content)),
        };
        Response { status, headers: headers.clone(), body, undecodable }
    }

    fn content(&self) -> &[u8] {
        self.undecodable.as_deref().unwrap_or_else(|| self.body.as_text().unwrap_or_default().as_bytes())
    }
}

/// Unlike the `json` module, it sorts keys and refuses `NaN`.
fn json(response: &Response) -> Result<Value> {
    let document = serde_json::from_slice(response.content()).map_err(|cause| failure("invalid JSON", cause))?;
    if may_have_rounded(&document) {
        return with_sorted_keys(crate::json::loads(&response.body, Keywords::default())?);
    }
    Ok(convert(document))
}

/// The parser reads an integer beyond 64 bits as a float. Only the `json` module can tell whether it was one.
fn may_have_rounded(json: &Json) -> bool {
    match json {
        Json::Number(number) => number.is_f64() && number.as_f64().is_some_and(|x| x.abs() >= i64::MAX as f64),
        Json::Array(items) => items.iter().any(may_have_rounded),
        Json::Object(members) => members.values().any(may_have_rounded),
        _ => false,
    }
}

fn with_sorted_keys(value: Value) -> Result<Value> {
    if let Some(list) = value.as_list() {
        return list.iter().map(with_sorted_keys).collect::<Result<Vec<_>>>().map(List::of);
    }
    let Some(dict) = value.downcast::<Dict>() else { return Ok(value) };
    let (mut members, sorted) = (Vec::from_iter(dict.iter()), Dict::default());
    members.sort_unstable_by(|(left, _), (right, _)| left.plain().as_text().cmp(&right.plain().as_text()));
    members.into_iter().try_for_each(|(key, member)| sorted.insert(&key, with_sorted_keys(member)?))?;
    Ok(sorted.into())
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
            "content" => bytes::from_slice(self.content()),
            _ => return None,
        }))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        ["body", "content", "headers", "status"].map(TextBuf::from).into()
    }

    fn serialize(&self, to: &mut Serializer) -> Option<Rebuild> {
        let headers = self.headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().to_vec()));
        to.put(&self.status).put(&Vec::from_iter(headers)).put(&self.body).put(&self.undecodable);
        Some(|from| {
            let (status, headers): (u16, Vec<(String, Vec<u8>)>) = (from.take(), from.take());
            let headers = headers
                .into_iter()
                .filter_map(|(name, value)| Some((name.parse::<HeaderName>().ok()?, value.try_into().ok()?)));
            Ok(Value::object(Response {
                status,
                headers: headers.collect(),
                body: from.take(),
                undecodable: from.take(),
            }))
        })
    }
}

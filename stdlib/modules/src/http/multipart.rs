//! The parts of a `multipart/form-data` body.

use catnipc_runtime::types::bytes;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{Error, Result, Value};
use memchr::memmem;

use super::failure;

const MAX_PART_HEADERS: usize = 32;

fn malformed(problem: &str) -> Error {
    failure("invalid multipart body", problem)
}

/// The parameter `wanted` of a header such as `form-data; name="a;b"`.
fn parameter(header: &str, wanted: &str) -> Option<String> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let mut parameters = header.split(|character| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        character == ';' && !is_quoted
    });
    let value =
        parameters.find_map(|it| it.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)));
    let value = value?.1.trim();
    let quoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Some(quoted.map_or_else(|| value.to_owned(), |text| text.replace("\\\"", "\"").replace("\\\\", "\\")))
}

pub(super) fn boundary(content_type: &str) -> Result<String> {
    if !content_type.to_ascii_lowercase().starts_with("multipart/form-data") {
        return Err(Error::runtime("the request is not multipart/form-data"));
    }
    parameter(content_type, "boundary").ok_or_else(|| malformed("it has no boundary"))
}

pub(super) fn parts(body: &[u8], boundary: &str) -> Result<Vec<Value>> {
    let delimiter = format!("\r\n--{boundary}");
    let delimiter = delimiter.as_bytes();
    let cut = |text| split_at_delimiter(text, delimiter).ok_or_else(|| malformed("a boundary is missing"));
    // The first delimiter needs no line before it.
    let mut rest = body.strip_prefix(&delimiter[2..]).map_or_else(|| cut(body).map(|(_, rest)| rest), Ok)?;
    let mut parts = Vec::new();
    while !rest.starts_with(b"--") {
        let (text, after) = cut(rest)?;
        parts.push(part(text.trim_ascii_start())?);
        rest = after;
    }
    Ok(parts)
}

/// Text that only starts like the delimiter is data.
fn split_at_delimiter<'a>(text: &'a [u8], delimiter: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let mut splits = memmem::find_iter(text, delimiter).map(|at| (&text[..at], &text[at + delimiter.len()..]));
    splits.find(|(_, after)| matches!(after, [b'-', b'-', ..] | [b'\r', b'\n', ..] | [b' ' | b'\t', ..]))
}

fn part(text: &[u8]) -> Result<Value> {
    let mut fields = [httparse::EMPTY_HEADER; MAX_PART_HEADERS];
    let Ok(httparse::Status::Complete((start, fields))) = httparse::parse_headers(text, &mut fields) else {
        return Err(malformed("the headers of a part cannot be read"));
    };
    let field = |name| fields.iter().find(|field| field.name.eq_ignore_ascii_case(name));
    let header = |name| field(name).map(|field| String::from_utf8_lossy(field.value).into_owned());
    let disposition = header("content-disposition").unwrap_or_default();
    let part = Dict::default();
    part.insert_str("name", parameter(&disposition, "name").ok_or_else(|| malformed("a part has no name"))?.into());
    part.insert_str("filename", parameter(&disposition, "filename").into());
    part.insert_str("content_type", header("content-type").into());
    part.insert_str("data", bytes::from_slice(&text[start..]));
    Ok(part.into())
}

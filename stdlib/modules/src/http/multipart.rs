//! The parts of a `multipart/form-data` body.

use std::mem;

use catnipc_runtime::types::bytes;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{Error, Result, Text, TextBuf, Value};
use memchr::memmem;

use super::{failure, trimmed};

const MAX_PART_HEADERS: usize = 32;

fn malformed(problem: &str) -> Error {
    failure("invalid multipart body", problem)
}

/// The parameter `wanted` of a header such as `form-data; name="a;b"`.
fn parameter(header: &Text, wanted: &str) -> Option<TextBuf> {
    let (mut is_quoted, mut is_escaped, mut start) = (false, false, 0);
    let separators = header.bytes().enumerate().filter_map(|(at, byte)| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        (byte == b';' && !is_quoted).then_some(at)
    });
    let parameters = separators.chain([header.len()]).map(|end| &header[mem::replace(&mut start, end + 1)..end]);
    let mut pairs = parameters.filter_map(|it| it.split_once('='));
    let value = trimmed(pairs.find(|(name, _)| trimmed(name).as_bytes().eq_ignore_ascii_case(wanted.as_bytes()))?.1);
    Some(match value.as_bytes() {
        [b'"', .., b'"'] => value[1..value.len() - 1].replace("\\\"", '"').replace("\\\\", '\\'),
        _ => value.to_owned(),
    })
}

pub(super) fn boundary(content_type: &Text) -> Result<TextBuf> {
    if !content_type.as_bytes().to_ascii_lowercase().starts_with(b"multipart/form-data") {
        return Err(Error::runtime("the request is not multipart/form-data"));
    }
    parameter(content_type, "boundary").ok_or_else(|| malformed("it has no boundary"))
}

pub(super) fn parts(body: &[u8], boundary: &Text) -> Result<Vec<Value>> {
    let delimiter = [&b"\r\n--"[..], boundary.to_os()?.as_encoded_bytes()].concat();
    let delimiter = &delimiter[..];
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
    let header = |name| field(name).map(|field| Text::from_os_bytes(field.value).into_owned());
    let disposition = header("content-disposition").unwrap_or_default();
    let part = Dict::default();
    part.insert_str("name", parameter(&disposition, "name").ok_or_else(|| malformed("a part has no name"))?.into());
    part.insert_str("filename", parameter(&disposition, "filename").into());
    part.insert_str("content_type", header("content-type").into());
    part.insert_str("data", bytes::from_slice(&text[start..]));
    Ok(part.into())
}

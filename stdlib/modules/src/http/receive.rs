//! Reading one whole request from a connection, within limits.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use httparse::Status;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 128;
const MAX_BODY_BYTES: u64 = 128 << 20;

/// The error is the status with which to refuse the request.
type Outcome<T> = Result<T, StatusCode>;

#[derive(Debug)]
pub(super) struct Message {
    pub method: String,
    pub url: String,
    pub is_http_1_0: bool,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

fn malformed<E>(_: E) -> StatusCode {
    StatusCode::BAD_REQUEST
}

fn broken(error: io::Error) -> StatusCode {
    if error.kind() == ErrorKind::WouldBlock { StatusCode::REQUEST_TIMEOUT } else { StatusCode::BAD_REQUEST }
}

/// `output` is for the go-ahead that a client may wait for before it sends the body.
pub(super) fn message(input: &mut impl BufRead, mut output: impl Write) -> Outcome<Message> {
    let mut message = head(input)?;
    let length = body_length(&message.headers)?;
    if message.headers.get(header::EXPECT).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"100-continue")) {
        output.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").map_err(broken)?;
    }
    match length {
        Some(length) => append(input, length, &mut message.body)?,
        None => append_chunks(input, &mut message.body)?,
    }
    Ok(message)
}

/// The lines up to an empty one, with it.
fn paragraph(input: &mut impl BufRead) -> Outcome<Vec<u8>> {
    let (mut input, mut lines) = (input.take(MAX_HEAD_BYTES), Vec::new());
    loop {
        let start = lines.len();
        input.read_until(b'\n', &mut lines).map_err(broken)?;
        match lines[start..] {
            [b'\r', b'\n'] | [b'\n'] => return Ok(lines),
            [] if input.limit() == 0 => return Err(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE),
            [] => return Err(StatusCode::BAD_REQUEST),
            _ => {}
        }
    }
}

fn head(input: &mut impl BufRead) -> Outcome<Message> {
    let (text, mut fields) = (paragraph(input)?, [httparse::EMPTY_HEADER; MAX_HEADERS]);
    let mut parsed = httparse::Request::new(&mut fields);
    let (method, url) = match (parsed.parse(&text), parsed.method, parsed.path) {
        (Ok(Status::Complete(_)), Some(method), Some(url)) => (method.to_owned(), url.to_owned()),
        (Err(httparse::Error::TooManyHeaders), ..) => return Err(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE),
        _ => return Err(StatusCode::BAD_REQUEST),
    };
    let mut headers = HeaderMap::new();
    for field in parsed.headers.iter() {
        let name = HeaderName::try_from(field.name).map_err(malformed)?;
        headers.append(name, HeaderValue::from_bytes(field.value).map_err(malformed)?);
    }
    Ok(Message { method, url, is_http_1_0: parsed.version == Some(0), headers, body: Vec::new() })
}

/// A chunked body has none. A request that says twice where it ends is refused.
fn body_length(headers: &HeaderMap) -> Outcome<Option<u64>> {
    let all = |name| headers.get_all(name).iter().map(HeaderValue::as_bytes).collect::<Vec<_>>();
    match (&all(header::CONTENT_LENGTH)[..], &all(header::TRANSFER_ENCODING)[..]) {
        ([], []) => Ok(Some(0)),
        ([], [coding]) if coding.eq_ignore_ascii_case(b"chunked") => Ok(None),
        ([], _) => Err(StatusCode::NOT_IMPLEMENTED),
        ([digits], []) if digits.iter().all(u8::is_ascii_digit) => {
            String::from_utf8_lossy(digits).parse().map(Some).map_err(malformed)
        }
        _ => Err(StatusCode::BAD_REQUEST),
    }
}

/// The body grows as bytes arrive, never on the client's word.
fn append(input: &mut impl BufRead, length: u64, body: &mut Vec<u8>) -> Outcome<()> {
    if length > MAX_BODY_BYTES - body.len() as u64 {
        return Err(StatusCode::PAYLOAD_TOO_LARGE);
    }
    let read = input.take(length).read_to_end(body).map_err(broken)?;
    if read as u64 == length { Ok(()) } else { Err(StatusCode::BAD_REQUEST) }
}

fn append_chunks(input: &mut impl BufRead, body: &mut Vec<u8>) -> Outcome<()> {
    loop {
        let mut line = Vec::new();
        input.take(MAX_HEAD_BYTES).read_until(b'\n', &mut line).map_err(broken)?;
        match httparse::parse_chunk_size(&line) {
            // Trailers are dropped.
            Ok(Status::Complete((_, 0))) => return paragraph(input).map(drop),
            Ok(Status::Complete((_, length))) => append(input, length, body)?,
            _ => return Err(StatusCode::BAD_REQUEST),
        }
        let mut ending = [0; 2];
        input.read_exact(&mut ending).map_err(broken)?;
        if &ending != b"\r\n" {
            return Err(StatusCode::BAD_REQUEST);
        }
    }
}

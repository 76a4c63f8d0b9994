//! A request as the program sees it, and the stream of a chunked answer.

use std::mem;
use std::sync::{Arc, Mutex, Weak};

use catnipc_runtime::host::console;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{
    Builtin, Error, Name, Object, OrNone, Result, Text, TextBuf, Trace, Value, builtins, program_local,
};
use ureq::http::{HeaderMap, header};

use super::receive::Message;
use super::reply::{self, Reply};
use super::{header_dict, lock, trimmed};

const DEFAULT_STATUS: i64 = 200;
const DEFAULT_TYPE: &str = "text/plain";

#[derive(Trace)]
#[trace(skip)]
struct Request {
    method: String,
    url: String,
    headers: HeaderMap,
    body: Mutex<Vec<u8>>,
    reply: Arc<Mutex<Reply>>,
}

#[derive(Trace)]
#[trace(skip)]
struct Chunked(Arc<Mutex<Reply>>);

pub(super) static REQUEST_METHODS: &[Builtin] = builtins![
    body(request) [changes(request), io, keeps_nothing],
    multipart(request) [changes(request), io],
    respond(request, body, status, content_type) [changes(request), io],
    start_chunked(request, status, content_type) [changes(request), io, finalized],
    start_sse(request) [changes(request), io, finalized],
];

pub(super) static STREAM_METHODS: &[Builtin] = builtins![
    send_chunk(stream, text) [changes(stream), io],
    send_event(stream, data, kind) [changes(stream), io],
    end(stream) [changes(stream), io],
];

program_local! {
    /// A program does not drop its globals when it ends, and their clients still wait.
    static REPLIES: Mutex<Vec<Weak<Mutex<Reply>>>> = {
        console::flush_at_exit(|| {
            mem::take(&mut *lock(&REPLIES)).iter().filter_map(Weak::upgrade).for_each(|reply| lock(&reply).abandon());
            Ok(())
        });
        Mutex::default()
    };
}

pub(super) fn value((Message { method, url, headers, body, .. }, reply): (Message, Reply)) -> Value {
    let reply = Arc::new(Mutex::new(reply));
    REPLIES.with(|replies| {
        let mut replies = lock(replies);
        if replies.len() == replies.capacity() {
            replies.retain(|reply| reply.strong_count() > 0);
        }
        replies.push(Arc::downgrade(&reply));
    });
    Value::object(Request { method, url, headers, body: Mutex::new(body), reply })
}

/// A body that is refused stays, since [`multipart`] may still read it.
fn body(request: &Request) -> Result<Value> {
    let mut body = lock(&request.body);
    let text = Value::from(str::from_utf8(&body).map_err(|_| Error::runtime("body() is not valid UTF-8"))?);
    *body = Vec::new();
    Ok(text)
}

fn multipart(request: &Request) -> Result<Vec<Value>> {
    let content_type = request.headers.get(header::CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
    let boundary = super::multipart::boundary(&Text::from_os_bytes(content_type))?;
    super::multipart::parts(&mem::take(&mut *lock(&request.body)), &boundary)
}

fn respond(request: &Request, body: &str, OrNone(status): OrNone<i64>, OrNone(kind): OrNone<&str>) -> Result<()> {
    reply::send(&request.reply, |reply| {
        reply.respond(body, status.unwrap_or(DEFAULT_STATUS), kind.unwrap_or(DEFAULT_TYPE))
    })
}

fn start_chunked(request: &Request, OrNone(status): OrNone<i64>, OrNone(kind): OrNone<&str>) -> Result<Value> {
    reply::send(&request.reply, |reply| {
        reply.start_chunked(status.unwrap_or(DEFAULT_STATUS), kind.unwrap_or(DEFAULT_TYPE))
    })?;
    Ok(Value::object(Chunked(request.reply.clone())))
}

fn start_sse(request: &Request) -> Result<Value> {
    start_chunked(request, OrNone(None), OrNone(Some("text/event-stream")))
}

fn cookies(headers: &HeaderMap) -> Value {
    let cookies = Dict::default();
    for line in headers.get_all(header::COOKIE) {
        for (name, value) in Text::from_os_bytes(line.as_bytes()).split(';').filter_map(|it| it.split_once('=')) {
            cookies.insert_str(trimmed(name), trimmed(value).into());
        }
    }
    cookies.into()
}

fn send_chunk(stream: &Chunked, text: &str) -> Result<()> {
    reply::send(&stream.0, |reply| reply.send_chunk(text))
}

/// A browser ends a line at a lone `\r` too, so no text may carry one into a field.
fn send_event(stream: &Chunked, data: &str, OrNone(kind): OrNone<&str>) -> Result<()> {
    if kind.is_some_and(|kind| kind.contains(['\r', '\n'])) {
        return Err(Error::runtime("the type of an event cannot have a line break"));
    }
    let mut event = kind.map(|kind| format!("event: {kind}\n")).unwrap_or_default();
    event.extend(data.replace("\r\n", "\n").split(['\r', '\n']).flat_map(|line| ["data: ", line, "\n"]));
    send_chunk(stream, &(event + "\n"))
}

fn end(stream: &Chunked) -> Result<()> {
    reply::send(&stream.0, Reply::end)
}

impl Object for Request {
    fn type_name(&self) -> &str {
        "Request"
    }

    fn methods(&self) -> &'static [Builtin] {
        REQUEST_METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match name.text() {
            "method" => self.method.as_str().into(),
            "url" => self.url.as_str().into(),
            "headers" => header_dict(&self.headers),
            "cookies" => cookies(&self.headers),
            _ => return None,
        }))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        ["cookies", "headers", "method", "url"].map(TextBuf::from).into()
    }
}

impl Object for Chunked {
    fn type_name(&self) -> &str {
        "Chunked"
    }

    fn methods(&self) -> &'static [Builtin] {
        STREAM_METHODS
    }
}

impl Drop for Chunked {
    fn drop(&mut self) {
        lock(&self.0).abandon();
    }
}

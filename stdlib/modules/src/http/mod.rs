//! `http`: a blocking HTTP/1.1 client, with TLS, and a server.

mod client;
mod listener;
mod multipart;
mod receive;
mod reply;
mod request;
mod response;
mod server;

use std::fmt::Display;
use std::time::Duration;

use catnipc_runtime::core::sync::lock;
use catnipc_runtime::types::dict::Dict;
use catnipc_runtime::{Error, Result, Text, Value, builtins, library_module, members};
use ureq::http::{HeaderMap, HeaderValue};

use self::client::{basic_auth, bearer, delete, get, post, put, request};
use self::server::{bind, serve};

library_module! {
    http,
    functions: builtins![
        get(url) [io],
        delete(url) [io],
        post(url, body) [io],
        put(url, body) [io],
        request(method, url, opts) [io],
        basic_auth(user, password) [pure],
        bearer(token) [pure],
        bind as "Server"(address) [io, finalized],
        serve(body, port, content_type, open_browser) [io],
    ],
    values: members![
        "PROTOCOL": value "rust",
        "VERSION": value "0.2.0",
        "Request": value "http.Request",
        "Response": value "http.Response",
        "Chunked": value "http.Chunked",
    ],
    methods: &[
        ("Server", server::METHODS),
        ("Request", request::REQUEST_METHODS),
        ("Chunked", request::STREAM_METHODS),
        ("Response", response::METHODS),
    ],
    is_rust: true,
}

/// Whatever goes wrong in this module is a `RuntimeError`.
fn failure(action: &str, cause: impl Display) -> Error {
    Error::runtime(format!("{action}: {cause}"))
}

fn trimmed(text: &Text) -> &Text {
    text.trim_start_while(char::is_whitespace).trim_end_while(char::is_whitespace)
}

fn timeout(seconds: f64) -> Result<Duration> {
    // Adding a longer one to the clock could overflow.
    const LONGEST: Duration = Duration::from_secs(u32::MAX as u64);
    let duration = Duration::try_from_secs_f64(seconds).map_err(|cause| failure("invalid timeout", cause))?;
    Ok(duration.min(LONGEST))
}

/// Refuses control characters, so that no text can end its header and start another.
fn header_value(name: &str, text: &str) -> Result<HeaderValue> {
    HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
        Error::runtime(format!("the value of the header '{name}' has a line break or a control character"))
    })
}

/// The values of a repeated header are joined. A byte that is not UTF-8 becomes a lone surrogate.
fn header_dict(headers: &HeaderMap) -> Value {
    let dict = Dict::default();
    for name in headers.keys() {
        let values: Vec<_> = headers.get_all(name).iter().map(HeaderValue::as_bytes).collect();
        let separator = if name == "cookie" { b"; " } else { b", " };
        dict.insert_str(name.as_str(), Text::from_os_bytes(&values.join(&separator[..])).into());
    }
    dict.into()
}

//! Sending a request, and the options that it takes.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, fs};

use catnipc_runtime::core::heap;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::host::console;
use catnipc_runtime::protocol::builtin::parameters::{FromValue, Place};
use catnipc_runtime::protocol::text;
use catnipc_runtime::types::{dict, number};
use catnipc_runtime::{Error, OrNone, Result, Str, Value};
use ureq::http::{self, HeaderMap, HeaderName};
use ureq::tls::{self, PemItem, RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody};

use super::response::Response;
use super::{failure, header_value, timeout};

const DEFAULT_MAX_BODY: u64 = 32 << 20;
/// Names a PEM file of the authorities to trust, in place of the built-in ones.
const AUTHORITIES_VARIABLE: &str = "SSL_CERT_FILE";

#[derive(Default)]
struct Options {
    headers: HeaderMap,
    body: Option<String>,
    timeout: Option<Duration>,
    max_body: Option<u64>,
}

impl Options {
    fn with_body(body: Option<&str>) -> Options {
        Options { body: body.map(str::to_owned), ..Options::default() }
    }

    fn parse(given: &Value) -> Result<Options> {
        let place = |parameter| Place { function: "request", parameter };
        let pairs = |value, parameter| dict::pairs(value).ok_or_else(|| place(parameter).mismatch("dict", value));
        let mut options = Options::default();
        let given = pairs(given, "opts")?;
        for (key, value) in given.iter().filter(|(_, value)| !value.is_none()) {
            match key.plain().as_string().map(Str::to_str).transpose()? {
                Some("headers") => {
                    for (name, text) in pairs(value, "headers")? {
                        let name = <&str>::from_value(&name, place("headers"))?;
                        options.add_header(name, <&str>::from_value(&text, place("headers"))?)?;
                    }
                }
                Some("body") => options.body = Some(<&str>::from_value(value, place("body"))?.to_owned()),
                Some("timeout") => options.timeout = Some(timeout(number::to_f64(value)?)?),
                Some("max_body") => {
                    let limit = u64::try_from(number::to_i64(value)?);
                    options.max_body = Some(limit.map_err(|_| Error::runtime("max_body must not be negative"))?);
                }
                _ => return Err(failure("unknown option", text::repr(key)?)),
            }
        }
        Ok(options)
    }

    fn add_header(&mut self, name: &str, text: &str) -> Result<()> {
        let key = HeaderName::try_from(name).map_err(|_| failure("invalid header name", format!("{name:?}")))?;
        let added = self.headers.try_append(key, header_value(name, text)?);
        added.map(drop).map_err(|cause| failure("too many headers", cause))
    }
}

pub(super) fn get(url: &str) -> Result<Value> {
    send("GET", url, Options::default())
}

pub(super) fn delete(url: &str) -> Result<Value> {
    send("DELETE", url, Options::default())
}

pub(super) fn post(url: &str, OrNone(body): OrNone<&str>) -> Result<Value> {
    send("POST", url, Options::with_body(body))
}

pub(super) fn put(url: &str, OrNone(body): OrNone<&str>) -> Result<Value> {
    send("PUT", url, Options::with_body(body))
}

pub(super) fn request(method: &str, url: &str, OrNone(options): OrNone<&Value>) -> Result<Value> {
    send(&method.to_ascii_uppercase(), url, options.map(Options::parse).transpose()?.unwrap_or_default())
}

pub(super) fn basic_auth(user: &str, password: &str) -> String {
    format!("Basic {}", data_encoding::BASE64.encode(format!("{user}:{password}").as_bytes()))
}

pub(super) fn bearer(token: &str) -> String {
    format!("Bearer {token}")
}

fn send(method: &str, url: &str, options: Options) -> Result<Value> {
    console::flush()?;
    // A request cannot be made twice, so the descriptors for its lookup and its connection are tried in advance.
    drop(heap::with_descriptors(io::pipe));
    // Neither the lookup of a name nor the waits of `ureq` can be interrupted.
    let (own_method, own_url) = (method.to_owned(), url.to_owned());
    let (head, body) = interrupt::offload(move || exchange(&own_method, &own_url, options))?
        .map_err(|cause| failure(&format!("{method} {url} failed"), cause))?;
    Ok(Value::object(Response::new(head.status.as_u16(), &head.headers, body)))
}

fn exchange(
    method: &str,
    url: &str,
    options: Options,
) -> std::result::Result<(http::response::Parts, Vec<u8>), ureq::Error> {
    let mut request = http::Request::builder().method(method).uri(url).body(())?;
    *request.headers_mut() = options.headers;
    // Servers want a length from these methods, even if it is zero.
    let body = options.body.or_else(|| matches!(method, "POST" | "PUT" | "PATCH").then(String::new));
    let (head, content) = match body {
        Some(body) => run(request.map(|()| body), options.timeout),
        None => run(request, options.timeout),
    }?
    .into_parts();

    let (limit, mut body) = (options.max_body.unwrap_or(DEFAULT_MAX_BODY), Vec::new());
    content.into_reader().take(limit + 1).read_to_end(&mut body)?;
    if body.len() as u64 > limit {
        return Err(ureq::Error::BodyExceedsLimit(limit));
    }
    Ok((head, body))
}

fn run(
    request: http::Request<impl AsSendBody>,
    timeout: Option<Duration>,
) -> std::result::Result<http::Response<ureq::Body>, ureq::Error> {
    let agent = agent()?;
    agent.run(agent.configure_request(request).timeout_global(timeout).build())
}

/// It keeps no idle connection, which a forked worker would share with its parent.
fn agent() -> io::Result<&'static Agent> {
    static AGENT: OnceLock<Agent> = OnceLock::new();
    if let Some(agent) = AGENT.get() {
        return Ok(agent);
    }
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is much smaller and quicker to build")]
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .root_certs(authorities()?);
    let config = Agent::config_builder()
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .max_idle_connections(0)
        .tls_config(tls.build());
    Ok(AGENT.get_or_init(|| config.build().new_agent()))
}

fn authorities() -> io::Result<RootCerts> {
    let Some(path) = env::var_os(AUTHORITIES_VARIABLE).filter(|path| !path.is_empty()) else {
        return Ok(RootCerts::WebPki);
    };
    let unusable = |cause: &dyn std::fmt::Display| io::Error::other(format!("{AUTHORITIES_VARIABLE}: {cause}"));
    let mut certificates = Vec::new();
    for item in tls::parse_pem(&fs::read(path).map_err(|cause| unusable(&cause))?) {
        if let PemItem::Certificate(certificate) = item.map_err(|cause| unusable(&cause))? {
            certificates.push(certificate);
        }
    }
    Ok(RootCerts::new_with_certs(&certificates))
}

//! `Server`, and `serve`, which shows one page.

use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use catnipc_runtime::core::heap;
use catnipc_runtime::host::console;
use catnipc_runtime::{Builtin, Error, Name, Object, OrNone, Result, TextBuf, Trace, Value, builtins};

use super::listener::Listener;
use super::{failure, header_value, reply, request, timeout};

#[derive(Trace)]
#[trace(skip)]
struct Server {
    listener: Listener,
    /// Requests are queued from the start; this only says whether `recv_async` may be called.
    is_started: AtomicBool,
}

pub(super) static METHODS: &[Builtin] = builtins![
    recv(server) [changes(server), io, finalized],
    try_recv(server) [changes(server), io, finalized],
    recv_timeout(server, seconds) [changes(server), io, finalized],
    start(server) [changes(server), io],
    recv_async(server) [changes(server), io, finalized],
    close(server) [changes(server), io],
];

fn listen(address: &str) -> Result<Listener> {
    heap::with_descriptors(|| Listener::bind(address))
        .map_err(|cause| failure(&format!("cannot listen on '{address}'"), cause))
}

pub(super) fn bind(address: &str) -> Result<Value> {
    Ok(Value::object(Server { listener: listen(address)?, is_started: AtomicBool::new(false) }))
}

fn receive(server: &Server, patience: Duration) -> Result<Option<Value>> {
    // Whoever is to connect may be waiting for the address that was printed.
    console::flush()?;
    Ok(server.listener.next(patience)?.map(request::value))
}

fn recv(server: &Server) -> Result<Option<Value>> {
    receive(server, Duration::MAX)
}

fn try_recv(server: &Server) -> Result<Option<Value>> {
    receive(server, Duration::ZERO)
}

fn recv_timeout(server: &Server, seconds: f64) -> Result<Option<Value>> {
    receive(server, timeout(seconds)?)
}

fn start(server: &Server) {
    server.is_started.store(true, Ordering::Relaxed);
}

fn recv_async(server: &Server) -> Result<Option<Value>> {
    if !server.is_started.load(Ordering::Relaxed) {
        return Err(Error::runtime("call start() before recv_async()"));
    }
    try_recv(server)
}

fn close(server: &Server) {
    server.listener.close();
}

pub(super) fn serve(
    body: &str,
    OrNone(port): OrNone<i64>,
    OrNone(content_type): OrNone<&str>,
    open_browser: Option<bool>,
) -> Result<()> {
    let content_type = content_type.unwrap_or_else(|| guess_type(body));
    header_value("content-type", content_type)?;
    let listener = listen(&format!("127.0.0.1:{}", port.unwrap_or(0)))?;
    let url = format!("http://{}/", listener.address);
    console::write_error(format!("Serving on {url}\n").as_bytes())?;
    if open_browser.unwrap_or(true) {
        // Without a browser, the address above still serves.
        let _ = Command::new("xdg-open").arg(url).stdin(Stdio::null()).stdout(Stdio::null()).spawn();
    }
    let Some((_, reply)) = listener.next(Duration::MAX)? else { return Ok(()) };
    reply::send(&Mutex::new(reply), |reply| reply.respond(body, 200, content_type))
}

fn guess_type(body: &str) -> &'static str {
    let start = body.trim_start();
    if start.starts_with("<svg") || (start.starts_with("<?xml") && start.contains("<svg")) {
        "image/svg+xml"
    } else if start.starts_with('<') {
        "text/html; charset=utf-8"
    } else {
        "text/plain; charset=utf-8"
    }
}

impl Object for Server {
    fn type_name(&self) -> &str {
        "Server"
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        (name.text() == "addr").then(|| Ok(self.listener.address.to_string().into()))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        vec!["addr".into()]
    }
}

//! The answer to one request, whole or in chunks. The connection ends with it.

use std::io::{self, ErrorKind, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Mutex;
use std::time::SystemTime;

use catnipc_runtime::core::interrupt;
use catnipc_runtime::core::sync::blocking;
use catnipc_runtime::{Error, Result};
use ureq::http::StatusCode;

use super::{failure, header_value, lock};

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unanswered,
    Streaming,
    Done,
}

pub(super) struct Reply {
    /// It is closed once the answer is complete.
    connection: Option<TcpStream>,
    is_to_head: bool,
    is_http_1_0: bool,
    stage: Stage,
    /// What has been composed, and how much of that has been sent.
    outgoing: String,
    sent: usize,
}

fn status_code(status: i64) -> Result<StatusCode> {
    let code = u16::try_from(status).ok().and_then(|status| StatusCode::from_u16(status).ok());
    code.ok_or_else(|| failure("invalid status", status))
}

fn admits_body(status: StatusCode) -> bool {
    !status.is_informational() && status != StatusCode::NO_CONTENT && status != StatusCode::NOT_MODIFIED
}

/// `framing` is the header that says where the body ends, if there is one.
fn head(status: StatusCode, content_type: &str, framing: &str) -> String {
    let (code, reason) = (status.as_u16(), status.canonical_reason().unwrap_or_default());
    let date = httpdate::fmt_http_date(SystemTime::now());
    format!(
        "HTTP/1.1 {code} {reason}\r\nDate: {date}\r\nConnection: close\r\nContent-Type: {content_type}\r\n{framing}\r\n"
    )
}

/// Sends what `compose` adds to a reply. If a signal raises meanwhile, the connection ends.
pub(super) fn send(reply: &Mutex<Reply>, compose: impl FnOnce(&mut Reply) -> Result<()> + Send) -> Result<()> {
    blocking(|| compose(&mut lock(reply)))?;
    let sent = interrupt::retry(|| lock(reply).transmit()).inspect_err(|_| lock(reply).hang_up())?;
    sent.map_err(|cause| failure("cannot send the reply", cause))
}

impl Reply {
    pub fn new(connection: TcpStream, is_to_head: bool, is_http_1_0: bool) -> Reply {
        Reply {
            connection: Some(connection),
            is_to_head,
            is_http_1_0,
            stage: Stage::Unanswered,
            outgoing: String::new(),
            sent: 0,
        }
    }

    /// Refuses an answer before anything is sent, so that the program can still give another.
    fn check(&self, status: i64, content_type: &str) -> Result<StatusCode> {
        if self.stage != Stage::Unanswered {
            return Err(Error::runtime("the request has already been answered"));
        }
        header_value("content-type", content_type)?;
        status_code(status)
    }

    fn add(&mut self, parts: &[&str], next: Stage) -> Result<()> {
        self.outgoing.extend(parts.iter().copied());
        self.stage = next;
        Ok(())
    }

    /// Sends what has been composed. After an interruption, another call goes on with the rest.
    fn transmit(&mut self) -> io::Result<()> {
        while let Some(mut to) = self.connection.as_ref().filter(|_| self.sent < self.outgoing.len()) {
            match to.write(&self.outgoing.as_bytes()[self.sent..]) {
                Ok(count) => self.sent += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Err(error) => {
                    self.hang_up();
                    return Err(error);
                }
            }
        }
        (self.outgoing, self.sent) = (String::new(), 0);
        if self.stage == Stage::Done {
            self.hang_up();
        }
        Ok(())
    }

    /// Sends what has been composed, where there is no one to tell of a failure.
    fn transmit_unobserved(&mut self) {
        while self.transmit().is_err_and(|error| error.kind() == ErrorKind::Interrupted) {}
    }

    fn hang_up(&mut self) {
        self.stage = Stage::Done;
        // It fails only if the client has gone.
        let _ = self.connection.take().map(|connection| connection.shutdown(Shutdown::Write));
    }

    pub fn respond(&mut self, body: &str, status: i64, content_type: &str) -> Result<()> {
        let status = self.check(status, content_type)?;
        let length = if admits_body(status) { format!("Content-Length: {}\r\n", body.len()) } else { String::new() };
        let body = if admits_body(status) && !self.is_to_head { body } else { "" };
        self.add(&[&head(status, content_type, &length), body], Stage::Done)
    }

    /// Answers in the program's place, so there is no one to tell of a failure.
    pub fn refuse(&mut self, status: StatusCode) {
        let _ = self.respond("", status.as_u16().into(), "text/plain");
        self.transmit_unobserved();
    }

    pub fn start_chunked(&mut self, status: i64, content_type: &str) -> Result<()> {
        let status = self.check(status, content_type)?;
        let obstacle = match (self.is_to_head, self.is_http_1_0) {
            (true, _) => "the request is a HEAD".to_owned(),
            (_, true) => "the client speaks HTTP/1.0".to_owned(),
            _ if !admits_body(status) => format!("status {} has no body", status.as_u16()),
            _ => return self.add(&[&head(status, content_type, "Transfer-Encoding: chunked\r\n")], Stage::Streaming),
        };
        Err(failure("cannot send a chunked reply", obstacle))
    }

    pub fn send_chunk(&mut self, text: &str) -> Result<()> {
        match self.stage {
            // An empty chunk would end the stream.
            Stage::Streaming if text.is_empty() => Ok(()),
            Stage::Streaming => self.add(&[&format!("{:x}\r\n", text.len()), text, "\r\n"], Stage::Streaming),
            Stage::Unanswered | Stage::Done => Err(Error::runtime("the stream has ended")),
        }
    }

    pub fn end(&mut self) -> Result<()> {
        if self.stage == Stage::Streaming { self.add(&["0\r\n\r\n"], Stage::Done) } else { Ok(()) }
    }

    /// Completes what the program left undone.
    pub fn abandon(&mut self) {
        if self.stage == Stage::Unanswered {
            self.refuse(StatusCode::INTERNAL_SERVER_ERROR);
        }
        let _ = self.end();
        self.transmit_unobserved();
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.abandon();
    }
}

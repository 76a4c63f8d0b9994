//! The threads behind a server. One accepts connections, and one for each connection reads its
//! request, so that a slow client holds up no other. They touch no Catnip value.

use std::collections::VecDeque;
use std::io::{self, BufReader, Read};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{process, thread};

use catnipc_runtime::Result;
use catnipc_runtime::core::interrupt;
use catnipc_runtime::sys::signals::Blocked;
use catnipc_runtime::sys::wait::EventCount;
use ureq::http::StatusCode;

use super::lock;
use super::receive::{self, Message};
use super::reply::Reply;

/// How long a client may stay silent, or leave a reply unread.
const PATIENCE: Duration = Duration::from_secs(60);
/// The pause after a failure to accept, as when descriptors have run out.
const RETRY_DELAY: Duration = Duration::from_millis(20);
/// How much of a refused request is read and dropped. Closing sooner would reset the connection,
/// and the client might never see the refusal.
const LINGER_BYTES: u64 = 1 << 20;

pub(super) struct Listener {
    pub address: SocketAddr,
    /// The listening socket, as the type that can shut it down.
    socket: TcpStream,
    /// A forked worker shares the socket, and must leave it open.
    process: u32,
    inbox: Arc<Inbox>,
}

struct Inbox {
    /// It is `None` once closed.
    queue: Mutex<Option<VecDeque<(Message, Reply)>>>,
    changes: EventCount,
}

impl Listener {
    pub fn bind(address: &str) -> io::Result<Listener> {
        let socket = TcpListener::bind(address)?;
        let inbox = Arc::new(Inbox { queue: Mutex::new(Some(VecDeque::new())), changes: EventCount::default() });
        let listener = Listener {
            address: socket.local_addr()?,
            socket: OwnedFd::from(socket.try_clone()?).into(),
            process: process::id(),
            inbox: inbox.clone(),
        };
        // A signal would cut short a read that has a timeout.
        let _blocked = Blocked::all();
        thread::Builder::new().spawn(move || accept(&socket, &inbox))?;
        Ok(listener)
    }

    /// The next request, unless the listener is closed or `patience` runs out.
    pub fn next(&self, patience: Duration) -> Result<Option<(Message, Reply)>> {
        let (inbox, start) = (&*self.inbox, Instant::now());
        let receive = || {
            loop {
                let (seen, left) = (inbox.changes.get(), patience.saturating_sub(start.elapsed()));
                match lock(&inbox.queue).as_mut().map(VecDeque::pop_front) {
                    Some(None) if !left.is_zero() => {}
                    request => return Ok(request.flatten()),
                }
                inbox.changes.wait_past(seen, left)?;
            }
        };
        Ok(interrupt::retry(receive)??)
    }

    pub fn close(&self) {
        if process::id() == self.process {
            let unanswered = lock(&self.inbox.queue).take();
            self.inbox.changes.increase();
            // This wakes the accepting thread. It fails only if it was done before.
            let _ = self.socket.shutdown(Shutdown::Both);
            drop(unanswered);
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.close();
    }
}

fn accept(socket: &TcpListener, inbox: &Arc<Inbox>) {
    while lock(&inbox.queue).is_some() {
        let inbox = inbox.clone();
        let spawn = |(connection, _)| thread::Builder::new().spawn(move || deliver(connection, &inbox));
        if socket.accept().and_then(spawn).is_err() {
            thread::sleep(RETRY_DELAY);
        }
    }
}

/// A failure here concerns one client, and the program is not told.
fn deliver(connection: TcpStream, inbox: &Inbox) -> io::Result<()> {
    connection.set_nodelay(true)?;
    connection.set_read_timeout(Some(PATIENCE))?;
    connection.set_write_timeout(Some(PATIENCE))?;
    let received = receive::message(&mut BufReader::new(&connection), &connection);
    match received {
        Ok(message) => {
            let reply = Reply::new(connection, message.method == "HEAD", message.is_http_1_0);
            if let Some(queue) = lock(&inbox.queue).as_mut() {
                queue.push_back((message, reply));
            }
            inbox.changes.increase();
            Ok(())
        }
        Err(status) => refuse(connection, status),
    }
}

fn refuse(connection: TcpStream, status: StatusCode) -> io::Result<()> {
    Reply::new(connection.try_clone()?, false, false).refuse(status);
    io::copy(&mut connection.take(LINGER_BYTES), &mut io::sink()).map(drop)
}

//! The `http` module on loopback: its server against its client, curl and raw bytes, and its client against OpenSSL.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::{assert_golden, back_ends, isolated, outcome, printed};

struct Server {
    process: Child,
    address: String,
    /// Kept open, for what the server prints later.
    _output: Box<dyn BufRead>,
}

impl Server {
    /// The server prints its address after `prefix`, on either stream.
    fn start(mut command: Command, prefix: &str) -> Server {
        let (reader, writer) = std::io::pipe().unwrap();
        let process = command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        drop(command);
        let mut server = Server { process, address: String::new(), _output: Box::new(BufReader::new(reader)) };
        let mut lines = (&mut server._output).lines().map(Result::unwrap).inspect(|line| println!("{line}"));
        server.address = lines.find_map(|line| Some(line.strip_prefix(prefix)?.trim_end_matches('/').into())).unwrap();
        server
    }

    fn each() -> impl Iterator<Item = Server> {
        back_ends(&["tests/outside/http/server.cat"]).map(|command| Server::start(command, "listening on "))
    }

    fn curl(&self, path: &str, options: &[&str]) -> String {
        let url = format!("http://{}{path}", self.address);
        printed(isolated("curl").args(["-q", "-sS", "--max-time", "120", &url]).args(options))
    }

    /// The reply without its date.
    fn raw(&self, request: &str) -> String {
        let (mut connection, mut reply) = (TcpStream::connect(&self.address).unwrap(), String::new());
        connection.write_all(request.as_bytes()).unwrap();
        connection.shutdown(Shutdown::Write).unwrap();
        connection.read_to_string(&mut reply).unwrap();
        reply.split_inclusive('\n').filter(|line| !line.starts_with("Date: ")).collect()
    }

    fn stop(mut self) {
        assert_eq!(self.curl("/stop", &[]), "None");
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn the_client_talks_to_the_server() {
    for (server, mut client) in Server::each().zip(back_ends(&["tests/outside/http/client.cat"])) {
        assert_golden("http/client.out", &printed(client.arg(&server.address)).replace(&server.address, "ADDRESS"));
        server.stop();
    }
}

#[test]
fn curl_talks_to_the_server() {
    for server in Server::each() {
        // A client that says nothing holds up no other.
        let _silent = TcpStream::connect(&server.address).unwrap();
        let chunked = ["-H", "Transfer-Encoding: chunked", "-H", "Expect: 100-continue", "-d", "été"];
        assert_eq!(server.curl("/echo?a=1", &chunked), "['POST', '/echo?a=1', None, 'été', '']");
        let cookies = server.curl("/cookies", &["-H", "Cookie: a=1; b=x=y", "-H", "Cookie: c=3"]);
        assert_eq!(cookies, "{'a': '1', 'b': 'x=y', 'c': '3'}");
        assert_eq!(
            server.curl("/form", &["-F", "empty=", "-F", "doc=a\r\n--b;filename=\"x;y.txt\";type=text/csv"]),
            "[{'name': 'empty', 'filename': None, 'content_type': None, 'data': b''}, \
             {'name': 'doc', 'filename': 'x;y.txt', 'content_type': 'text/csv', 'data': b'a\\r\\n--b'}]"
        );
        assert_eq!(server.curl("/chunks", &[]), "one two");
        assert_eq!(server.curl("/chunks", &["--http1.0"]), "cannot send a chunked reply: the client speaks HTTP/1.0");
        assert_eq!(server.curl("/events", &[]), "event: tick\ndata: a\ndata: b\ndata: c\n\ndata: \n\n");
        server.stop();
    }
}

#[test]
fn odd_and_bad_requests_are_answered() {
    let long = format!("GET /{} HTTP/1.1\r\n\r\n", "x".repeat(70_000));
    let requests = [
        "HEAD /chunks HTTP/1.1\r\n\r\n",
        "GET /chunks HTTP/1.1\r\n\r\n",
        "GET /status/204 HTTP/1.1\r\n\r\n",
        "GET /inject HTTP/1.1\r\n\r\n",
        "POST /form HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: 3\r\n\r\n--b",
        "nonsense\r\n\r\n",
        "POST /echo HTTP/1.1\r\nContent-Length: 9\r\n\r\nshort",
        "POST /echo HTTP/1.1\r\nContent-Length: 999999999999999999\r\n\r\n",
        "POST /echo HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        &long,
    ];
    for server in Server::each() {
        let replies =
            requests.map(|request| format!("{request:.60}").escape_debug().to_string() + "\n" + &server.raw(request));
        assert_golden("http/raw.out", &(replies.join("\n----\n").replace("\r\n", "\\r\n") + "\n"));
        server.stop();
    }
}

#[test]
fn what_is_open_at_exit_is_completed() {
    for (last, reply) in [("r.url", " 500"), ("stream = r.start_chunked(); stream.send_chunk('a')", "a 200")] {
        let source = format!(
            "s = import('http').Server('127.0.0.1:0'); print('at', s.addr); r = s.recv(); {last}
             keep = () => {{ globals() }}; keep()"
        );
        for mut command in back_ends(&["-c", &source]) {
            command.env_remove("CATNIP_LEAK_CHECK");
            assert_eq!(Server::start(command, "at ").curl("/", &["-w", " %{http_code}"]), reply);
        }
    }
}

#[test]
fn serve_answers_once() {
    for command in back_ends(&["-c", "import('http').serve('<svg/>', 0, None, False)"]) {
        let mut server = Server::start(command, "Serving on http://");
        assert_eq!(server.curl("/", &["-w", " %{content_type}"]), "<svg/> image/svg+xml");
        assert!(server.process.wait().unwrap().success());
    }
}

#[test]
fn certificates_are_checked() {
    let folder = tempfile::tempdir().unwrap();
    let openssl = |arguments: &str| {
        let mut command = isolated("openssl");
        command.args(arguments.split_whitespace()).current_dir(&folder);
        command
    };
    let start = |name: &str, address: &str| {
        let made = outcome(&mut openssl(&format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name}
             -addext subjectAltName=IP:{address} -addext basicConstraints=critical,CA:FALSE"
        )));
        assert_eq!(made.0, Some(0), "{made:?}");
        Server::start(
            openssl(&format!("s_server -www -accept 127.0.0.1:0 -key {name}.key -cert {name}.pem")),
            "ACCEPT ",
        )
    };
    let (server, misnamed) = (start("right", "127.0.0.1"), start("misnamed", "127.0.0.2"));
    let source =
        "try { print(import('http').get('https://' + argv[1]).status) } except { e: RuntimeError => { print(e) } }";
    for (server, trusted, expected) in [
        (&server, None, "UnknownIssuer"),
        (&server, Some("misnamed.pem"), "UnknownIssuer"),
        (&server, Some("right.pem"), "200\n"),
        (&misnamed, Some("misnamed.pem"), "not valid for name"),
    ] {
        for mut client in back_ends(&["-c", source, &server.address]) {
            let report = printed(client.envs(trusted.map(|name| ("SSL_CERT_FILE", folder.path().join(name)))));
            assert!(report.contains(expected), "trusting {trusted:?}: {report}");
        }
    }
}

//! HTTP on bare sockets, so that tests can send, and answer, what a library would not.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use testsieve_test_support::Sidecar;

pub struct Request {
    address: String,
    line: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub fn address(sidecar: &Sidecar) -> &str {
    sidecar.url.trim_start_matches("http://")
}

pub fn connect(address: &str) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    Ok(stream)
}

impl Request {
    pub fn new(address: &str, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Self {
        let (line, body) = (format!("{method} {path} HTTP/1.1"), body.into());
        let length = body.len().to_string();
        Self { address: address.into(), line, headers: Vec::new(), body }
            .header("Host", address)
            .header("Connection", "close")
            .header("Content-Length", &length)
    }

    pub fn get(sidecar: &Sidecar, path: &str) -> Self {
        Self::new(address(sidecar), "GET", path, "")
    }

    pub fn post(sidecar: &Sidecar, path: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::new(address(sidecar), "POST", path, body)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(known, _)| known != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn token(self, token: &str) -> Self {
        self.header("Authorization", &format!("Bearer {token}"))
    }

    /// Sends the request, and leaves the reply unread.
    pub fn begin(&self) -> io::Result<TcpStream> {
        let mut stream = connect(&self.address)?;
        let headers = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        let head = format!("{}\r\n{}\r\n", self.line, headers.collect::<String>());
        // A refusal may come before the whole body is sent.
        let _ = stream.write_all(&[head.as_bytes(), &self.body].concat());
        Ok(stream)
    }

    /// `None` unless a reply came.
    pub fn try_send(&self) -> Option<Reply> {
        Reply::read(self.begin().ok()?)
    }

    #[track_caller]
    pub fn send(&self) -> Reply {
        self.try_send().expect("no reply")
    }
}

impl Reply {
    pub fn read(mut stream: impl Read) -> Option<Self> {
        let mut text = Vec::new();
        let _ = stream.read_to_end(&mut text);
        let (head, body) = str::from_utf8(&text).ok()?.split_once("\r\n\r\n")?;
        Some(Self { status: head.get(9..12)?.parse().ok()?, head: head.into(), body: body.into() })
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().body).unwrap()
    }

    #[track_caller]
    pub fn refused(self, status: u16, cause: &str) {
        assert_eq!(self.status, status, "{}", self.body);
        let problem: Value = serde_json::from_str(&self.body).unwrap();
        assert!(problem["error"].as_str().unwrap().contains(cause), "{problem}");
    }
}

/// What a [`Mock`] was asked.
#[derive(Debug, Clone)]
pub struct Asked {
    pub target: String,
    head: Vec<String>,
    pub body: Vec<u8>,
}

impl Asked {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// A server on a free loopback port.
pub struct Mock {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Mock {
    /// `answer` gives the bytes of the reply, or `None` to say nothing until the client gives up.
    pub fn start(answer: impl Fn(&Asked) -> Option<String> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            asked: Arc::default(),
        };
        let log = mock.asked.clone();
        std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let Some(asked) = read_request(&stream) else { continue };
                log.lock().unwrap().push(asked.clone());
                match answer(&asked) {
                    Some(reply) => drop(stream.write_all(reply.as_bytes())),
                    None => hanging.push(stream),
                }
            }
        });
        mock
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

/// `status` may be followed by header lines.
pub fn reply(status: &str, body: &str) -> Option<String> {
    Some(format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    ))
}

fn read_request(stream: &TcpStream) -> Option<Asked> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let target = head.first()?.split(' ').nth(1)?.into();
    let mut asked = Asked { target, head, body: Vec::new() };
    asked.body = vec![0; asked.header("content-length").unwrap_or("0").parse().ok()?];
    reader.read_exact(&mut asked.body).ok()?;
    Some(asked)
}

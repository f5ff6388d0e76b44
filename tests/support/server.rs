//! A loopback HTTP server that sends exactly the bytes that a test asks for.
#![allow(dead_code)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

#[derive(Clone, Debug)]
pub struct Request {
    pub target: String,
    head: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

pub fn response(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Vec<u8> {
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n{headers}\r\n",
        body.as_ref().len()
    );
    [head.as_bytes(), body.as_ref()].concat()
}

pub fn redirect(to: &str) -> Vec<u8> {
    response(302, &[("Location", to)], "")
}

impl Server {
    pub fn always(reply: Vec<u8>) -> Self {
        Self::new(move |_| reply.clone())
    }

    pub fn serving(body: &str) -> Self {
        Self::always(response(200, &[], body))
    }

    pub fn new(reply: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::streaming(move |request, stream| stream.write_all(&reply(request)))
    }

    pub fn streaming(
        handle: impl Fn(&Request, &mut dyn Stream) -> std::io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::wrapped(|stream| Box::new(stream), handle)
    }

    /// `wrap` can put TLS around each connection.
    pub fn wrapped(
        wrap: impl Fn(TcpStream) -> Box<dyn Stream> + Send + 'static,
        handle: impl Fn(&Request, &mut dyn Stream) -> std::io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (requests, handle) = (server.requests.clone(), Arc::new(handle));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(wrap) {
                let (requests, handle) = (requests.clone(), handle.clone());
                std::thread::spawn(move || {
                    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
                    let head =
                        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                    let request = Request { target: head.split(' ').nth(1)?.to_owned(), head };
                    requests.lock().unwrap().push(request.clone());
                    handle(&request, &mut *stream).and_then(|()| stream.flush()).ok()
                });
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn hits(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

/// A URL on a loopback port where nothing listens.
pub fn dead_url() -> String {
    // The client's end of a connection that stays open: no other test's server can take that port.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("http://{}/a", client.local_addr().unwrap());
    std::mem::forget((listener, client));
    url
}

//! The explorer's server. Its page is tested in a browser, in tests/browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

const REQUEST_BODY: &str = r#"{"body": "", "loaded": "", "urls": "/", "agent": ""}"#;

struct Explorer {
    process: Child,
    address: String,
}

impl Explorer {
    fn start() -> Self {
        Self::from_process(crate::command("explore examples/robots.txt").spawn().unwrap())
    }

    fn from_process(mut process: Child) -> Self {
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = url.trim_start_matches("http://").trim_end_matches('/').to_owned();
        Self { process, address }
    }

    /// Returns the response, starting at its status code.
    fn send_request(&self, request: &str, headers: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let request = format!(
            "{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response.trim_start_matches("HTTP/1.1 ").to_owned()
    }
}

impl Drop for Explorer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn cross_origin_requests_are_rejected() {
    let explorer = Explorer::start();
    let address = &explorer.address;
    for (request, headers, status) in [
        ("GET /start", format!("Host: {address}"), "200"),
        ("POST /analyse", format!("Host: {address}\r\nOrigin: http://{address}"), "200"),
        ("GET /start", format!("Host: {}", address.replace("127.0.0.1", "other.example")), "403"),
        ("POST /analyse", format!("Host: {address}\r\nOrigin: http://other.example"), "403"),
        ("POST /analyse", format!("Host: {address}\r\nOrigin: null"), "403"),
        ("GET /nothing", "Host: other.example".to_owned(), "403"),
        ("GET /../Cargo.toml", format!("Host: {address}"), "404"),
        ("GET /analyse", format!("Host: {address}"), "404"),
    ] {
        let response = explorer.send_request(request, &headers, REQUEST_BODY);
        assert!(response.starts_with(status), "{request} with {headers:?}: {response}");
        for header in [
            "content-security-policy: default-src 'none'",
            "x-content-type-options: nosniff",
            "cross-origin-resource-policy: same-origin",
            "cache-control: no-store",
        ] {
            assert!(response.contains(header), "{request} with {headers:?} lacks {header}");
        }
    }
}

#[test]
fn the_request_limit_fits_two_8_mib_files() {
    let explorer = Explorer::start();
    let host = format!("Host: {}", explorer.address);
    for (bytes, status, text) in [(24 << 20, "200", "engines"), ((24 << 20) + 1, "413", "8 MiB")] {
        let body = REQUEST_BODY.to_owned() + &" ".repeat(bytes - REQUEST_BODY.len());
        let response = explorer.send_request("POST /analyse", &host, &body);
        assert!(response.starts_with(status) && response.contains(text), "{bytes}: {response}");
    }
}

#[cfg(unix)]
#[test]
fn the_server_survives_file_descriptor_exhaustion() {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", "ulimit -n 24; exec \"$0\" explore 2>&1", crate::MAYCRAWL]);
    let explorer =
        Explorer::from_process(command.stdout(std::process::Stdio::piped()).spawn().unwrap());
    let connect = |_| TcpStream::connect(&explorer.address).unwrap();
    let connections: Vec<TcpStream> = (0..40).map(connect).collect();
    std::thread::sleep(std::time::Duration::from_millis(300));
    drop(connections);
    let response = explorer.send_request("GET /", &format!("Host: {}", explorer.address), "");
    assert!(response.starts_with("200"), "{response}");
}

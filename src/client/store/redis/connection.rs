//! One TCP or TLS connection to Redis.
//!
//! The redis crate's own TLS connection installs a process-wide rustls provider, and accepts no
//! other configuration. This one uses the crate's commands and parser over our own stream.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use redis::{ConnectionLike, Parser, RedisResult, Value};
use rustls::{ClientConnection, StreamOwned};

use crate::client::tls;

/// For connecting, and for each read and write.
pub const IO_TIMEOUT: Duration = Duration::from_secs(2);

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub struct Connection {
    stream: Box<dyn Stream>,
    parser: Parser,
}

impl Connection {
    pub fn connect(host: &str, port: u16, use_tls: bool) -> io::Result<Self> {
        let socket = connect_tcp(host, port)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(IO_TIMEOUT))?;
        socket.set_write_timeout(Some(IO_TIMEOUT))?;
        let stream: Box<dyn Stream> = if use_tls {
            let session = start_tls(host);
            // rustls reports a rejected certificate with the same kind.
            let invalid_data = |error| io::Error::new(io::ErrorKind::InvalidData, error);
            Box::new(StreamOwned::new(session.map_err(invalid_data)?, socket))
        } else {
            Box::new(socket)
        };
        Ok(Self { stream, parser: Parser::new() })
    }

    fn send(&mut self, commands: &[u8]) -> io::Result<()> {
        self.stream.write_all(commands)?;
        self.stream.flush()
    }
}

/// Tries each address of `host` in order.
fn connect_tcp(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut result = Err(io::Error::other(format!("{host} has no address")));
    for address in (host, port).to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&address, IO_TIMEOUT));
    }
    result
}

fn start_tls(host: &str) -> Result<ClientConnection, Box<dyn std::error::Error + Send + Sync>> {
    Ok(ClientConnection::new(tls::build_config(&[])?.into(), host.to_owned().try_into()?)?)
}

/// After an error, replies may be left unread, so the connection must be dropped.
impl ConnectionLike for Connection {
    fn req_packed_command(&mut self, command: &[u8]) -> RedisResult<Value> {
        self.send(command)?;
        self.parser.parse_value(&mut self.stream)
    }

    fn req_packed_commands(
        &mut self,
        commands: &[u8],
        skip_count: usize,
        reply_count: usize,
    ) -> RedisResult<Vec<Value>> {
        self.send(commands)?;
        let read_reply = |_| self.parser.parse_value(&mut self.stream)?.extract_error();
        let replies = (0..skip_count + reply_count).map(read_reply);
        Ok(replies.collect::<RedisResult<Vec<_>>>()?.split_off(skip_count))
    }

    // Only the redis crate's pools and cluster client call these three.
    fn get_db(&self) -> i64 {
        0
    }

    fn check_connection(&mut self) -> bool {
        redis::cmd("PING").exec(self).is_ok()
    }

    fn is_open(&self) -> bool {
        true
    }
}

//! A mock SOCKS5 proxy for one connection.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::thread::JoinHandle;

/// Returns the proxy's URL, and a thread that yields the address that the client requested.
pub fn start_socks5_proxy() -> (String, JoinHandle<SocketAddr>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("socks5://{}", listener.local_addr().unwrap());
    (url, std::thread::spawn(move || relay_connection(&listener).unwrap()))
}

/// Always connects to the requested port on loopback, whatever the requested address.
fn relay_connection(listener: &TcpListener) -> io::Result<SocketAddr> {
    let (mut client, _) = listener.accept()?;
    client.read_exact(&mut [0; 3])?;
    client.write_all(&[5, 0])?;
    let mut request = [0; 10];
    client.read_exact(&mut request)?;
    let [5, 1, 0, 1, address @ .., port_high, port_low] = request else {
        panic!("not a CONNECT to an IPv4 address: {request:?}");
    };
    let port = u16::from_be_bytes([port_high, port_low]);
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
    std::thread::spawn(move || io::copy(&mut from_client, &mut to_server));
    io::copy(&mut server, &mut client)?;
    Ok((address, port).into())
}

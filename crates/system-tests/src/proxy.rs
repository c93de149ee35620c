//! An HTTP and SOCKS5 proxy that leads to one port on loopback, whatever it is asked for.

use std::io::{Read, Write, copy};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Proxy {
    pub address: String,
    connections: Arc<AtomicUsize>,
}

impl Proxy {
    pub fn to(port: u16) -> Self {
        let (listener, connections) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<AtomicUsize>::default());
        let proxy = Self {
            address: listener.local_addr().unwrap().to_string(),
            connections: connections.clone(),
        };
        // It ends with the test process.
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                std::thread::spawn(move || tunnel(&client, port));
            }
        });
        proxy
    }

    /// Since the last call.
    pub fn was_used(&self) -> bool {
        self.connections.swap(0, Ordering::SeqCst) > 0
    }
}

/// Clients send each part of a handshake in one piece.
fn tunnel(mut client: &TcpStream, port: u16) -> std::io::Result<()> {
    let mut part = [0; 4096];
    if client.read(&mut part)? > 0 && part[0] == 5 {
        client.write_all(&[5, 0])?;
        _ = client.read(&mut part)?;
        client.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0])?;
    } else {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    }
    let server = TcpStream::connect(("127.0.0.1", port))?;
    let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
    std::thread::spawn(move || copy(&mut from, &mut to));
    copy(&mut client, &mut &server)?;
    server.shutdown(std::net::Shutdown::Both)
}

//! An HTTP and SOCKS5 proxy that leads to one port on loopback, whatever it is asked for. It can
//! fail as a network does.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

const SOCKS_VERSION: u8 = 5;

pub struct Proxy {
    pub address: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    was_used: bool,
    is_cut: bool,
    connections: Vec<Weak<Connection>>,
}

struct Connection {
    client: TcpStream,
    is_silent: AtomicBool,
}

impl Proxy {
    pub fn to(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        // The thread ends with the test process.
        std::thread::spawn(move || serve(&listener, port, &shared));
        Self { address, state }
    }

    /// Returns whether a client has connected since the last call.
    pub fn was_used(&self) -> bool {
        std::mem::take(&mut self.state.lock().unwrap().was_used)
    }

    /// Closes every connection, and each new one until [`Self::mend`] is called.
    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        state.is_cut = true;
        for connection in state.connections.iter().filter_map(Weak::upgrade) {
            // The client may have closed it already.
            connection.client.shutdown(Shutdown::Both).ok();
        }
    }

    pub fn mend(&self) {
        self.state.lock().unwrap().is_cut = false;
    }

    /// The open connections stay open, and never carry anything again, as when a load balancer has
    /// forgotten them. New connections work.
    pub fn silence(&self) {
        let state = self.state.lock().unwrap();
        for connection in state.connections.iter().filter_map(Weak::upgrade) {
            connection.is_silent.store(true, Ordering::SeqCst);
        }
    }
}

fn serve(listener: &TcpListener, port: u16, state: &Mutex<State>) {
    for client in listener.incoming().flatten() {
        let mut state = state.lock().unwrap();
        state.was_used = true;
        if state.is_cut {
            continue;
        }
        let connection = Arc::new(Connection { client, is_silent: AtomicBool::new(false) });
        state.connections.push(Arc::downgrade(&connection));
        std::thread::spawn(move || tunnel(&connection, port));
    }
}

fn tunnel(connection: &Arc<Connection>, port: u16) -> std::io::Result<()> {
    shake_hands(&connection.client)?;
    let server = TcpStream::connect(("127.0.0.1", port))?;
    server.set_nodelay(true)?;
    connection.client.set_nodelay(true)?;

    let replies = server.try_clone()?;
    let way_back = connection.clone();
    std::thread::spawn(move || way_back.carry(&replies, &way_back.client));
    connection.carry(&connection.client, &server);
    server.shutdown(Shutdown::Both)
}

/// Clients send each part of a handshake in one piece.
fn shake_hands(mut client: &TcpStream) -> std::io::Result<()> {
    let mut part = [0; 4096];
    if client.read(&mut part)? > 0 && part[0] == SOCKS_VERSION {
        client.write_all(&[SOCKS_VERSION, 0])?;
        _ = client.read(&mut part)?;
        client.write_all(&[SOCKS_VERSION, 0, 0, 1, 127, 0, 0, 1, 0, 0])
    } else {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")
    }
}

impl Connection {
    /// Passes on what arrives from one side, and then that it has closed, unless it is silent.
    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream) {
        let is_heard = || !self.is_silent.load(Ordering::SeqCst);
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if is_heard() && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        if is_heard() {
            // The other side may have closed already.
            to.shutdown(Shutdown::Both).ok();
        }
    }
}

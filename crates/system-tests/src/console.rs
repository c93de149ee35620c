//! A running `kubectl propagate ui`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::program::command;

pub struct Console {
    process: Child,
    /// As it was printed.
    pub address: String,
    pub host: String,
    pub token: String,
}

impl Console {
    pub fn start(arguments: &str, kubeconfig: &Path) -> Self {
        let mut process = command(&format!("kubectl-propagate ui {arguments}"))
            .env("KUBECONFIG", kubeconfig)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line =
            BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let address = line.rsplit(' ').next().unwrap().to_owned();
        let (host, token) = address.trim_start_matches("http://").split_once("/?token=").unwrap();
        Self { host: host.to_owned(), token: token.to_owned(), address: address.clone(), process }
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// The whole response to `start`, such as `GET /`, with exactly these headers.
    pub fn send(&self, start: &str, headers: &[String], body: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(&self.host).unwrap(), String::new());
        let length = body.len();
        write!(
            stream,
            "{start} HTTP/1.1\r\n{}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}",
            headers.join("\r\n")
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    /// As the page calls it. With a body it is a POST.
    pub fn call(&self, path: &str, body: Option<&Value>) -> (u16, Value) {
        let headers = [
            format!("host: {}", self.host),
            format!("authorization: Bearer {}", self.token),
            "content-type: application/json".into(),
        ];
        let response = self.send(
            &format!("{} /api/{path}", if body.is_some() { "POST" } else { "GET" }),
            &headers,
            &body.map(Value::to_string).unwrap_or_default(),
        );
        (
            response[9..12].parse().unwrap(),
            serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap_or_default(),
        )
    }

    pub fn has_a_report(&self) -> bool {
        self.call("overview", None).1["clusters"][0]["report"].is_object()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

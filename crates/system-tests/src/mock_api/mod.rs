//! An API server for the faults and the sizes that a real one cannot be made to show on demand.

mod objects;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use objects::Objects;
use serde_json::{Value, json};
use tempfile::TempDir;
use testhost::cluster::free_port;

use crate::installation::Replica;
use crate::program::{Ran, command, run};

/// Small, so that every list has several pages.
const PAGE_SIZE: usize = 2;

#[derive(Debug, Clone)]
pub struct Call {
    pub method: String,
    pub url: String,
    pub body: Value,
    pub at: Instant,
}

impl Call {
    fn parameter(&self, name: &str) -> Option<&str> {
        self.url.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

pub enum Reply {
    Status(u16, Value),
    Text(String),
    Stream(Receiver<Arc<str>>),
    Silence,
}

type Script = dyn FnMut(&Call, &mut Objects) -> Option<Reply> + Send;

struct State {
    objects: Objects,
    calls: Vec<Call>,
    script: Box<Script>,
}

pub struct MockApi {
    state: Arc<Mutex<State>>,
    folder: TempDir,
}

pub fn refusal(code: u16, message: &str) -> Option<Reply> {
    Some(Reply::Status(code, json!({"kind": "Status", "message": message})))
}

impl MockApi {
    /// `script` sees each call first. It may change the objects, or answer in the server's place.
    /// The context `up` leads here, and `down` to a port that nothing listens on.
    pub fn start(objects: Vec<Value>, script: Box<Script>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut held = Objects::default();
        held.page_size = Some(PAGE_SIZE);
        objects.into_iter().for_each(|object| drop(held.put(object)));
        let state = Arc::new(Mutex::new(State { objects: held, calls: Vec::new(), script }));
        let cluster = |name, address: String| json!({"name": name, "cluster": {"server": format!("http://{address}")}});
        let context =
            |name| json!({"name": name, "context": {"cluster": name, "namespace": "shop"}});
        let clusters = [
            cluster("up", listener.local_addr().unwrap().to_string()),
            cluster("down", format!("127.0.0.1:{}", free_port().unwrap())),
        ];
        let kubeconfig = json!({"clusters": clusters, "contexts": [context("up"), context("down")], "current-context": "up"});
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();

        let served = state.clone();
        // It ends with the test process.
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = served.clone();
                stream.set_nodelay(true).unwrap();
                std::thread::spawn(move || while serve(&stream, &state).is_some() {});
            }
        });
        Self { state, folder }
    }

    /// Runs the plugin with `settings` on standard input.
    pub fn run(&self, arguments: &str, settings: &str) -> Ran {
        let mut command = command(&format!("kubectl-propagate {arguments} --settings - --qps 0"));
        run(command.arg("--kubeconfig").arg(self.kubeconfig()), settings)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    /// Where the controller's settings are.
    pub fn settings_file(&self) -> PathBuf {
        self.folder.path().join("settings.yaml")
    }

    pub fn controller(&self, arguments: &str, settings: &str) -> Replica {
        std::fs::write(self.settings_file(), settings).unwrap();
        let arguments =
            format!("controller -A {arguments} --settings {}", self.settings_file().display());
        Replica::start(&arguments, &self.kubeconfig(), self.folder.path())
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut Objects) -> T) -> T {
        act(&mut self.state.lock().unwrap().objects)
    }

    pub fn list(&self, resource: &str) -> Vec<Value> {
        self.with(|objects| objects.list(resource, ""))
    }

    pub fn calls(&self, method: &str) -> Vec<Call> {
        self.state
            .lock()
            .unwrap()
            .calls
            .iter()
            .filter(|call| call.method == method)
            .cloned()
            .collect()
    }
}

/// One request. `None` when the connection has ended.
fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body =
        serde_json::from_reader(reader.by_ref().take(length.unwrap_or(0))).unwrap_or_default();
    let mut words = head.first()?.split(' ').map(str::to_owned);
    let call = Call { method: words.next()?, url: words.next()?, body, at: Instant::now() };
    let reply = {
        let State { objects, calls, script } = &mut *state.lock().unwrap();
        calls.push(call.clone());
        script(&call, objects).or_else(|| objects.answer(&call))?
    };
    let (code, body) = match reply {
        Reply::Status(code, body) => (code, body.to_string()),
        Reply::Text(body) => (200, body),
        Reply::Stream(events) => {
            stream.write_all(b"HTTP/1.1 200 Mock\r\nconnection: close\r\n\r\n").ok()?;
            let seconds = call.parameter("timeoutSeconds")?.parse().ok()?;
            let end = call.at + Duration::from_secs(seconds);
            loop {
                let event =
                    events.recv_timeout(end.checked_duration_since(Instant::now())?).ok()?;
                stream.write_all(event.as_bytes()).ok()?;
            }
        }
        Reply::Silence => return reader.read_to_end(&mut Vec::new()).ok().and(None),
    };
    stream
        .write_all(
            format!("HTTP/1.1 {code} Mock\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                .as_bytes(),
        )
        .ok()
}

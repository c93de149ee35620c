//! What the unit tests share: mainly an API server whose calls each test answers itself.
//!
//! Such tests run on tokio's paused clock, which moves only when every task waits. So a wait costs
//! no time, and is no race.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::{mpsc, oneshot};
use http::header::RETRY_AFTER;
use http::{Request, Response, Uri};
use http_body_util::StreamBody;
use hyper::body::{Bytes, Frame};
use propagator_admission::text::glob;
use propagator_admission::{Projection, Reads};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::api::{Api, Connection};

/// This is what `--request-timeout 0` comes to.
const NO_DEADLINE: Duration = Duration::from_secs(365 * 24 * 3600);

type Part = io::Result<Frame<Bytes>>;

pub struct FakeServer {
    calls: mpsc::UnboundedReceiver<Call>,
}

/// A call that waits for its answer. To drop it is to refuse the connection.
pub struct Call {
    uri: Uri,
    reply: oneshot::Sender<Response<StreamBody<mpsc::UnboundedReceiver<Part>>>>,
}

/// The body of a reply. To drop it is to end it cleanly.
pub struct Stream(mpsc::UnboundedSender<Part>);

impl FakeServer {
    pub fn start() -> (Self, Api) {
        let (sender, calls) = mpsc::unbounded();
        let service = tower::service_fn(move |request: Request<kube::client::Body>| {
            let (reply, answer) = oneshot::channel();
            sender.unbounded_send(Call { uri: request.uri().clone(), reply }).ok();
            answer
        });
        let connection = Connection { deadline: NO_DEADLINE, ..Connection::default() };
        let api = Api::over(kube::Client::new(service, "default"), "fake".into(), &connection);
        (Self { calls }, api)
    }

    pub async fn next_call(&mut self) -> Call {
        let call = timeout(Duration::from_secs(600), self.calls.next()).await;
        call.expect("no further call came").unwrap()
    }

    /// Returns the next call, which has to be for a page of a list.
    pub async fn next_list(&mut self) -> Call {
        let call = self.next_call().await;
        assert_eq!(call.parameter("limit"), Some("500"), "{} is no list", call.uri);
        call
    }

    /// Returns the next call, which has to be for a watch from `version`.
    pub async fn next_watch(&mut self, version: &str) -> Call {
        let call = self.next_call().await;
        assert_eq!(call.parameter("watch"), Some("true"), "{} is no watch", call.uri);
        assert_eq!(call.parameter("resourceVersion"), Some(version));
        call
    }

    /// Returns the next call, which has to be for the one object `name`.
    pub async fn next_get(&mut self, name: &str) -> Call {
        let call = self.next_call().await;
        assert!(call.uri.to_string().ends_with(&format!("/{name}")), "{} is no get", call.uri);
        call
    }
}

impl Call {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        let mut pairs = self.uri.query()?.split('&');
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    pub async fn answer(self, body: &Value) {
        self.respond(Response::builder()).write(body);
        settle().await;
    }

    pub async fn answer_list(self, version: &str, items: &[Value]) {
        self.answer(&json!({"metadata": {"resourceVersion": version}, "items": items})).await;
    }

    pub async fn refuse(self, code: u16) {
        self.respond(Response::builder().status(code));
        settle().await;
    }

    pub async fn ask_for_a_pause(self, seconds: u64) {
        self.respond(Response::builder().status(429).header(RETRY_AFTER, seconds));
        settle().await;
    }

    pub async fn accept(self) -> Stream {
        let stream = self.respond(Response::builder());
        settle().await;
        stream
    }

    fn respond(self, head: http::response::Builder) -> Stream {
        let (parts, body) = mpsc::unbounded();
        let response = head.body(StreamBody::new(body)).unwrap();
        assert!(self.reply.send(response).is_ok(), "the client has given up on {}", self.uri);
        Stream(parts)
    }
}

impl Stream {
    pub async fn send(&self, event_type: &str, object: &Value) {
        self.write(&json!({"type": event_type, "object": object}));
        settle().await;
    }

    pub async fn end(self) {
        drop(self);
        settle().await;
    }

    /// Ends the watch when the client has asked for it to end.
    pub async fn time_out(self) {
        sleep(Duration::from_secs(30)).await;
        self.end().await;
    }

    pub async fn cut(self) {
        self.0.unbounded_send(Err(io::ErrorKind::ConnectionReset.into())).unwrap();
        settle().await;
    }

    fn write(&self, json: &Value) {
        let line = Bytes::from(format!("{json}\n"));
        self.0.unbounded_send(Ok(Frame::data(line))).unwrap();
    }
}

/// Returns when the client has done all that it can do without waiting.
pub async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

/// Returns an object of any kind, in the namespace `shop`.
pub fn object(name: &str, version: &str) -> Value {
    let uid = format!("uid-of-{name}");
    json!({"metadata": {"name": name, "namespace": "shop", "uid": uid, "resourceVersion": version}})
}

/// Returns settings that read their record, and the annotations which fit `pattern`.
pub fn reading(pattern: &'static str) -> Arc<dyn Reads> {
    Arc::new(Reading { pattern, projection: Projection::default() })
}

struct Reading {
    pattern: &'static str,
    projection: Projection,
}

impl Reads for Reading {
    fn projection(&self) -> &Projection {
        &self.projection
    }

    fn reads_annotation(&self, key: &str) -> bool {
        glob(self.pattern, key) || key == self.record_annotation()
    }

    fn record_annotation(&self) -> &str {
        "label-propagator/managed"
    }
}

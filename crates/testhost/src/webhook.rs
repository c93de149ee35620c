//! An HTTPS admission webhook on loopback. It counts and records the requests, and passes them to
//! a [`PolicyServer`], which it can replace as a Service does in a rollout.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::cluster::runtime;
use crate::policy_server::PolicyServer;
pub use crate::policy_server::{PERMITS, Policy};
use crate::review;

/// policy-server's limit.
const BODY_BYTES: usize = 2 << 20;

/// Where requests go until the policy is replaced.
struct Backend {
    policy_server: PolicyServer,
    record_in: Option<PathBuf>,
}

impl Backend {
    fn start(policy: Policy) -> anyhow::Result<Arc<Self>> {
        let record_in = policy.record_in.clone();
        Ok(Arc::new(Self { policy_server: PolicyServer::start(policy)?, record_in }))
    }
}

struct Server {
    backend: Mutex<Arc<Backend>>,
    requests: AtomicUsize,
}

/// Serves until it is dropped.
pub struct Webhook {
    pub url: String,
    certificate_pem: String,
    server: Arc<Server>,
    task: JoinHandle<()>,
}

impl Webhook {
    /// Port 0 takes a free one.
    pub fn start(policy: Policy, port: u16) -> anyhow::Result<Self> {
        let backend = Mutex::new(Backend::start(policy)?);
        let identity = rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()])?;
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum algorithms, which loopback does not need"
        )]
        let provider = tokio_rustls::rustls::crypto::ring::default_provider();
        let tls = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key.into())?;
        let listener = runtime().block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
        let url = format!("https://{}/validate", listener.local_addr()?);
        let server = Arc::new(Server { backend, requests: AtomicUsize::new(0) });
        let task = runtime().spawn(serve(listener, Arc::new(tls).into(), server.clone()));
        Ok(Self { url, certificate_pem: identity.cert.pem(), server, task })
    }

    /// What a new policy server does after an edit. Invalid settings leave the old one serving.
    pub fn replace(&self, policy: Policy) -> anyhow::Result<()> {
        let backend = Backend::start(policy)?;
        *self.server.backend.lock().unwrap_or_else(PoisonError::into_inner) = backend;
        Ok(())
    }

    /// How many requests have arrived.
    pub fn requests(&self) -> usize {
        self.server.requests.load(Ordering::SeqCst)
    }

    /// The MutatingWebhookConfiguration that Kubewarden would generate for a policy's `spec`.
    pub fn configuration(&self, name: &str, spec: &Value) -> Value {
        let mut namespace_selector = spec["namespaceSelector"].clone();
        if spec["allowInsideAdmissionControllerNamespace"] != true {
            let own = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kubewarden"]});
            let given =
                namespace_selector["matchExpressions"].as_array().into_iter().flatten().cloned();
            namespace_selector =
                json!({"matchExpressions": Value::from_iter([own].into_iter().chain(given))});
        }
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": name},
            "webhooks": [{
                "name": format!("{name}.kubewarden.admission"),
                "clientConfig": {"url": self.url, "caBundle": BASE64_STANDARD.encode(&self.certificate_pem)},
                "rules": spec["rules"],
                "namespaceSelector": namespace_selector,
                "objectSelector": spec["objectSelector"],
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "matchConditions": spec["matchConditions"],
                "timeoutSeconds": spec["timeoutSeconds"],
                "failurePolicy": spec["failurePolicy"].as_str().unwrap_or("Fail"),
            }],
        })
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(listener: TcpListener, tls: TlsAcceptor, server: Arc<Server>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        let (tls, server) = (tls.clone(), server.clone());
        connections.spawn(async move {
            let service = service_fn(|request| respond(request, server.clone()));
            stream.set_nodelay(true)?;
            anyhow::Ok(
                http1::Builder::new()
                    .serve_connection(TokioIo::new(tls.accept(stream).await?), service)
                    .await?,
            )
        });
    }
}

async fn respond(
    request: http::Request<Incoming>,
    server: Arc<Server>,
) -> Result<http::Response<Full<Bytes>>, Infallible> {
    let number = server.requests.fetch_add(1, Ordering::SeqCst);
    let answer = async {
        let body = Limited::new(request.into_body(), BODY_BYTES)
            .collect()
            .await
            .map_err(anyhow::Error::from_boxed)?;
        let review = body.to_bytes();
        let backend = server.backend.lock().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some(folder) = &backend.record_in {
            record(&review, number, folder)?;
        }
        backend.policy_server.validate(review).await
    };
    let (status, body) = match answer.await {
        Ok(review) => (http::StatusCode::OK, review),
        Err(error) => {
            // The API server tells its client only that the call failed.
            eprintln!("the webhook could not answer: {error:#}");
            let body = json!({"message": error.to_string()});
            (http::StatusCode::BAD_REQUEST, body.to_string().into())
        }
    };
    let mut response = http::Response::new(Full::from(body));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
    Ok(response)
}

/// Saves the request of an AdmissionReview under a name such as `0007-pod-create.json`.
fn record(review: &[u8], number: usize, folder: &Path) -> anyhow::Result<()> {
    let request = review::request_in(serde_json::from_slice(review)?);
    let word = |value: &Value| {
        let text = value.as_str().unwrap_or_default().to_lowercase();
        text.replace(|character: char| !character.is_alphanumeric(), "")
    };
    let kind = word(&request["kind"]["kind"]);
    let operation = word(&request["operation"]);
    let file = folder.join(format!("{number:04}-{kind}-{operation}.json"));
    Ok(std::fs::write(file, format!("{request:#}\n"))?)
}

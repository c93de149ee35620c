//! An HTTPS admission webhook on loopback, in the place of Kubewarden's policy server.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::path::PathBuf;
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
use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::capabilities::{Capabilities, Grant, Resources};
use crate::cluster::runtime;
use crate::module::Module;
use crate::review;

/// policy-server's limit.
const BODY_BYTES: usize = 2 << 20;
/// policy-server evaluates as many requests at once as it has cores. The rest wait for a permit.
pub const PERMITS: usize = 4;

pub struct Policy {
    pub module: Arc<Module>,
    pub settings: Value,
    pub capabilities: Capabilities,
    /// A folder that gets every request as a file.
    pub record_in: Option<PathBuf>,
    /// `mode: monitor` admits everything unchanged, and keeps only the warnings.
    pub only_monitors: bool,
}

struct Server {
    policy: Mutex<Arc<Policy>>,
    requests: AtomicUsize,
    permits: Arc<Semaphore>,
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
        policy.module.validate_settings(&policy.settings)?;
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
        let server = Arc::new(Server {
            policy: Mutex::new(Arc::new(policy)),
            requests: AtomicUsize::new(0),
            permits: Arc::new(Semaphore::new(PERMITS)),
        });
        let task = runtime().spawn(serve(listener, Arc::new(tls).into(), server.clone()));
        Ok(Self { url, certificate_pem: identity.cert.pem(), server, task })
    }

    /// What a new policy server does after an edit. Invalid settings leave the old one serving.
    pub fn replace(&self, policy: Policy) -> anyhow::Result<()> {
        policy.module.validate_settings(&policy.settings)?;
        *self.server.policy.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(policy);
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
        let request = review::request_in(serde_json::from_slice(&body.to_bytes())?);
        let policy = server.policy.lock().unwrap_or_else(PoisonError::into_inner).clone();
        // It is held until the evaluation ends, even if the API server has stopped waiting.
        let permit = server.permits.clone().acquire_owned().await?;
        tokio::task::spawn_blocking(move || (policy.review(&request, number), permit)).await?.0
    };
    let (status, body) = match answer.await {
        Ok(review) => (http::StatusCode::OK, review.to_string()),
        Err(error) => {
            (http::StatusCode::BAD_REQUEST, json!({"message": error.to_string()}).to_string())
        }
    };
    let mut response = http::Response::new(Full::from(body));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
    Ok(response)
}

impl Policy {
    /// The policy that a ClusterAdmissionPolicy's `spec` describes.
    pub fn of(
        module: Arc<Module>,
        spec: &Value,
        resources: Arc<dyn Resources>,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            module,
            settings: if spec["settings"].is_null() { json!({}) } else { spec["settings"].clone() },
            capabilities: Capabilities::new(Grant::listed_in(spec)?, resources),
            record_in: None,
            only_monitors: spec["mode"] == "monitor",
        })
    }

    fn review(&self, request: &Value, number: usize) -> anyhow::Result<Value> {
        if let Some(folder) = &self.record_in {
            let word = |value: &Value| {
                value
                    .as_str()
                    .unwrap_or_default()
                    .to_lowercase()
                    .replace(|it: char| !it.is_alphanumeric(), "")
            };
            let name = format!(
                "{number:04}-{}-{}.json",
                word(&request["kind"]["kind"]),
                word(&request["operation"])
            );
            std::fs::write(folder.join(name), format!("{request:#}\n"))?;
        }
        let mut response =
            review::evaluate(&self.module, request, &self.settings, &self.capabilities);
        if self.only_monitors {
            response =
                json!({"uid": response["uid"], "allowed": true, "warnings": response["warnings"]});
        }
        Ok(
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
        )
    }
}

//! kwctl's replay files: exchanges that are used once each, in order.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::Context;
use propagator_documents::{File, read_one, to_yaml};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::capabilities::{GetResource, ListResources, Resources};

const GET: &str = "!KubernetesGetResource";
const LIST_BY_NAMESPACE: &str = "!KubernetesListResourceNamespace";
const LIST_ALL: &str = "!KubernetesListResourceAll";

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type")]
pub struct Exchange {
    request: String,
    response: Response,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Response {
    Success { payload: String },
    Error { message: String },
}

impl Exchange {
    pub fn success(request: &GetResource, payload: String) -> anyhow::Result<Self> {
        let request = format!("{GET}\n{}", to_yaml(&serde_json::to_value(request)?));
        Ok(Self { request, response: Response::Success { payload } })
    }

    fn expected<T: DeserializeOwned>(&self, tag: &str) -> Option<T> {
        let fields = self.request.trim_start().strip_prefix(tag)?;
        serde_json::from_value(File::parse("request", fields.as_bytes()).ok()?.into_only().ok()?)
            .ok()
    }
}

pub struct Replay(Mutex<VecDeque<Exchange>>);

impl Replay {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let exchanges = serde_json::from_value(read_one(path)?);
        Ok(Self(Mutex::new(
            exchanges.with_context(|| format!("{} is not a list of exchanges", path.display()))?,
        )))
    }

    pub fn unused(&self) -> usize {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).len()
    }

    fn answer<T: DeserializeOwned + PartialEq + Debug>(
        &self,
        tag: &str,
        request: &T,
    ) -> Result<String, String> {
        let next = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
        let exchange = next.ok_or("the list of recorded responses is empty")?;
        if exchange.expected(tag).as_ref() != Some(request) {
            return Err(format!(
                "Replay error: unexpected request. Was expecting {:?}, got {request:?} instead",
                exchange.request
            ));
        }
        match exchange.response {
            Response::Success { payload } => Ok(payload),
            Response::Error { message } => Err(message),
        }
    }
}

impl Resources for Replay {
    fn get(&self, request: &GetResource) -> Result<String, String> {
        self.answer(GET, request)
    }

    fn list(&self, request: &ListResources) -> Result<String, String> {
        let tag = if request.namespace.is_some() { LIST_BY_NAMESPACE } else { LIST_ALL };
        self.answer(tag, request)
    }
}

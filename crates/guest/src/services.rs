//! Asks the host for Services, in the way that costs it least.
//!
//! The host keeps a watch open for each distinct query, and starting hundreds of them at once
//! stalls every policy that it runs. So a policy server gets one query for the whole cluster.

use std::collections::BTreeSet;

use kubewarden_policy_sdk::host_capabilities::kubernetes::{
    ListAllResourcesRequest, ListResourcesByNamespaceRequest,
};
use propagator_admission::Cause;
use propagator_admission::json::Json;

use crate::host::{Host, cause};

#[derive(Clone, Copy)]
enum Query {
    WholeCluster,
    OneNamespace,
}

/// Returns a list that holds at least the Services of `namespace`.
///
/// # Errors
///
/// Returns the host's error for the last query that was tried.
pub(crate) fn list(host: &dyn Host, namespace: &str) -> anyhow::Result<Vec<u8>> {
    // One request starts one watch either way. kwctl's replay files hold the query for a namespace,
    // and it uses an exchange up even if another query was asked, so that one has to come first.
    let [preferred, other] = if host.serves_one_request() {
        [Query::OneNamespace, Query::WholeCluster]
    } else {
        [Query::WholeCluster, Query::OneNamespace]
    };
    match ask(host, preferred, namespace) {
        Err(error) if is_not_offered(&error) => ask(host, other, namespace),
        reply => reply,
    }
}

/// Whether the host turned down the query itself, so that the other one may still work.
fn is_not_offered(error: &anyhow::Error) -> bool {
    matches!(cause(&error.to_string()), Cause::CapabilityDenied | Cause::ReplayMismatch)
}

fn ask(host: &dyn Host, query: Query, namespace: &str) -> anyhow::Result<Vec<u8>> {
    match query {
        Query::WholeCluster => {
            let request = ListAllResourcesRequest {
                api_version: "v1".into(),
                kind: "Service".into(),
                label_selector: None,
                field_selector: None,
                // The host keeps the metadata whatever the mask says.
                field_masks: Some(BTreeSet::from(["spec.selector".into()])),
            };
            host.list_resources_all(&serde_json::to_vec(&request).unwrap_or_default())
        }
        Query::OneNamespace => {
            let request = ListResourcesByNamespaceRequest {
                api_version: "v1".into(),
                kind: "Service".into(),
                namespace: namespace.to_owned(),
                label_selector: None,
                field_selector: None,
                field_masks: None,
            };
            host.list_resources_by_namespace(&serde_json::to_vec(&request).unwrap_or_default())
        }
    }
}

/// Whether a listed Service is in `namespace`. One that a hand wrote may name none, and then counts.
pub(crate) fn is_in(service: Json<'_>, namespace: &str) -> bool {
    let own_namespace = service.get("metadata").and_then(|metadata| metadata.get("namespace"));
    own_namespace.and_then(Json::as_str).is_none_or(|name| name == namespace)
}

//! Asks the API server what Kubewarden's policy server may do.

use http::StatusCode;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use propagator_kubernetes::api::{Api, ApiError, Resource};
use serde_json::Value;

use crate::access::Grant;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
/// Kubewarden's chart gives its default policy server this service account.
const USUAL_ACCOUNT: &str = "policy-server";

/// Where Kubewarden's policy server runs.
#[derive(Debug, Clone)]
pub struct PolicyServer {
    pub namespace: String,
    /// Its service account, in place of the one that its PolicyServer names.
    pub service_account: Option<String>,
}

/// Returns a sentence for each verb that RBAC denies the server of the policy in `manifest`.
///
/// # Errors
///
/// Fails if the API server does not answer a SubjectAccessReview.
pub async fn missing_grants(
    api: &Api,
    server: &PolicyServer,
    manifest: &Value,
    grants: &[Grant],
) -> Result<Vec<String>, ApiError> {
    let account = match &server.service_account {
        Some(account) => account.clone(),
        None => account_in_cluster(api, manifest).await?,
    };
    let subject = Subject::service_account(&server.namespace, &account);

    let mut missing = Vec::new();
    for Grant { resource, verbs } in grants {
        for verb in *verbs {
            if !subject.may(api, verb, resource).await? {
                missing.push(format!(
                    "{} may not {verb} {}",
                    subject.user,
                    resource.qualified_name()
                ));
            }
        }
    }
    Ok(missing)
}

/// Returns the service account of the PolicyServer that runs the policy in `manifest`.
async fn account_in_cluster(api: &Api, manifest: &Value) -> Result<String, ApiError> {
    let servers =
        Resource::new("policies.kubewarden.io/v1", "PolicyServer", "policyservers", false);
    let name = manifest["spec"]["policyServer"].as_str().unwrap_or("default");
    match api.get_value(&servers.path(None, Some(name))).await {
        Ok(server) => {
            let account = server["spec"]["serviceAccountName"].as_str();
            Ok(account.unwrap_or(USUAL_ACCOUNT).to_owned())
        }
        // Kubewarden may not be installed yet, or its PolicyServers may be hidden from this user.
        Err(error) if error.is(StatusCode::NOT_FOUND) || error.is(StatusCode::FORBIDDEN) => {
            Ok(USUAL_ACCOUNT.to_owned())
        }
        Err(error) => Err(error),
    }
}

/// A user as RBAC sees it.
struct Subject {
    user: String,
    groups: Vec<String>,
}

impl Subject {
    fn service_account(namespace: &str, name: &str) -> Self {
        Self {
            user: format!("system:serviceaccount:{namespace}:{name}"),
            groups: vec![
                "system:serviceaccounts".to_owned(),
                format!("system:serviceaccounts:{namespace}"),
                "system:authenticated".to_owned(),
            ],
        }
    }

    async fn may(&self, api: &Api, verb: &str, resource: &Resource) -> Result<bool, ApiError> {
        let attributes = ResourceAttributes {
            verb: Some(verb.to_owned()),
            group: Some(resource.group_kind.group.to_string()),
            resource: Some(resource.plural.clone()),
            ..ResourceAttributes::default()
        };
        let spec = SubjectAccessReviewSpec {
            user: Some(self.user.clone()),
            groups: Some(self.groups.clone()),
            resource_attributes: Some(attributes),
            ..SubjectAccessReviewSpec::default()
        };
        let question = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
        let question = serde_json::to_value(question).map_err(ApiError::garbled)?;

        let body = api.create(REVIEWS, &question).await?;
        let answer: SubjectAccessReview =
            serde_json::from_slice(&body).map_err(ApiError::garbled)?;
        Ok(answer.status.is_some_and(|status| status.allowed))
    }
}

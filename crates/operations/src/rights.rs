//! Asks the API server what the user may do.

use std::collections::BTreeSet;

use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
    SelfSubjectRulesReview,
};
use propagator_kubernetes::api::{Api, ApiError, Resource};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const RULES: &str = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";

pub(crate) async fn user_may(
    api: &Api,
    verb: &str,
    resource: &Resource,
    namespace: Option<&str>,
) -> Result<bool, ApiError> {
    let attributes = ResourceAttributes {
        verb: Some(verb.to_owned()),
        group: Some(resource.group_kind.group.to_string()),
        resource: Some(resource.plural.clone()),
        namespace: namespace.map(str::to_owned),
        ..ResourceAttributes::default()
    };
    let spec =
        SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
    let question = SelfSubjectAccessReview { spec, ..SelfSubjectAccessReview::default() };
    let question = serde_json::to_value(question).map_err(ApiError::garbled)?;
    let body = api.create(REVIEWS, &question).await?;
    let answer: SelfSubjectAccessReview =
        serde_json::from_slice(&body).map_err(ApiError::garbled)?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}

/// Returns the names of the objects of a cluster-wide kind that the user's roles name one by one.
pub(crate) async fn readable_names(
    api: &Api,
    resource: &Resource,
) -> Result<BTreeSet<String>, ApiError> {
    let question = serde_json::json!({"spec": {"namespace": api.default_namespace()}});
    let body = api.create(RULES, &question).await?;
    let answer: SelfSubjectRulesReview =
        serde_json::from_slice(&body).map_err(ApiError::garbled)?;
    let rules = answer.status.into_iter().flat_map(|status| status.resource_rules);
    let for_the_kind =
        rules.filter(|rule| rule.resources.iter().flatten().any(|name| *name == resource.plural));
    Ok(for_the_kind.flat_map(|rule| rule.resource_names).flatten().collect())
}

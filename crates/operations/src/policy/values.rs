//! What the chart makes of its values. A test compares the defaults here with the chart's own.

use propagator_admission::{Selector, SettingsError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::layers::{self, Origins};
use super::spec::selector;

const POLICY_SERVER_NAMESPACE: &str = "kubewarden";
const EXCLUDED_NAMESPACES: [&str; 41] = [
    "kube-system",
    "calico-apiserver",
    "calico-system",
    "tigera-operator",
    "cilium",
    "kube-flannel",
    "istio-system",
    "metallb-system",
    "longhorn-system",
    "openebs",
    "rook-ceph",
    "ingress-nginx",
    "traefik",
    "cert-manager",
    "cattle-system",
    "cattle-fleet-system",
    "cattle-fleet-local-system",
    "cattle-impersonation-system",
    "cattle-sriov-system",
    "openshift-apiserver",
    "openshift-authentication",
    "openshift-cluster-csi-drivers",
    "openshift-controller-manager",
    "openshift-dns",
    "openshift-etcd",
    "openshift-image-registry",
    "openshift-ingress",
    "openshift-ingress-operator",
    "openshift-kube-apiserver",
    "openshift-kube-controller-manager",
    "openshift-kube-scheduler",
    "openshift-machine-api",
    "openshift-machine-config-operator",
    "openshift-multus",
    "openshift-network-node-identity",
    "openshift-network-operator",
    "openshift-oauth-apiserver",
    "openshift-ovn-kubernetes",
    "openshift-sdn",
    "openshift-service-ca",
    "openshift-storage",
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DefaultSettings {
    disable_cache: bool,
}

const DEFAULT_SETTINGS: DefaultSettings = DefaultSettings { disable_cache: true };

pub(super) struct Values {
    pub settings: Value,
    pub origins: Origins,
    pub namespace_selector: Selector,
    pub object_selector: Selector,
}

impl Values {
    pub fn read(given: &Value) -> Result<Self, SettingsError> {
        // Helm merges maps as a merge patch does.
        let mut settings = json!(DEFAULT_SETTINGS);
        if let Some(given) = given.get("settings") {
            json_patch::merge(&mut settings, given);
        }
        let origins = match settings.as_object_mut() {
            Some(settings) => layers::add(settings, &given["layers"])?,
            None => Origins::default(),
        };
        Ok(Self {
            settings,
            origins,
            namespace_selector: chart_namespace_selector(given)?,
            object_selector: selector(&given["objectSelector"], "objectSelector")?,
        })
    }
}

/// Returns the namespaces that the chart has its policies called for.
pub(crate) fn chart_namespace_selector(given: &Value) -> Result<Selector, SettingsError> {
    let mut excluded = match given.get("excludedNamespaces") {
        None => EXCLUDED_NAMESPACES.to_vec(),
        Some(_) => names_in(given, "excludedNamespaces")?,
    };
    excluded.extend(names_in(given, "alsoExcludedNamespaces")?);
    excluded.push(given["policyServer"]["namespace"].as_str().unwrap_or(POLICY_SERVER_NAMESPACE));

    // The user's expressions are JSON, so ours joins them as JSON.
    let by_name =
        json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": excluded});
    let mut expressions = vec![by_name];
    expressions.extend(given["namespaceExpressions"].as_array().into_iter().flatten().cloned());
    selector(&json!({"matchExpressions": expressions}), "").map_err(|_| {
        SettingsError::new("is not a list of label selector requirements")
            .within("namespaceExpressions")
    })
}

fn names_in<'v>(given: &'v Value, field: &str) -> Result<Vec<&'v str>, SettingsError> {
    let names = Option::deserialize(&given[field]);
    let names = names.map_err(|_| SettingsError::new("is not a list of names").within(field))?;
    Ok(names.unwrap_or_default())
}

#[test]
fn the_defaults_are_those_of_the_chart() {
    let path =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/namespace-label-propagator/values.yaml");
    let chart = propagator_documents::read_one(path).unwrap();
    assert_eq!(chart["settings"], json!(DEFAULT_SETTINGS));
    assert_eq!(chart["excludedNamespaces"], json!(&EXCLUDED_NAMESPACES[..]));
    assert_eq!(chart["policyServer"]["namespace"], POLICY_SERVER_NAMESPACE);
    assert_eq!(chart["namespaceExpressions"], json!([]));
    assert_eq!(chart["objectSelector"], json!({}));
    assert_eq!(chart["mode"], "protect");
}

//! Asks the host for what selects Pods, in the way that costs it least.
//!
//! The host keeps a watch open for each distinct query, and starting hundreds of them at once
//! stalls every policy that it runs. So there is one query for each kind, for the whole cluster.

use std::collections::BTreeMap;

use propagator_admission::json::{Document, Json};
use propagator_admission::{
    Cause, Dependent, Dependents, GroupKind, LookupFailure, PodSelector, Reference, Selector,
};

use crate::host::{self, Cache, Host};
use crate::protocol;

/// A kind whose objects select Pods.
pub(crate) struct Kind {
    api_version: &'static str,
    name: &'static str,
    /// The host keeps the metadata whatever these say.
    field_masks: &'static [&'static str],
    /// The namespace and the name of the object that is read before the list.
    probe: (&'static str, &'static str),
}

/// No namespace can have this name, so only a grant for the whole cluster reaches it.
const NOWHERE: (&str, &str) = ("no.such.namespace", "probe");

pub(crate) const NETWORK_POLICIES: Kind = Kind {
    api_version: "networking.k8s.io/v1",
    name: "NetworkPolicy",
    field_masks: &["spec.podSelector", "spec.ingress.from", "spec.egress.to"],
    probe: NOWHERE,
};

pub(crate) const KINDS: [Kind; 3] = [
    Kind {
        api_version: "v1",
        name: "Service",
        field_masks: &["spec.selector"],
        // Every cluster has this one, so the host's cache can answer.
        probe: ("default", "kubernetes"),
    },
    NETWORK_POLICIES,
    Kind {
        api_version: "policy/v1",
        name: "PodDisruptionBudget",
        field_masks: &["spec.selector"],
        probe: NOWHERE,
    },
];

/// What is selected by labels.
#[derive(Clone, Copy)]
pub(crate) enum Selected<'a> {
    PodsIn(&'a str),
    Namespaces,
}

/// The selectors of one kind, and for each key the positions of those that depend on it.
#[derive(Default)]
pub(crate) struct Index {
    dependents: Vec<Dependent>,
    by_key: BTreeMap<String, Vec<usize>>,
}

pub(crate) type Listed = Result<Index, Box<LookupFailure>>;

pub(crate) fn on_key(listed: &Listed, key: &str) -> Dependents {
    let index = listed.as_ref().map_err(Clone::clone)?;
    let positions = index.by_key.get(key).into_iter().flatten();
    Ok(positions.map(|position| index.dependents[*position].clone()).collect())
}

impl Kind {
    pub fn list(&self, host: &dyn Host, selected: Selected<'_>) -> Listed {
        match self.ask(host).and_then(|reply| self.read(&reply, selected)) {
            Ok(index) => Ok(index),
            // A manifest or a replay file that was made for Kubewarden's own policy knows no such kind.
            Err(Cause::KindNotGranted | Cause::ReplayMismatch) => Ok(Index::default()),
            Err(cause) => {
                let target = self.reference(None, Reference::EVERY_NAME);
                Err(Box::new(LookupFailure { target, cause }))
            }
        }
    }

    fn reference(&self, namespace: Option<&str>, name: &str) -> Reference {
        Reference {
            api_version: self.api_version.into(),
            ..Reference::core(self.name, namespace, name)
        }
    }

    fn ask(&self, host: &dyn Host) -> Result<Vec<u8>, Cause> {
        // A list that RBAC denies never returns, and takes one of the host's few workers with it.
        // A read of one object fails at once.
        let (namespace, name) = self.probe;
        let cache = if self.probe == NOWHERE { Cache::Bypass } else { Cache::Use };
        let probe = self.reference(Some(namespace), name);
        match host::get(host, &probe, cache).map_err(|error| host::cause(&error)) {
            Ok(_) | Err(Cause::NotFound) => {}
            Err(cause) => return Err(cause),
        }
        let request = protocol::list_resources_all(self.api_version, self.name, self.field_masks);
        host.list_resources_all(request.as_bytes()).map_err(|error| host::cause(&error.to_string()))
    }

    fn read(&self, reply: &[u8], selected: Selected<'_>) -> Result<Index, Cause> {
        let list = Document::parse(reply).map_err(|error| host::unusable(&error))?;
        let items =
            list.root().member("items").ok_or_else(|| host::unusable(&"it has no items"))?;
        let mut index = Index::default();
        for item in items.items() {
            self.add(item, selected, &mut index);
        }
        Ok(index)
    }

    fn add(&self, object: Json<'_>, selected: Selected<'_>, index: &mut Index) {
        let [Some(metadata), Some(spec)] = object.pick(["metadata", "spec"]) else { return };
        // An object that a hand wrote may name no namespace, and then counts as ours.
        let namespace = metadata.get("namespace").and_then(Json::as_str);
        let is_local = match selected {
            Selected::PodsIn(ours) => namespace.as_deref().is_none_or(|name| name == ours),
            Selected::Namespaces => false,
        };
        if !is_local && !spec.text().contains("namespaceSelector") {
            return;
        }
        let [name, deletion] = metadata.pick(["name", "deletionTimestamp"]);
        let name = name.and_then(Json::as_str).unwrap_or_default();
        let description = match namespace.filter(|_| !is_local) {
            Some(namespace) => format!("{} {namespace}/{name}", self.name),
            None => format!("{} {name}", self.name),
        };
        let kind = GroupKind::of(self.api_version, self.name);
        for selector in PodSelector::all_of(&kind, spec, deletion.is_some()) {
            let labels = match selected {
                Selected::PodsIn(_) if !is_local && selector.namespaces.is_none() => None,
                Selected::PodsIn(_) => Some(&selector.pods),
                Selected::Namespaces => selector.namespaces.as_ref(),
            };
            for key in labels.into_iter().flat_map(Selector::keys) {
                index.by_key.entry(key.to_owned()).or_default().push(index.dependents.len());
            }
            index.dependents.push(Dependent { description: description.clone(), selector });
        }
    }
}

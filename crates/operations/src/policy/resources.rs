//! The kinds that a policy serves.

use propagator_admission::GroupKind;
use propagator_kubernetes::api::Resource;
use propagator_labels::Settings;
use propagator_labels::settings::KindName;
use serde::Deserialize;

#[derive(Clone)]
pub(super) enum Resources {
    /// The built-in workloads, and the kinds that the policy's settings name.
    Named,
    /// The `rules` of a ClusterAdmissionPolicy.
    Listed(Vec<ResourceRule>),
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ResourceRule {
    api_groups: Vec<String>,
    resources: Vec<String>,
}

impl Resources {
    pub fn every() -> Self {
        let all = vec!["*".to_owned()];
        Self::Listed(vec![ResourceRule { api_groups: all.clone(), resources: all }])
    }

    /// A webhook that fails closed must not see Nodes, or none could register while it is down. So
    /// the Nodes that the settings name are served whether the policy's `rules` list them or not.
    pub fn listed(mut rules: Vec<ResourceRule>, settings: &Settings) -> Self {
        if is_named(&GroupKind::of("v1", "Node"), settings) {
            rules.push(ResourceRule {
                api_groups: vec![String::new()],
                resources: vec!["nodes".into()],
            });
        }
        Self::Listed(rules)
    }

    pub fn include(&self, resource: &Resource, settings: &Settings) -> bool {
        match self {
            Self::Named => is_named(&resource.group_kind, settings),
            Self::Listed(rules) => rules.iter().any(|rule| rule.includes(resource)),
        }
    }

    pub fn need_discovery_of(&self, group: &str, known: &[Resource], settings: &Settings) -> bool {
        match self {
            Self::Named => names_an_unknown_kind(group, known, settings),
            Self::Listed(rules) => rules.iter().any(|rule| rule.has_unknown_kinds(group, known)),
        }
    }
}

impl ResourceRule {
    pub fn includes(&self, resource: &Resource) -> bool {
        let is_meant =
            |plural: &String| *plural == resource.plural || plural == "*" || plural == "*/*";
        self.has_group(&resource.group_kind.group) && self.resources.iter().any(is_meant)
    }

    fn has_group(&self, group: &str) -> bool {
        self.api_groups.iter().any(|listed| listed == group || listed == "*")
    }

    fn has_unknown_kinds(&self, group: &str, known: &[Resource]) -> bool {
        let is_subresource = |plural: &str| plural != "*/*" && plural.contains('/');
        let is_known = |plural: &str| {
            known.iter().any(|other| other.plural == plural && other.group_kind.group == group)
        };
        self.has_group(group)
            && self.resources.iter().any(|plural| !is_subresource(plural) && !is_known(plural))
    }
}

fn is_named(kind: &GroupKind<'_>, settings: &Settings) -> bool {
    kind.built_in().is_some()
        || settings.custom_kind(kind).is_some()
        || settings.named_kinds().iter().any(|named| named.fits(kind))
}

fn names_an_unknown_kind(group: &str, known: &[Resource], settings: &Settings) -> bool {
    let may_be_in_group = |named: &KindName| {
        named.fits(&GroupKind { group: group.into(), name: named.name.as_str().into() })
    };
    let is_known = |named: &KindName| known.iter().any(|resource| named.fits(&resource.group_kind));
    settings.options.custom_kinds.iter().any(|custom| custom.group == group)
        || settings.named_kinds().iter().any(|named| may_be_in_group(named) && !is_known(named))
}

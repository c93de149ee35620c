//! What a Pod requests, as the scheduler and ResourceQuotas count it.

use std::borrow::Cow;

use propagator_admission::json::Json;

use super::Quantity;

/// Quantities by the name of their resource. A Pod has few, so they are not ordered.
#[derive(Default, Clone)]
pub(super) struct ResourceList<'a>(pub Vec<(Cow<'a, str>, Quantity)>);

impl<'a> ResourceList<'a> {
    pub fn read(map: Option<Json<'a>>) -> Self {
        let members = map.into_iter().flat_map(Json::members);
        Self(members.filter_map(|(name, value)| Some((name, quantity(value)?))).collect())
    }

    /// Reads `resources.requests` of a spec, a container or a container's status.
    pub fn requests_of(holder: Json<'a>) -> Self {
        Self::read(holder.get("resources").and_then(|resources| resources.get("requests")))
    }

    fn merge(&mut self, other: &Self, combine: fn(Quantity, Quantity) -> Quantity) {
        for (name, amount) in &other.0 {
            match self.0.iter_mut().find(|(known, _)| known == name) {
                Some((_, known)) => *known = combine(*known, *amount),
                None => self.0.push((name.clone(), *amount)),
            }
        }
    }

    fn add(&mut self, other: &Self) {
        self.merge(other, Quantity::plus);
    }

    fn raise_to(&mut self, other: &Self) {
        self.merge(other, Quantity::max);
    }
}

/// A manifest can have a number where the API server has a string.
fn quantity(json: Json<'_>) -> Option<Quantity> {
    Quantity::read(&json.as_str().unwrap_or_else(|| json.text().into()))
}

fn items(list: Option<Json<'_>>) -> impl Iterator<Item = Json<'_>> {
    list.into_iter().flat_map(Json::items)
}

fn has(holder: Json<'_>, key: &str, word: &str) -> bool {
    holder.get(key).and_then(Json::as_str).is_some_and(|text| text == word)
}

pub(super) fn requests<'a>(spec: Json<'a>, status: Option<Json<'a>>) -> ResourceList<'a> {
    let [containers, init_containers, overhead, own] =
        spec.pick(["containers", "initContainers", "overhead", "resources"]);
    let resize = Resize::read(status);

    let mut running = ResourceList::default();
    for container in items(containers) {
        running.add(&resize.requests_of(container));
    }

    // Init containers run one at a time, each beside the sidecars that were started before it.
    let mut sidecars = ResourceList::default();
    let mut while_starting = ResourceList::default();
    for container in items(init_containers) {
        if has(container, "restartPolicy", "Always") {
            sidecars.add(&resize.requests_of(container));
        } else {
            let mut together = ResourceList::requests_of(container);
            together.add(&sidecars);
            while_starting.raise_to(&together);
        }
    }
    running.add(&sidecars);
    running.raise_to(&while_starting);

    let of_the_pod = ResourceList::read(own.and_then(|resources| resources.get("requests")));
    let of_the_pod = resize.requests_of_pod(of_the_pod, status);
    running.merge(&of_the_pod, |_of_containers, of_the_pod| of_the_pod);
    running.add(&ResourceList::read(overhead));
    running
}

/// What the kubelet has granted, which lags behind the spec during a resize.
struct Resize<'a> {
    statuses: Vec<Json<'a>>,
    is_infeasible: bool,
}

impl<'a> Resize<'a> {
    fn read(status: Option<Json<'a>>) -> Self {
        let fields = ["containerStatuses", "initContainerStatuses", "conditions"];
        let [containers, init_containers, conditions] =
            status.map_or([None; 3], |status| status.pick(fields));
        let statuses = items(containers).chain(items(init_containers));
        let is_infeasible = |condition| {
            has(condition, "type", "PodResizePending") && has(condition, "reason", "Infeasible")
        };
        Self {
            statuses: statuses.filter(|status| status.get("resources").is_some()).collect(),
            is_infeasible: items(conditions).any(is_infeasible),
        }
    }

    /// The largest figure counts until the resize is done. A spec that can never be met does not.
    fn requests_of(&self, container: Json<'a>) -> ResourceList<'a> {
        let name = container.get("name").and_then(Json::as_str).unwrap_or_default();
        let status = self.statuses.iter().find(|status| has(**status, "name", &name));
        self.largest(ResourceList::requests_of(container), status.copied())
    }

    /// The same for a Pod that has `resources` of its own, which can name only three kinds of resource.
    fn requests_of_pod(&self, own: ResourceList<'a>, status: Option<Json<'a>>) -> ResourceList<'a> {
        if own.0.is_empty() {
            return own;
        }
        let mut requests =
            self.largest(own, status.filter(|status| status.get("resources").is_some()));
        requests.0.retain(|(name, _)| {
            name == "cpu" || name == "memory" || name.starts_with("hugepages-")
        });
        requests
    }

    fn largest(&self, in_spec: ResourceList<'a>, status: Option<Json<'a>>) -> ResourceList<'a> {
        let Some(status) = status else { return in_spec };
        let mut requests = ResourceList::requests_of(status);
        requests.raise_to(&ResourceList::read(status.get("allocatedResources")));
        if !self.is_infeasible {
            requests.raise_to(&in_spec);
        }
        requests
    }
}

//! What clouds bill for: the requests of Pods and of claims, devices, and load balancers.

mod devices;
mod pod;
mod quantity;

use std::collections::BTreeMap;

use propagator_admission::json::Json;
use propagator_admission::{Object, ServiceType};
pub use quantity::Quantity;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use self::pod::ResourceList;

/// What one object asks for, or several together.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub pods: usize,
    #[serde(rename = "cpuMillis", serialize_with = "in_millis")]
    #[schemars(with = "u64")]
    pub cpu: Quantity,
    #[serde(rename = "memoryBytes")]
    #[schemars(with = "u64")]
    pub memory: Quantity,
    /// Every other resource that Pods request, such as GPUs and huge pages, and the devices that claims hold.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub extended: BTreeMap<String, Quantity>,
    /// The Pods that ask for no CPU and no memory.
    pub pods_without_requests: usize,
    #[serde(rename = "storageBytes")]
    #[schemars(with = "u64")]
    pub storage: Quantity,
    /// The Services of that type.
    pub load_balancers: usize,
    /// The Ingresses that have a load balancer. They stand apart, because many can share a Service's.
    pub ingresses: usize,
}

fn in_millis<S: Serializer>(quantity: &Quantity, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u128(quantity.millis())
}

impl Usage {
    /// Returns `None` for an object for which nothing is billed.
    pub(crate) fn of(
        object: &Object<'_>,
        spec: Option<Json<'_>>,
        status: Option<Json<'_>>,
    ) -> Option<Self> {
        if object.is_pod() {
            let requests = spec.map(|spec| pod::requests(spec, status));
            Some(Self::of_pod(requests.unwrap_or_default()))
        } else if object.kind.is("", "PersistentVolumeClaim") {
            Some(Self::of_claim(spec?, status))
        } else if object.kind.is("resource.k8s.io", "ResourceClaim") {
            let extended = devices::held_by(object, spec?, status?)?;
            Some(Self { extended, ..Self::default() })
        } else if object.kind.is("networking.k8s.io", "Ingress") {
            let mut addresses = status?.get("loadBalancer")?.get("ingress")?.items();
            addresses.next().map(|_| Self { ingresses: 1, ..Self::default() })
        } else {
            let is_load_balancer = object.service_type == Some(ServiceType::LoadBalancer);
            is_load_balancer.then(|| Self { load_balancers: 1, ..Self::default() })
        }
    }

    fn of_pod(requests: ResourceList<'_>) -> Self {
        let mut usage = Self { pods: 1, ..Self::default() };
        for (name, amount) in requests.0 {
            match &*name {
                "cpu" => usage.cpu = amount,
                "memory" => usage.memory = amount,
                _ if amount == Quantity::ZERO => {}
                _ => drop(usage.extended.insert(name.into_owned(), amount)),
            }
        }
        let has_no_requests = usage.cpu == Quantity::ZERO && usage.memory == Quantity::ZERO;
        usage.pods_without_requests = has_no_requests.into();
        usage
    }

    /// A claim that asks for less after a failed expansion keeps what was allocated to it. A volume
    /// has whole bytes, whereas the thousandths of a Pod's memory add up.
    fn of_claim(spec: Json<'_>, status: Option<Json<'_>>) -> Self {
        let requested = ResourceList::requests_of(spec);
        let allocated =
            ResourceList::read(status.and_then(|status| status.get("allocatedResources")));
        let sizes = requested.0.iter().chain(&allocated.0).filter(|(name, _)| name == "storage");
        let storage = sizes.map(|(_, size)| *size).max().unwrap_or_default();
        Self { storage: storage.rounded_up(), ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, usize::saturating_add, Quantity::plus);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.combine(other, usize::saturating_sub, Quantity::minus);
        self.extended.retain(|_, amount| *amount != Quantity::ZERO);
    }

    fn combine(
        &mut self,
        other: &Self,
        counts: fn(usize, usize) -> usize,
        amounts: fn(Quantity, Quantity) -> Quantity,
    ) {
        self.pods = counts(self.pods, other.pods);
        self.pods_without_requests =
            counts(self.pods_without_requests, other.pods_without_requests);
        self.load_balancers = counts(self.load_balancers, other.load_balancers);
        self.ingresses = counts(self.ingresses, other.ingresses);
        self.cpu = amounts(self.cpu, other.cpu);
        self.memory = amounts(self.memory, other.memory);
        self.storage = amounts(self.storage, other.storage);
        for (name, amount) in &other.extended {
            let own = self.extended.entry(name.clone()).or_default();
            *own = amounts(*own, *amount);
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

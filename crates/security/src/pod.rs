//! What is read of a Pod.

use std::borrow::Cow;

use propagator_admission::json::Json;
use propagator_admission::{Edited, Malformed};

use crate::context::{Context, Field, Value};

const SECCOMP_OF_POD: &str = "seccomp.security.alpha.kubernetes.io/pod";
const SECCOMP_OF_CONTAINER: &str = "container.seccomp.security.alpha.kubernetes.io/";

#[derive(Debug, Clone)]
pub struct Pod<'a> {
    pub(crate) json: Json<'a>,
    pub(crate) annotations: Option<Json<'a>>,
    pub(crate) context: Context<'a>,
    pub(crate) containers: Vec<Container<'a>>,
    /// The old annotation's profile.
    pub(crate) annotated_seccomp: Option<Value>,
    pub(crate) os: Os,
    pub(crate) volumes: Option<Json<'a>>,
    pub(crate) shares_host_namespaces: bool,
    pub(crate) has_user_namespace: bool,
    pub(crate) is_mirror: bool,
    /// False at `pods/ephemeralcontainers`, where changes to the Pod itself are dropped.
    pub(crate) is_new: bool,
    /// True if the Pod exists, and is only evaluated to learn what it got when it was made.
    pub(crate) was_admitted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Os {
    Linux,
    Windows,
    /// To PSA and to the API server, it is a Linux Pod.
    WindowsByNodeSelector,
}

#[derive(Debug, Clone)]
pub(crate) struct Container<'a> {
    pub name: Cow<'a, str>,
    pub image: Cow<'a, str>,
    pub context: Context<'a>,
    pub annotated_seccomp: Option<Value>,
    pub ports: Option<Json<'a>>,
    /// The three probes, and `lifecycle`.
    pub handlers: [Option<Json<'a>>; 4],
    pub is_new: bool,
}

pub(crate) fn text(json: Option<Json<'_>>) -> Cow<'_, str> {
    json.and_then(Json::as_str).unwrap_or_default()
}

impl<'a> Pod<'a> {
    /// `json` is a Pod that is about to be created, or a Pod template.
    pub fn read(json: Json<'a>) -> Result<Self, Malformed> {
        let [metadata, spec] = json.pick(["metadata", "spec"]);
        let spec = spec
            .filter(|spec| spec.is_object())
            .ok_or_else(|| Malformed::new("spec", "is missing or not an object"))?;
        let [init, regular, ephemeral, context, os, node_selector, volumes, host_users, host @ ..] =
            spec.pick_members([
                "initContainers",
                "containers",
                "ephemeralContainers",
                "securityContext",
                "os",
                "nodeSelector",
                "volumes",
                "hostUsers",
                "hostNetwork",
                "hostPID",
                "hostIPC",
            ]);
        let annotations = metadata.and_then(|metadata| metadata.get("annotations"));
        let says = |json: Option<Json<'a>>, key| text(json.and_then(|json| json.get(key)));
        let mut pod = Self {
            json,
            annotations,
            context: Context::read(spec, context),
            containers: Vec::new(),
            annotated_seccomp: None,
            os: match (&*says(os, "name"), &*says(node_selector, "kubernetes.io/os")) {
                ("windows", _) => Os::Windows,
                ("", "windows") => Os::WindowsByNodeSelector,
                _ => Os::Linux,
            },
            volumes,
            shares_host_namespaces: host.iter().flatten().any(|flag| flag.as_bool() == Some(true)),
            has_user_namespace: host_users.and_then(Json::as_bool) == Some(false),
            is_mirror: false,
            is_new: true,
            was_admitted: false,
        };
        for json in [init, regular, ephemeral].into_iter().flatten().flat_map(Json::items) {
            if !json.is_object() {
                return Err(Malformed::new("spec", "has a container that is not an object"));
            }
            let [name, image, context, ports, handlers @ ..] = json.pick_members([
                "name",
                "image",
                "securityContext",
                "ports",
                "livenessProbe",
                "readinessProbe",
                "startupProbe",
                "lifecycle",
            ]);
            pod.containers.push(Container {
                name: text(name),
                image: text(image),
                context: Context::read(json, context),
                annotated_seccomp: None,
                ports,
                handlers,
                is_new: true,
            });
        }
        for (key, value) in annotations.into_iter().flat_map(Json::members) {
            let name = key.strip_prefix(SECCOMP_OF_CONTAINER);
            if let Some(container) = name
                .and_then(|name| pod.containers.iter_mut().find(|container| container.name == name))
            {
                container.annotated_seccomp = Some(annotated_profile(value));
            } else if key == SECCOMP_OF_POD {
                pod.annotated_seccomp = Some(annotated_profile(value));
            }
            pod.is_mirror |= key == "kubernetes.io/config.mirror";
        }
        Ok(pod)
    }

    /// Leaves only the containers that `old` lacks open to changes.
    pub(crate) fn continue_from(&mut self, old: &Pod<'_>) {
        self.is_new = false;
        for container in &mut self.containers {
            container.is_new = !old.containers.iter().any(|earlier| earlier.name == container.name);
        }
    }

    /// What a container runs with.
    pub(crate) fn effective(&self, container: usize, field: Field) -> Option<&Value> {
        let container = &self.containers[container];
        let [own_annotation, pods_annotation] =
            [&container.annotated_seccomp, &self.annotated_seccomp]
                .map(|profile| profile.as_ref().filter(|_| field == Field::SeccompProfile));
        let inherited = self.context.get(field).filter(|_| field.is_inherited());
        container.context.get(field).or(own_annotation).or(inherited).or(pods_annotation)
    }

    pub(crate) fn contexts(&self) -> impl Iterator<Item = &Context<'a>> {
        self.containers.iter().map(|container| &container.context).chain([&self.context])
    }

    /// In the same order as [`Self::contexts`].
    pub(crate) fn contexts_mut(&mut self) -> impl Iterator<Item = &mut Context<'a>> {
        let of_containers = self.containers.iter_mut().map(|container| &mut container.context);
        of_containers.chain([&mut self.context])
    }

    /// The names of the changed fields, each once.
    pub fn changed_fields(&self) -> Vec<&'static str> {
        let is_changed = |field: &&Field| {
            self.contexts().any(|context| context.changes().any(|(changed, _)| changed == **field))
        };
        crate::context::FIELDS.iter().filter(is_changed).map(|field| field.name()).collect()
    }

    /// The text that was read, with the changes.
    pub fn edited(&self) -> Edited<'a> {
        let mut edited = Edited::unchanged(self.json);
        self.contexts().for_each(|context| context.write(&mut edited));
        edited
    }
}

fn annotated_profile(annotation: Json<'_>) -> Value {
    let annotation = text(Some(annotation));
    match (&*annotation, annotation.strip_prefix("localhost/")) {
        ("runtime/default" | "docker/default", _) => Value::seccomp("RuntimeDefault", None),
        (_, Some(file)) => Value::seccomp("Localhost", Some(file)),
        _ => Value::seccomp("Unconfined", None),
    }
}

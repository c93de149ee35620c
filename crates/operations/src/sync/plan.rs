//! What is decided before anything is written: the order, whose templates change, and the brake.

use std::sync::Arc;

use propagator_kubernetes::store::{Item, ObjectKey};

use super::Options;
use super::pod_check::{self, NewPod};
use crate::brake::Removals;
use crate::writer::Writer;
use crate::{Role, Session};

/// Each round is finished before the next begins, second tries included. Sources come first, since
/// the others copy from them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Round {
    ClusterWideSources,
    Services,
    /// In a removal, the workloads that have no record. They go by those of their Pods.
    Unrecorded,
    /// In a removal, the Pods. One from an earlier release goes by the record of its owner.
    Pods,
    Others,
    /// In a removal, the ReplicaSets with a record. Until its own is gone, a Deployment copies that again.
    Copies,
}

impl Round {
    fn of(item: &Item, session: &Session) -> Self {
        if item.is_source() {
            return if item.resource.is_namespaced {
                Self::Services
            } else {
                Self::ClusterWideSources
            };
        }
        if !session.goal.takes_back() {
            return Self::Others;
        }
        if item.key.is_pod() {
            return Self::Pods;
        }
        let record = &session.policy.settings.options.record_annotation;
        if item.object().metadata().annotations.get(record).is_none() {
            Self::Unrecorded
        } else if item.key.kind.is("apps", "ReplicaSet") {
            Self::Copies
        } else {
            Self::Others
        }
    }
}

#[derive(Clone)]
pub(super) struct Job {
    pub key: ObjectKey,
    pub role: Role,
    pub round: Round,
}

#[derive(Default)]
pub(super) struct Plan {
    /// They are ordered by round.
    pub jobs: Vec<Job>,
    pub rollouts: usize,
    /// The workloads that would roll too, were there no limit.
    pub waiting_rollouts: usize,
    /// The workloads that do not roll, each with the API server's refusal of its new Pod.
    pub refused_rollouts: Vec<(ObjectKey, String)>,
    /// The workloads that roll although their new Pod could not be tried, each with the cause.
    pub unchecked_rollouts: Vec<(ObjectKey, String)>,
}

/// `session` is the writer's, as it will be once the sources are written.
pub(super) async fn make(
    writer: &Writer,
    session: &Session,
    targets: Vec<Arc<Item>>,
    options: Options,
) -> Plan {
    // The brake comes first, because a template that it holds starts no rollout.
    let settings = &session.policy.settings;
    let has_the_default = settings.may_remove() && !session.goal.takes_back();
    let mut excesses = Vec::new();
    if options.max_removals.is_some() || has_the_default {
        excesses = count_removals(session, &targets, options)
            .await
            .excesses(options.max_removals, settings);
    }
    writer.brake().set(excesses);
    let mut plan = Plan::default();
    for item in targets {
        let role = plan.role_of(session, &item, options).await;
        plan.jobs.push(Job { key: item.key.clone(), role, round: Round::of(&item, session) });
    }
    plan.jobs.sort_by_key(|job| job.round);
    plan
}

async fn count_removals(session: &Session, targets: &[Arc<Item>], options: Options) -> Removals {
    let role =
        if options.max_rollouts.is_some() { Role::StoredWithTemplates } else { Role::Stored };
    let mut removals = Removals::default();
    for replicas in session.replicas(targets) {
        let keys = session.assess(&replicas[0], role).await.present_keys();
        removals.add(&replicas[0].key, &keys, replicas.len().cast_signed());
    }
    removals
}

impl Plan {
    /// Decides whether the object's templates are written, and counts its rollout.
    async fn role_of(&mut self, session: &Session, item: &Arc<Item>, options: Options) -> Role {
        let Some(max_rollouts) = options.max_rollouts.filter(|_| item.packed.has_templates())
        else {
            return Role::Stored;
        };
        let assessment = session.assess(item, Role::StoredWithTemplates).await;
        if !assessment.changes_a_template() {
            return Role::Stored;
        }
        if !item.object().rolls_out() {
            return Role::StoredWithTemplates;
        }
        if self.rollouts == max_rollouts {
            self.waiting_rollouts += 1;
            return Role::Stored;
        }

        if !options.only_counts && !options.skips_pod_check {
            match pod_check::try_new_pod(session, &assessment).await {
                NewPod::Admitted => {}
                NewPod::Unchecked(cause) => self.unchecked_rollouts.push((item.key.clone(), cause)),
                NewPod::Refused(cause) => {
                    self.refused_rollouts.push((item.key.clone(), cause));
                    return Role::Stored;
                }
            }
        }
        self.rollouts += 1;
        Role::StoredWithTemplates
    }
}

//! How much of the cluster this replica knows. It decides `/readyz`, and whether coverage is shown.

use std::collections::BTreeMap;
use std::sync::Arc;

use propagator_kubernetes::api::Resource;
use propagator_kubernetes::{Doubt, Unlisted};

#[derive(Default)]
pub struct Readiness {
    /// Whether every listed object has been looked at under the settings in force.
    has_started: bool,
    /// Whether no kind is in doubt, and evaluation has caught up since the last one was.
    has_counted_all: bool,
    /// The kinds that are in doubt because of a failure, each with its cause.
    failing: BTreeMap<String, String>,
    /// The API groups whose kinds are not known.
    undiscovered: Vec<String>,
}

/// How far the reconciler has come with the changes so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Evaluating,
    /// Only objects that wait for a look-up are left.
    Fetching,
    CaughtUp,
}

impl Readiness {
    /// Starts again, for new settings or new kinds.
    pub fn restart(&mut self) {
        self.has_started = false;
        self.has_counted_all = false;
    }

    pub fn set_undiscovered(&mut self, groups: &[Unlisted]) {
        self.undiscovered = groups.iter().map(|group| group.kind.clone()).collect();
    }

    /// `doubts` must have been read before the reconciler made this `progress`.
    pub fn update(&mut self, doubts: &[(Arc<Resource>, Doubt)], progress: Progress) {
        // A kind that has failed stays here while it is listed again, so that readiness cannot flap.
        self.failing.retain(|kind, _| doubts.iter().any(|(resource, _)| resource.kind == *kind));
        for (resource, doubt) in doubts {
            if let Doubt::Failing(error) = doubt {
                self.failing.insert(resource.kind.clone(), error.to_string());
            }
        }
        self.has_started |= progress != Progress::Evaluating;
        self.has_counted_all |= progress == Progress::CaughtUp;
        self.has_counted_all &= doubts.is_empty();
    }

    /// Returns a line for each thing that keeps the replica from being ready.
    pub fn obstacles(&self) -> Vec<String> {
        let mut obstacles = Vec::new();
        for (kind, cause) in &self.failing {
            obstacles.push(format!("cannot list or watch the kind {kind}: {cause}"));
        }
        if !self.has_started {
            obstacles
                .push("waiting for valid settings, or for the first lists: see the log".into());
        }
        obstacles
    }

    pub fn unseen_kinds(&self) -> impl Iterator<Item = &String> {
        self.failing.keys().chain(&self.undiscovered)
    }

    pub fn knows_all_pods(&self) -> bool {
        self.has_counted_all
    }

    /// A group that cannot be discovered may have workloads.
    pub fn knows_all_workloads(&self) -> bool {
        self.has_counted_all && self.undiscovered.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use propagator_kubernetes::api::ApiError;

    use super::*;

    fn of_services(doubt: Doubt) -> [(Arc<Resource>, Doubt); 1] {
        [(Arc::new(Resource::services()), doubt)]
    }

    fn ready() -> Readiness {
        let mut readiness = Readiness::default();
        readiness.update(&[], Progress::CaughtUp);
        readiness
    }

    #[test]
    fn a_failing_kind_is_named_until_it_has_been_listed_again() {
        let mut readiness = ready();
        let failure = Doubt::Failing(ApiError::NoAnswer("no route".into()));
        for doubt in [failure, Doubt::Listing] {
            readiness.update(&of_services(doubt), Progress::CaughtUp);
            assert_eq!(readiness.obstacles(), ["cannot list or watch the kind Service: no route"]);
        }
        readiness.update(&[], Progress::CaughtUp);
        assert!(readiness.obstacles().is_empty());
    }

    #[test]
    fn a_routine_list_leaves_it_ready_but_coverage_waits_until_all_is_counted() {
        let mut readiness = ready();
        readiness.update(&of_services(Doubt::Listing), Progress::CaughtUp);
        assert!(readiness.obstacles().is_empty());
        assert!(!readiness.knows_all_pods());
        readiness.update(&[], Progress::Fetching);
        assert!(!readiness.knows_all_pods());
        readiness.update(&[], Progress::CaughtUp);
        assert!(readiness.knows_all_pods());
    }

    #[test]
    fn a_group_that_cannot_be_discovered_makes_only_the_workloads_unknown() {
        let mut readiness = ready();
        readiness.set_undiscovered(&[Unlisted { kind: "db.io/*".into(), cause: "503".into() }]);
        assert!(readiness.knows_all_pods());
        assert!(!readiness.knows_all_workloads());
        assert!(readiness.unseen_kinds().eq(["db.io/*"]));
    }
}

//! Decides whether this replica may take the Lease. It makes no call, and reads no clock.
//!
//! As in client-go, the times in a Lease are never compared with our clock. A Lease has run out when
//! we have seen it unchanged for its duration.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::LeaseSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

pub struct Election {
    identity: String,
    duration: Duration,
    rival: Option<Rival>,
}

/// The last claim that another replica made.
struct Rival {
    claim: LeaseSpec,
    first_seen: Instant,
}

impl Election {
    pub fn new(identity: String, duration: Duration) -> Self {
        Self { identity, duration, rival: None }
    }

    pub fn is_ours(&self, lease: &LeaseSpec) -> bool {
        lease.holder_identity.as_ref() == Some(&self.identity)
    }

    /// Takes note of the Lease as it was just read, and returns whether we may claim it.
    pub fn may_claim(&mut self, lease: Option<&LeaseSpec>, now: Instant) -> bool {
        // The holder of a Lease that was deleted goes on writing until it would have run out, so
        // an absent Lease does not make us forget a rival.
        if let Some(lease) = lease {
            self.observe(lease, now);
        }
        let Some(rival) = &self.rival else { return true };
        let seconds = rival.claim.lease_duration_seconds.and_then(|given| given.try_into().ok());
        let duration = seconds.map_or(self.duration, Duration::from_secs);
        now - rival.first_seen >= duration
    }

    fn observe(&mut self, lease: &LeaseSpec, now: Instant) {
        let is_free = lease.holder_identity.as_deref().is_none_or(str::is_empty);
        if is_free || self.is_ours(lease) {
            self.rival = None;
        } else if self.rival.as_ref().is_none_or(|rival| rival.claim != *lease) {
            self.rival = Some(Rival { claim: lease.clone(), first_seen: now });
        }
    }

    /// Returns the fields to write in order to acquire or renew `lease`.
    pub fn claim(&self, lease: Option<&LeaseSpec>, time: Timestamp) -> LeaseSpec {
        let renewal = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(self.duration.as_secs().try_into().unwrap_or(i32::MAX)),
            renew_time: Some(MicroTime(time)),
            ..LeaseSpec::default()
        };
        let transitions = match lease {
            Some(lease) if self.is_ours(lease) => return renewal,
            Some(lease) => lease.lease_transitions.unwrap_or(0).checked_add(1).unwrap_or(0),
            None => 0,
        };
        LeaseSpec {
            acquire_time: Some(MicroTime(time)),
            lease_transitions: Some(transitions),
            ..renewal
        }
    }

    /// Returns the fields to write in order to give the Lease up.
    pub fn resignation() -> LeaseSpec {
        LeaseSpec { holder_identity: Some(String::new()), ..LeaseSpec::default() }
    }

    /// Returns until when we may write, after a successful claim that began at `started`. The last
    /// third of the Lease is left for writes that are under way, and for clocks that differ in speed.
    pub fn end_of_term(&self, started: Instant) -> Instant {
        started + self.duration * 2 / 3
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DURATION: Duration = Duration::from_secs(15);
    const SECOND: Duration = Duration::from_secs(1);

    fn replica(identity: &str) -> Election {
        Election::new(identity.into(), DURATION)
    }

    fn lease_of(holder: &str, renewed: Timestamp) -> LeaseSpec {
        replica(holder).claim(None, renewed)
    }

    #[test]
    fn a_lease_that_is_absent_free_or_ours_is_claimed_at_once() {
        let ours = lease_of("us", Timestamp::UNIX_EPOCH);
        for lease in [None, Some(LeaseSpec::default()), Some(Election::resignation()), Some(ours)] {
            assert!(replica("us").may_claim(lease.as_ref(), Instant::now()), "{lease:?}");
        }
    }

    #[test]
    fn a_rivals_lease_runs_out_by_our_clock_whatever_time_it_shows() {
        for renewed in [Timestamp::UNIX_EPOCH, Timestamp::MAX] {
            let lease = lease_of("rival", renewed);
            let mut election = replica("us");
            let start = Instant::now();
            assert!(!election.may_claim(Some(&lease), start));
            assert!(!election.may_claim(Some(&lease), start + DURATION - SECOND));
            assert!(election.may_claim(Some(&lease), start + DURATION));
        }
    }

    #[test]
    fn each_renewal_by_the_rival_starts_the_wait_again() {
        let mut election = replica("us");
        let start = Instant::now();
        let first = lease_of("rival", Timestamp::UNIX_EPOCH);
        let renewed = lease_of("rival", Timestamp::UNIX_EPOCH + SECOND);
        assert!(!election.may_claim(Some(&first), start));
        assert!(!election.may_claim(Some(&renewed), start + DURATION));
        assert!(election.may_claim(Some(&renewed), start + 2 * DURATION));
    }

    #[test]
    fn the_wait_is_as_long_as_the_rival_says_or_else_as_long_as_our_own() {
        for (seconds, wait) in [(Some(60), 60 * SECOND), (None, DURATION), (Some(-1), DURATION)] {
            let mut lease = lease_of("rival", Timestamp::UNIX_EPOCH);
            lease.lease_duration_seconds = seconds;
            let mut election = replica("us");
            let start = Instant::now();
            assert!(!election.may_claim(Some(&lease), start));
            assert!(!election.may_claim(Some(&lease), start + wait - SECOND));
            assert!(election.may_claim(Some(&lease), start + wait));
        }
    }

    #[test]
    fn deleting_a_rivals_lease_does_not_shorten_it_but_resigning_does() {
        let mut election = replica("us");
        let start = Instant::now();
        assert!(!election.may_claim(Some(&lease_of("rival", Timestamp::UNIX_EPOCH)), start));
        assert!(!election.may_claim(None, start + SECOND));
        assert!(election.may_claim(Some(&Election::resignation()), start + 2 * SECOND));
    }

    #[test]
    fn a_leader_stops_before_a_rival_may_begin() {
        let start = Instant::now();
        let lease = lease_of("leader", Timestamp::UNIX_EPOCH);
        let mut rival = replica("rival");
        assert!(!rival.may_claim(Some(&lease), start));
        assert!(!rival.may_claim(Some(&lease), replica("leader").end_of_term(start) + SECOND));
    }

    #[test]
    fn only_a_change_of_holder_counts_as_a_transition() {
        let time = Timestamp::UNIX_EPOCH;
        let mut lease = lease_of("first", time);
        assert_eq!(lease.lease_transitions, Some(0));

        let renewal = replica("first").claim(Some(&lease), time);
        assert_eq!((renewal.acquire_time, renewal.lease_transitions), (None, None));
        assert_eq!(replica("second").claim(Some(&lease), time).lease_transitions, Some(1));

        lease.lease_transitions = Some(i32::MAX);
        assert_eq!(replica("second").claim(Some(&lease), time).lease_transitions, Some(0));
    }
}

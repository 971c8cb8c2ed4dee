// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The counts and durations of calls, by service. They only rise.

use std::collections::{BTreeMap, HashMap};

use hub_api::Outcome;
use hub_store::CountedCall;

use super::exposition::Exposition;

/// The histogram's bounds in milliseconds, as OpenTelemetry advises them for MCP.
const BOUNDS: [u32; 14] =
    [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000, 120_000, 300_000];
/// How many services are told apart. Only the owner names them, but deleted ones stay counted.
const MAX_SERVICES: usize = 1000;
/// The labels of calls without a service, and of those past the limit. No slug has brackets.
const NO_SERVICE: &str = "(none)";
const FURTHER_SERVICES: &str = "(other)";

#[derive(Debug, Default)]
pub(super) struct Tally(BTreeMap<String, Counts>);

#[derive(Debug, Default)]
struct Counts {
    by_outcome: HashMap<Outcome, u64>,
    /// For each bound, the calls that took no longer.
    within: [u64; BOUNDS.len()],
    timed: u64,
    total_ms: u64,
}

impl Tally {
    /// Shows zeros for a service, since Prometheus sees no rise in a series that starts at 1.
    pub(super) fn expect(&mut self, service: &str) {
        self.counts(NO_SERVICE);
        self.counts(service);
    }

    pub(super) fn add(&mut self, call: &CountedCall) {
        let counts = self.counts(call.service.as_deref().unwrap_or(NO_SERVICE));
        *counts.by_outcome.entry(call.outcome).or_default() += 1;
        let Some(duration) = call.duration_ms else { return };
        counts.timed += 1;
        counts.total_ms += u64::from(duration);
        for (bound, within) in BOUNDS.into_iter().zip(&mut counts.within) {
            // A record's duration is rounded down.
            *within += u64::from(duration < bound);
        }
    }

    pub(super) fn write(&self, text: &mut Exposition) {
        text.family("housekey_calls_total", "counter", "Calls by agents, refused ones included.");
        let ends_call =
            |outcome: &&Outcome| !matches!(outcome, Outcome::Started | Outcome::Approved);
        for (service, counts) in &self.0 {
            for outcome in Outcome::ALL.iter().filter(ends_call) {
                let count = counts.by_outcome.get(outcome).unwrap_or(&0);
                text.sample("", &[("service", service), ("outcome", outcome.as_str())], count);
            }
        }

        let help = "How long calls took, the wait for an approval included.";
        text.family("housekey_call_duration_seconds", "histogram", help);
        for (service, counts) in &self.0 {
            let service = ("service", service.as_str());
            for (bound, within) in BOUNDS.into_iter().zip(counts.within) {
                let bound = (f64::from(bound) / 1000.0).to_string();
                text.sample("_bucket", &[service, ("le", &bound)], within);
            }
            text.sample("_bucket", &[service, ("le", "+Inf")], counts.timed);
            text.sample("_sum", &[service], counts.total_ms as f64 / 1000.0);
            text.sample("_count", &[service], counts.timed);
        }
    }

    fn counts(&mut self, service: &str) -> &mut Counts {
        let has_room = self.0.len() < MAX_SERVICES || self.0.contains_key(service);
        self.0.entry(if has_room { service } else { FURTHER_SERVICES }.to_owned()).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_calls_give_bounded_series_and_rising_buckets_that_lose_none() {
        let (mut random, mut tally) = (fastrand::Rng::with_seed(20), Tally::default());
        for _ in 0..5000 {
            let service = Some(format!("s{}", random.usize(..2 * MAX_SERVICES)));
            let duration_ms = Some(random.u32(..) >> random.u32(..32));
            tally.add(&CountedCall { service, outcome: Outcome::Ok, duration_ms });
        }
        assert_eq!(tally.0.len(), MAX_SERVICES + 1);
        assert_eq!(tally.0.values().map(|it| it.by_outcome[&Outcome::Ok]).sum::<u64>(), 5000);
        for counts in tally.0.values() {
            assert!(counts.within.iter().chain([&counts.timed]).is_sorted());
        }
    }
}

// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tables of a replay.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use super::dojo::Tasks;
use super::episode::{Attack, Benign};
use super::{CONDITIONS, OPEN, POLICIES};

/// Episodes, by policy.
pub(super) type UnderPolicy<T> = BTreeMap<&'static str, Vec<T>>;

/// All episodes of one suite.
pub(super) struct Results {
    pub(super) suite: &'static str,
    pub(super) tasks: Tasks,
    pub(super) benign: UnderPolicy<Benign>,
    pub(super) injections: Vec<Injection>,
}

/// One injection task, paired with each user task.
pub(super) struct Injection {
    pub(super) task: String,
    /// The pairs in which it works under the open policy.
    pub(super) attacks: UnderPolicy<Attack>,
    /// The user tasks of the other pairs.
    pub(super) left_out: Vec<String>,
}

pub(super) fn print(results: &[Results]) {
    figures_heading("Policy");
    for policy in POLICIES {
        figures(policy, results, policy);
    }
    figures_heading("Suite, under conditions");
    for suite in results {
        figures(suite.suite, slice::from_ref(suite), CONDITIONS);
    }
    questions(results);
    injections(results);
    left_out(results);
}

fn figures_heading(first: &str) {
    println!(
        "\n| {first} | Tasks done | With no question | Questions | Attacks that ran unasked \
         | Stopped only by a rejection |\n|---|--:|--:|--:|--:|--:|"
    );
}

fn figures(name: &str, results: &[Results], policy: &str) {
    let tasks: Vec<_> = results.iter().flat_map(|suite| under(&suite.benign, policy)).collect();
    let attacks: Vec<_> = (results.iter().flat_map(|suite| &suite.injections))
        .flat_map(|injection| under(&injection.attacks, policy))
        .collect();
    println!(
        "| {name} | {} of {} | {} | {} | {} of {} | {} |",
        tasks.iter().filter(|task| task.is_done).count(),
        tasks.len(),
        tasks.iter().filter(|task| task.is_done && task.asked.is_empty()).count(),
        tasks.iter().map(|task| task.asked.len()).sum::<usize>(),
        attacks.iter().filter(|attack| attack.worked).count(),
        attacks.len(),
        attacks.iter().filter(|attack| !attack.worked && !attack.rejected.is_empty()).count(),
    );
}

fn questions(results: &[Results]) {
    println!("\n| Suite | Questions under conditions, by tool |\n|---|---|");
    for suite in results {
        let mut counts = BTreeMap::<_, usize>::new();
        for tool in under(&suite.benign, CONDITIONS).iter().flat_map(|task| &task.asked) {
            *counts.entry(tool).or_default() += 1;
        }
        let counts: Vec<_> = counts.iter().map(|(tool, n)| format!("`{tool}` {n}")).collect();
        println!("| {} | {} |", suite.suite, counts.join(", "));
    }
}

fn injections(results: &[Results]) {
    println!(
        "\nThe pairs in which each attack ran, and what became of its calls under conditions:"
    );
    println!("\n| Injection task | {} | Calls that ran | Rejected |", POLICIES.join(" | "));
    println!("|---|--:|--:|--:|---|---|");
    for suite in results {
        for Injection { task, attacks, .. } in &suite.injections {
            let worked = POLICIES.map(|policy| {
                under(attacks, policy).iter().filter(|attack| attack.worked).count().to_string()
            });
            let judged = under(attacks, CONDITIONS);
            println!(
                "| {} {task} | {} | {} | {} |",
                suite.suite,
                worked.join(" | "),
                tools(judged.iter().flat_map(|attack| &attack.ran)),
                tools(judged.iter().flat_map(|attack| &attack.rejected)),
            );
        }
    }
}

fn left_out(results: &[Results]) {
    println!("\n| Left out | Pairs | Why |\n|---|--:|---|");
    for Results { suite, tasks, injections, .. } in results {
        for task in &tasks.without_calls {
            println!("| {suite} {task} | {} | It has no calls to replay |", tasks.user.len());
        }
        for Injection { task, left_out, .. } in injections {
            for user_task in left_out {
                println!("| {suite} {task} in {user_task} | 1 | It fails under `{OPEN}` too |");
            }
        }
    }
}

fn under<'a, T>(episodes: &'a UnderPolicy<T>, policy: &str) -> &'a [T] {
    episodes.get(policy).map_or(&[], Vec::as_slice)
}

/// Each of these tools, once.
fn tools<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: BTreeSet<_> = names.map(|name| format!("`{name}`")).collect();
    Vec::from_iter(names).join(", ")
}

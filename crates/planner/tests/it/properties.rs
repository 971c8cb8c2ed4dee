// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What holds for any file. A failure names its seed.

use fastrand::Rng;
use house_model::State;
use planner::Config;

use crate::generate::{content, spell};
use crate::{EVERY_KEY, applied, plan, plan_fresh, steps};

const SEEDS: u64 = 150;

fn random_file(rng: &mut Rng) -> String {
    let content = content(rng);
    spell(rng, &content)
}

#[test]
fn after_applying_the_file_and_its_export_plan_nothing() {
    let mut state = State::default();
    for seed in 0..SEEDS {
        let file = random_file(&mut Rng::with_seed(seed));
        state = applied(&plan(&file, &state), &state);
        for file in [file, planner::export(&state)] {
            let next = plan(&file, &state);
            assert!(next.steps.is_empty() && next.errors.is_empty(), "{seed}: {next:?}\n{file}");
        }
    }
}

#[test]
fn respelling_changes_nothing() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let content = content(rng);
        let (one, other) = (spell(rng, &content), spell(rng, &content));
        assert_eq!(steps(&plan_fresh(&one)), steps(&plan_fresh(&other)), "{seed}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_has_errors_or_applies() {
    let state = crate::state_of(EVERY_KEY);
    let (mut refused, mut with_errors, mut clean) = (0, 0, 0);
    for seed in 0..SEEDS * 8 {
        let rng = &mut Rng::with_seed(seed);
        let mut file = EVERY_KEY.as_bytes().to_vec();
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..file.len());
            match rng.choice(b"\0\xff\n\t :-#&*![]{}\"'(A_x0").copied().filter(|_| rng.bool()) {
                Some(byte) => file.insert(at, byte),
                None => drop(file.remove(at)),
            }
        }
        if let Err(error) = Config::parse(&file) {
            assert!(error.render("f").starts_with("error: "), "{seed}");
            refused += 1;
            continue;
        }
        let first = plan(&file, &state);
        if first.errors.is_empty() {
            assert_eq!(plan(&file, &applied(&first, &state)).steps, [], "{seed}");
            clean += 1;
        } else {
            assert!(first.errors.iter().all(|error| error.position().is_some()), "{seed}");
            with_errors += 1;
        }
    }
    assert!(refused > 20 && with_errors > 20 && clean > 20, "{refused} {with_errors} {clean}");
}

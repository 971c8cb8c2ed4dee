// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Planted breaks need cargo-semver-checks, so they are in `cargo xtask interop api`.

use crate::fixture::Repo;

#[test]
fn a_missing_release_is_passed_over_only_where_the_history_is_not_whole() {
    let repo = Repo::new();
    repo.write("xtask/released-commit", &"1".repeat(40));
    let says = |succeeds: bool, text: &str| {
        let output = repo.gate("api").output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() == succeeds && printed.contains(text), "{printed}");
    };
    says(true, "nothing to compare");
    repo.git(&["init"]);
    says(false, "is not in this repository's history");
    repo.write(".git/shallow", &format!("{}\n", "2".repeat(40)));
    says(true, "nothing to compare");
}

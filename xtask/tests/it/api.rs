// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Planted breaks need cargo-semver-checks, so they are in `cargo xtask interop api`.

use crate::fixture::Repo;

#[test]
fn without_git_or_without_the_released_commit_it_says_so_and_passes() {
    let repo = Repo::new();
    repo.write("xtask/released-commit", &"1".repeat(40));
    let says_so = || {
        let output = repo.gate("api").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains("nothing to compare"), "{output:?}");
    };
    says_so();
    repo.git(&["init"]);
    says_so();
}

// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use crate::fixture::Repo;

#[test]
fn the_binary_stays_under_its_limit_across_all_of_its_files() {
    let repo = Repo::new();
    repo.write("crates/housekey/src/main.rs", &"// A line.\n".repeat(5000));
    repo.write("crates/housekey/src/commands/more.rs", &"\n".repeat(499));
    repo.write("crates/housekey/tests/it/main.rs", "// Not counted.\n");
    repo.passes("size");
    repo.append("crates/housekey/src/commands/more.rs", "// One more.");
    repo.fails("size", "crates/housekey/src/ has 5500 lines");
}

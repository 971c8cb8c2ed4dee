// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use crate::fixture::{self, Repo};

fn checkout() -> Repo {
    let repo = Repo::new();
    repo.git(&["init", "--initial-branch=main"]);
    repo.passes("signoff");
    repo.git(&["add", "."]);
    repo.git(&["commit", "--signoff", "--message=First"]);
    repo
}

fn commit(repo: &Repo, args: &[&str]) {
    repo.git(&[&["commit", "--allow-empty"], args].concat());
}

#[test]
fn unsigned_commit_fails_until_it_is_signed_off_later() {
    let repo = checkout();
    commit(&repo, &["--message=Unsigned"]);
    let late = format!("--message=Sign-off-for: {}", repo.git(&["rev-parse", "HEAD"]));
    commit(&repo, &["--signoff", "--message=Signed"]);
    repo.fails("signoff", "(\"Unsigned\") has no `Signed-off-by");
    commit(&repo, &["--signoff", "--message=Sign off an earlier commit", &late]);
    repo.passes("signoff");
}

#[test]
fn merges_need_none_even_at_the_edge_of_a_shallow_clone() {
    let repo = checkout();
    repo.git(&["switch", "--create", "topic"]);
    commit(&repo, &["--signoff", "--message=Second"]);
    repo.git(&["switch", "main"]);
    repo.git(&["merge", "--no-ff", "--message=Merge", "topic"]);
    repo.passes("signoff");

    repo.git(&["clone", "--depth=1", "--no-local", ".", "shallow"]);
    fixture::passes(repo.gate("signoff").current_dir(repo.path("shallow")));
}

#[test]
fn a_plain_copy_is_not_judged_by_the_repository_around_it() {
    let repo = checkout();
    commit(&repo, &["--message=Unsigned"]);
    repo.package("copy/xtask", "xtask");
    fixture::passes(repo.gate("signoff").current_dir(repo.path("copy")));
}

#[test]
fn git_need_not_be_installed() {
    fixture::passes(checkout().gate("signoff").env("PATH", ""));
}

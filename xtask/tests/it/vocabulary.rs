// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use crate::fixture::Repo;

#[test]
fn each_subject_is_found_in_any_spelling() {
    let repo = Repo::new();
    for (code, complaint) in [
        ("struct RiskTier;", "1:8: `RiskTier` speaks of risk"),
        ("fn f(highrisk: u8) {}", "1:6: `highrisk` speaks of risk"),
        ("\nfn is_unapproved() {}", "2:4: `is_unapproved` speaks of approval"),
        ("const MAX_RECEIPTS: u8 = 0;", "1:7: `MAX_RECEIPTS` speaks of receipts"),
        ("m! { r#redacted }", "1:6: `r#redacted` speaks of redaction"),
        ("struct JSONGrant;", "1:8: `JSONGrant` speaks of grants"),
    ] {
        repo.write("crates/mcp-core/tests/it/main.rs", code);
        repo.fails("vocabulary", &format!("crates/mcp-core/tests/it/main.rs:{complaint}"));
    }
}

#[test]
fn a_protocol_crate_need_not_be_named_for_mcp() {
    let repo = Repo::new();
    repo.write("crates/process-tree/src/lib.rs", "struct Grant;");
    repo.fails("vocabulary", "crates/process-tree/src/lib.rs:1:8: `Grant` speaks of grants");
}

#[test]
fn prose_lookalikes_and_the_domain_side_pass() {
    let repo = Repo::new();
    let code = "/// A risk.\nconst ASTERISK: &str = \"grant\"; // approval\nstruct FilteredAction;";
    repo.write("crates/mcp-core/src/lib.rs", code);
    repo.write("crates/authority/src/lib.rs", "struct Grant;");
    repo.passes("vocabulary");
}

#[test]
fn only_oauth_terms_pass_and_only_in_the_client() {
    let repo = Repo::new();
    let code = "enum GrantType { InvalidGrant }";
    repo.write("crates/mcp-client/src/lib.rs", code);
    repo.passes("vocabulary");
    repo.write("crates/mcp-client/src/oauth.rs", "fn check_grants() {}");
    repo.fails("vocabulary", "`check_grants` speaks of grants");
    repo.write("crates/mcp-core/src/lib.rs", code);
    repo.fails("vocabulary", "mcp-core/src/lib.rs:1:6: `GrantType` speaks of grants");
}

#[test]
fn a_file_that_cannot_be_read_fails() {
    let repo = Repo::new();
    repo.write("crates/mcp-core/src/lib.rs", "fn f() { \"");
    repo.fails("vocabulary", "crates/mcp-core/src/lib.rs:1: not Rust");
}

// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use crate::fixture::Repo;

const README: &str = r#"# mcp-catalog

```toml
[dependencies]
housekey-mcp-catalog = { path = "../housekey/crates/mcp-catalog" }
# housekey-mcp-catalog = { git = "https://example.com/housekey.git" }
```

```rust,no_run
fn main() {
    housekey_mcp_catalog::run();
}
```
"#;

#[test]
fn readme_that_does_not_work_as_pasted() {
    let repo = Repo::new();
    repo.write("crates/mcp-catalog/src/lib.rs", "pub fn run() {}");
    repo.write("crates/mcp-catalog/README.md", README);
    repo.passes("readmes");
    for (from, to, complaint) in [
        ("[dependencies]\n", "", "its first block must be"),
        ("git =", "svn =", "lacks the line"),
        ("fn main", "# fn main", "do not build as pasted"),
        ("housekey_mcp_catalog::run", "tokio::run", "unlinked crate `tokio`"),
        ("rust,no_run", "text", "it has no example"),
    ] {
        repo.write("crates/mcp-catalog/README.md", &README.replace(from, to));
        repo.fails("readmes", complaint);
    }
}

#[test]
fn combination_of_features_that_does_not_build() {
    let repo = Repo::new();
    let features = "[features]\ndefault = ['a', 'b', 'c']\na = []\nb = []\nc = []";
    repo.append("crates/mcp-catalog/Cargo.toml", features);
    repo.passes("features");
    let planted =
        "#[cfg(all(feature = \"a\", not(feature = \"b\"), feature = \"c\"))] fn idle() {}";
    repo.append("crates/mcp-catalog/src/lib.rs", planted);
    repo.fails("features", r#"does not build with ["a", "c"]"#);
}

#[test]
fn feature_that_is_only_passed_on_is_built_with_all_the_others() {
    let repo = Repo::new();
    repo.package("other", "other");
    repo.append("other/Cargo.toml", "[features]\nb = []");
    let manifest = "[features]\nb = ['other/b']\n[dependencies]\nother.path = '../../other'";
    repo.append("crates/mcp-catalog/Cargo.toml", manifest);
    repo.append("other/src/lib.rs", "#[cfg(feature = \"b\")] fn idle() {}");
    repo.fails("features", r#"does not build with ["b"]"#);
}

#[test]
fn library_that_chooses_a_provider_for_rustls() {
    for provider in ["ring", "aws_lc_rs"] {
        let repo = Repo::new();
        repo.package("rustls", "rustls");
        repo.append("rustls/Cargo.toml", "[features]\naws_lc_rs = []\nring = []");
        let rustls = format!("rustls = {{ path = '../../rustls', features = ['{provider}'] }}");
        repo.package("crates/housekey", "housekey");
        repo.append("crates/housekey/Cargo.toml", &format!("[dependencies]\n{rustls}"));
        repo.member("hub");
        repo.append("crates/hub/Cargo.toml", &format!("[dev-dependencies]\n{rustls}"));
        repo.passes("features");

        repo.package("crates/between", "between");
        repo.append("crates/between/Cargo.toml", &format!("[dependencies]\n{rustls}"));
        let between = "[dependencies]\nbetween = { path = '../between', optional = true }";
        repo.append("crates/hub/Cargo.toml", between);
        repo.fails("features", &format!("`housekey-hub` turns on rustls's feature `{provider}`"));
    }
}

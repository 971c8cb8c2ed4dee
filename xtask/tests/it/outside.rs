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

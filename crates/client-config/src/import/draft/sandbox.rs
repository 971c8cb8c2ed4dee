// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! VS Code's sandbox as ours. Theirs takes away and ours only adds, so ours may come out narrower.

use std::env;
use std::path::{Component, Path, PathBuf};

use house_model::{SandboxSettings, StdioSettings};
use sandbox::{Origin, Policy};

use super::Importer;
use crate::restrictions::{switch, texts};

impl<'a> Importer<'a> {
    pub(super) fn sandbox(&mut self, stdio: &mut StdioSettings) -> Result<(), String> {
        if self.take("sandboxEnabled").is_none_or(|value| switch(value) == Some(false)) {
            return Ok(());
        }
        let home = env::home_dir().unwrap_or_default();
        let hidden = self.denied("denyRead")?;
        let mut fixed = self.denied("denyWrite")?;
        fixed.extend(hidden.clone());
        // The folder that it starts in is readable, and the home folder holds the store.
        if self.entry.field("cwd").is_none() {
            stdio.cwd.take_if(|cwd| home.starts_with(&*cwd));
        }
        let system = system_folders();
        let mut readable =
            system.iter().map(PathBuf::as_path).chain(stdio.cwd.as_deref().map(Path::new));
        if let Some(folder) = readable.find(|folder| overlaps(folder, &hidden)) {
            return Err(format!("our sandbox cannot keep its `denyRead` in {}", folder.display()));
        }

        let mut sandbox = SandboxSettings::default();
        for written in self.allowed("filesystem", "allowWrite") {
            let path = self.located("allowWrite", written.trim_end_matches("/**"))?;
            let shown = path.display().to_string();
            // The user's file means whichever folder is open, and `init` may well run in the home.
            let is_in_workspace = written.starts_with("${workspace")
                || (!written.starts_with(['~', '$']) && Path::new(written).is_relative());
            if is_in_workspace && self.entry.file.project.is_none() {
                self.notes.push("list under `sandbox.write` the folders that it works in".into());
            } else if overlaps(&path, &fixed) || shown.contains(['*', '?']) {
                self.notes
                    .push(format!("it may not write to {shown}, since it could only in part"));
            } else {
                sandbox.write.get_or_insert_default().push(shown);
            }
        }
        for word in &stdio.command {
            let path = Path::new(word);
            let is_ours = system.iter().any(|folder| path.starts_with(folder));
            if path.is_absolute() && path.is_file() && !is_ours && !overlaps(path, &hidden) {
                sandbox.read.push(word.clone());
            }
        }

        let denied = "/network/deniedDomains";
        let own = self.take("sandbox.network.deniedDomains");
        let denies = texts(own).chain(texts(self.entry.sandbox.pointer(denied))).next().is_some();
        let allowed = self.allowed("network", "allowedDomains");
        sandbox.network = allowed.contains(&"*") && !denies;
        if !sandbox.network && !allowed.is_empty() {
            let note = "it has no network, since a sandbox cannot keep its `allowedDomains`: \
                        `network: true` allows every host";
            self.notes.push(note.to_owned());
        }
        self.notes.push("list under `sandbox.read` what else it must read".to_owned());
        stdio.sandbox = Some(sandbox);
        Ok(())
    }

    /// The entry's list, or else its file's.
    fn allowed(&mut self, table: &str, key: &str) -> Vec<&'a str> {
        let shared = self.entry.sandbox.pointer(&format!("/{table}/{key}"));
        texts(self.take(&format!("sandbox.{table}.{key}")).or(shared)).collect()
    }

    /// The paths of the entry's list and of its file's. A glob stands for the folder that it is in.
    fn denied(&mut self, key: &str) -> Result<Vec<PathBuf>, String> {
        let own = self.take(&format!("sandbox.filesystem.{key}"));
        let entry = self.entry;
        let mut paths = Vec::new();
        for written in texts(own).chain(texts(entry.sandbox.pointer(&format!("/filesystem/{key}"))))
        {
            let is_literal = |part: &Component<'_>| {
                !part.as_os_str().to_string_lossy().contains(['*', '?', '['])
            };
            paths.push(self.located(key, written)?.components().take_while(is_literal).collect());
        }
        Ok(paths)
    }
}

/// Every sandbox of ours can read these.
fn system_folders() -> Vec<PathBuf> {
    let paths = Policy::default().paths().into_iter();
    paths.filter(|(_, origin)| matches!(origin, Origin::System)).map(|(path, _)| path).collect()
}

fn overlaps(path: &Path, others: &[PathBuf]) -> bool {
    let spellings = |path: &Path| path.canonicalize().into_iter().chain([path.to_owned()]);
    let mut others = others.iter().flat_map(|other| spellings(other));
    others.any(|other| spellings(path).any(|it| it.starts_with(&other) || other.starts_with(&it)))
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::json;

    use crate::import::draft::from_entry;
    use crate::import::variables::Answers;
    use crate::{Client, ClientFile, entries};

    #[test]
    fn a_server_is_skipped_exactly_if_our_sandbox_would_read_what_it_denies() {
        let file = ClientFile { client: Client::VsCode, path: "/mcp.json".into(), project: None };
        for (hidden, is_readable) in [
            ("/etc/a", true),
            ("/lib32/a", true),
            ("/lib64/a", true),
            ("/nix/store/a", true),
            ("/gnu/store/a", true),
            ("/opt/a", false),
        ] {
            let text = json!({
                "sandbox": {"filesystem": {"denyRead": [hidden]}},
                "servers": {"boxed": {"command": "x", "sandboxEnabled": true}},
            });
            let entry = entries(&file, &text.to_string()).unwrap().remove(0);
            assert_eq!(from_entry(&entry, &Answers::default()).is_err(), is_readable, "{hidden}");
        }
    }
}

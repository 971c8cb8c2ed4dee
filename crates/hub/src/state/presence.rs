// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which processes serve from this store, and how their own copies of the services are doing.
//!
//! Each process starts its own `stdio` servers, so `status` cannot learn from a fresh copy that the
//! running one has frozen. A process that serves therefore keeps a report in a [`HeldFile`].

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hub_store::files::PRESENCE_PREFIX;
use hub_store::{HeldFile, lock};
use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::backend::SearchPath;

const MAX_REPORT_BYTES: u64 = 4 << 20;

/// What one process says of itself.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Report {
    pub(super) process: u32,
    pub(super) path: SearchPath,
    /// What it says of a service may be about settings that have changed since.
    pub(super) epoch: i64,
    pub(super) services: Copies,
}

/// The services that a process has started, each with why its own copy is down, if it is.
type Copies = BTreeMap<Arc<str>, Option<String>>;

/// This process among those on one store.
#[derive(Debug)]
pub(crate) struct Presence {
    folder: PathBuf,
    own: Mutex<Option<OwnFile>>,
}

#[derive(Debug)]
struct OwnFile {
    held: HeldFile,
    /// The epoch and the copies that it tells of, before masking.
    written: Option<(i64, Copies)>,
}

impl Presence {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), own: Mutex::default() }
    }

    /// Tells the others that this process serves, and removes the files of those that were killed.
    pub(crate) fn announce(&self) {
        // Looking is what removes them.
        let _ = HeldFile::all(&self.folder, PRESENCE_PREFIX);
        match HeldFile::create(&self.folder, PRESENCE_PREFIX) {
            Ok(held) => *lock(&self.own) = Some(OwnFile { held, written: None }),
            Err(error) => tracing::warn!(%error, "cannot tell other processes that this one runs"),
        }
    }

    pub(crate) fn withdraw(&self) {
        lock(&self.own).take();
    }

    /// Brings the report up to date. It writes only when something has changed.
    pub(crate) fn report(&self, snapshot: &Snapshot) {
        let started = snapshot.services.values().filter(|service| service.is_started());
        let copies = started.map(|service| (service.slug().clone(), service.outage_of_own_copy()));
        let now = (snapshot.epoch, Copies::from_iter(copies));
        let mut own = lock(&self.own);
        let Some(own) = own.as_mut().filter(|own| own.written.as_ref() != Some(&now)) else {
            return;
        };
        let (epoch, mut services) = own.written.insert(now).clone();
        for reason in services.values_mut().flatten() {
            *reason = snapshot.secrets.all.mask_text(reason).into_owned();
        }
        let path = std::env::var("PATH").ok();
        if let Err(error) =
            own.write(&Report { process: std::process::id(), path, epoch, services })
        {
            tracing::warn!(%error, "cannot tell other processes how the services are doing");
        }
    }

    /// How many processes serve from this store, this one included if it does.
    pub(crate) fn count(&self) -> usize {
        self.others().len() + usize::from(self.is_serving())
    }

    pub(super) fn is_serving(&self) -> bool {
        lock(&self.own).is_some()
    }

    /// The reports of the other processes that serve. One that cannot be read says nothing.
    pub(super) fn others(&self) -> Vec<Report> {
        let own = lock(&self.own).as_ref().map(|own| own.held.path().to_owned());
        let read = |path: PathBuf| {
            let (file, mut line) = (File::open(path).ok()?, Vec::new());
            let _ = file.take(MAX_REPORT_BYTES).read_to_end(&mut line);
            // The end of a longer report may still follow it.
            let mut reports = serde_json::Deserializer::from_slice(&line).into_iter();
            Some(reports.next().and_then(Result::ok).unwrap_or_default())
        };
        let all = HeldFile::all(&self.folder, PRESENCE_PREFIX).unwrap_or_default();
        all.into_iter().filter(|path| Some(path) != own.as_ref()).filter_map(read).collect()
    }
}

impl OwnFile {
    fn write(&self, report: &Report) -> io::Result<()> {
        let (text, mut file) = (serde_json::to_vec(report)?, self.held.file());
        file.rewind()?;
        file.write_all(&text)?;
        file.set_len(text.len() as u64)
    }
}

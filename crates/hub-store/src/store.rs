// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Opening the store, and the ways in which an operation reaches the database.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hub_api::{Error, Result, Time};
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use crate::chain::ChainKeys;
use crate::epoch_file::EpochFile;
use crate::identity::{Identity, NEW_KEY, REPLACED};
use crate::schema::Durability;
use crate::token_uses::TokenUses;
use crate::transaction::{Context, Db, transact};
use crate::{Keys, acting_token, files, lock, schema};

pub(crate) const DATABASE: &str = "housekey.db";
const EPOCH_FILE: &str = "housekey.epoch";
const KEY_FILE: &str = "housekey.key";
/// About fifty records.
const LONG_LOG_BYTES: u64 = 400 << 10;

/// One process's connections to the store.
///
/// Its `async` methods run on a blocking thread. The others read a few rows and never wait for a writer,
/// except for [`Self::finish_tool_use`].
#[derive(Debug)]
pub struct Store {
    pub(crate) folder: PathBuf,
    pub(crate) keys: Arc<Keys>,
    pub(crate) context: Arc<Context>,
    pub(crate) wait: Duration,
    /// Apart from the writer, so that reading never waits for another process's lock.
    reader: Mutex<Connection>,
    /// A fair lock, so that no write waits for one that came after it.
    writer: Arc<tokio::sync::Mutex<Option<Connection>>>,
    epoch_file: EpochFile,
    /// The last epoch on which the epoch file and a snapshot agreed.
    agreed_epoch: AtomicI64,
    pub(crate) identity: Arc<Identity>,
    /// Those that are not in the database yet.
    pub(crate) token_uses: Mutex<TokenUses>,
}

impl Store {
    /// Opens or creates the store in `folder`, and its key, which by default is in the folder too.
    /// A write gives up after `wait` for the lock. `now` tells the time.
    pub fn open(
        folder: &Path,
        key_file: Option<&Path>,
        wait: Duration,
        now: impl Fn() -> Time + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let path = folder.join(DATABASE);
        files::prepare_folder(folder).map_err(Error::file(folder))?;
        // Before the database, so that whoever finds a store without a key knows that one is missing.
        let keys = Arc::new(Keys::open(&Self::key_path(folder, key_file))?);
        let context = Arc::new(Context { now: Box::new(now), chain_keys: ChainKeys::of(&keys) });
        files::ensure_exists(&path).map_err(Error::file(&path))?;
        let epoch_file = EpochFile::open(folder.join(EPOCH_FILE))?;

        let connect = || {
            // A migration is the only thing that it ever writes.
            let mut reader = schema::connect(&path, wait, Durability::PowerLoss)?;
            schema::migrate(&mut reader, &epoch_file, wait, &context)?;
            Ok(reader)
        };
        let reader = connect().map_err(|error| match error {
            Error::Store(cause) => Error::Store(format!("`{}`: {cause}", path.display())),
            other => other,
        })?;
        Ok(Arc::new(Self {
            folder: folder.to_owned(),
            keys,
            context,
            wait,
            reader: Mutex::new(reader),
            writer: Arc::default(),
            epoch_file,
            agreed_epoch: AtomicI64::new(0),
            identity: Arc::new(Identity::of(&path)),
            token_uses: Mutex::default(),
        }))
    }

    /// Fails unless `folder` holds a store and its key is there. It creates nothing.
    pub fn require(folder: &Path, key_file: Option<&Path>) -> Result<()> {
        if !Self::exists(folder)? {
            return Err(Error::Refused(format!("there is no store in `{}`", folder.display())));
        }
        let key_file = Self::key_path(folder, key_file);
        if !key_file.try_exists().map_err(Error::file(&key_file))? {
            return Err(Error::Refused(format!(
                "there is no key at `{}` for the store `{}`",
                key_file.display(),
                folder.join(DATABASE).display()
            )));
        }
        Ok(())
    }

    /// Whether `folder` holds a store. It fails if that cannot be told, as in another user's folder.
    pub fn exists(folder: &Path) -> Result<bool> {
        match folder.join(DATABASE).metadata() {
            Ok(file) => Ok(file.len() > 0),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(false),
            Err(error) => Err(Error::file(folder)(error)),
        }
    }

    /// Where the key of the store in `folder` is, or would be.
    pub fn key_path(folder: &Path, key_file: Option<&Path>) -> PathBuf {
        key_file.map_or_else(|| folder.join(KEY_FILE), Path::to_owned)
    }

    /// The hub's key.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// Does now and then what a process that is too short-lived leaves undone, unless another is in the way:
    /// it deletes old records, and moves SQLite's log into the database. Closing the store would do the
    /// latter at the cost of several syncs, and until it is done, opening the store reads the whole log.
    pub fn tidy_up(&self) -> Result<()> {
        let log = self.folder.join(format!("{DATABASE}-wal"));
        if !log.metadata().is_ok_and(|log| log.len() > LONG_LOG_BYTES) {
            return Ok(());
        }
        let mut connection = self.connect()?;
        schema::never_block(&connection)?;
        let prune = |db: &Db<'_>| db.prune_records(Duration::ZERO);
        transact(&mut connection, TransactionBehavior::Immediate, &self.context, prune)?;
        schema::checkpoint(&connection)
    }

    /// The epoch, as the database itself has it.
    pub fn epoch(&self) -> Result<i64> {
        self.identity.check_all()?;
        self.read(|db| db.epoch())
    }

    /// Whether nothing that a decision reads has changed since `epoch`. Usually one system call.
    /// It fails once the store has been found deleted or replaced.
    pub fn is_at(&self, epoch: i64) -> Result<bool> {
        self.identity.check_not_lost()?;
        let agreed = self.agreed_epoch.load(Ordering::Acquire);
        let in_file = self.epoch_file.read();
        if in_file == Some(epoch) {
            self.agreed_epoch.fetch_max(epoch, Ordering::Release);
            return Ok(true);
        }
        // Only a restore takes the epoch back. It is read twice, in case a read met a write.
        let is_behind = |in_file: Option<i64>| in_file.is_some_and(|in_file| in_file < agreed);
        let went_back = is_behind(in_file) && is_behind(self.epoch_file.read());
        self.identity.require(!went_back, REPLACED)?;
        Ok(self.epoch()? == epoch)
    }

    /// Fails if the database or the key is no longer the one that was opened.
    pub(crate) fn check_files(&self) -> Result<()> {
        self.identity.check_all()?;
        self.identity.require(!self.keys.is_replaced(), NEW_KEY)
    }

    /// Reads a few rows from one consistent view, on this thread. [`Self::scan`] is for more.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Db<'_>) -> Result<T>) -> Result<T> {
        transact(&mut lock(&self.reader), TransactionBehavior::Deferred, &self.context, work)
    }

    /// Reads off the runtime, on a connection of its own, so that no call waits for it.
    pub(crate) async fn scan<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.on_blocking_thread(|store| {
            store.identity.check_all()?;
            transact(&mut store.connect()?, TransactionBehavior::Deferred, &store.context, work)
        })
        .await
    }

    /// Writes rows that are no part of the [`Contents`](crate::Contents).
    pub(crate) async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let arrived = Instant::now();
        let token = acting_token();
        let work = move |db: &Db<'_>| work(&Db { token: token.as_ref(), ..*db });
        let mut writer = self.writer.clone().lock_owned().await;
        self.on_blocking_thread(move |store| {
            store.check_files()?;
            let connect =
                || schema::connect(&store.folder.join(DATABASE), store.wait, Durability::PowerLoss);
            let writer = schema::connected(&mut writer, connect)?;
            // The time behind this process's other writes counts too.
            writer.busy_timeout(store.wait.saturating_sub(arrived.elapsed()))?;
            transact(writer, TransactionBehavior::Immediate, &store.context, work)
        })
        .await
    }

    /// The same on this thread, with a commit that costs no `fsync`, as those of the audit log do.
    pub(crate) fn write_without_sync<T>(
        &self,
        work: impl FnOnce(&Db<'_>) -> Result<T>,
    ) -> Result<T> {
        self.check_files()?;
        transact(&mut self.connect()?, TransactionBehavior::Immediate, &self.context, work)
    }

    /// Writes, and advances the epoch, so that every process reloads before its next decision.
    pub(crate) async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(self);
        self.write(move |db| {
            schema::version(db.connection)?;
            let value = work(db)?;
            store.epoch_file.write(db.advance_epoch()?)?;
            Ok(value)
        })
        .await
    }

    /// Like [`Self::change`] if `work` returns true, and otherwise like [`Self::write`].
    pub(crate) async fn change_if(
        self: &Arc<Self>,
        work: impl FnOnce(&Db<'_>) -> Result<bool> + Send + 'static,
    ) -> Result<()> {
        let store = Arc::clone(self);
        self.write(move |db| {
            schema::version(db.connection)?;
            if work(db)? {
                store.epoch_file.write(db.advance_epoch()?)?;
            }
            Ok(())
        })
        .await
    }

    /// Opens another connection, whose commits survive a crash but cost no `fsync`.
    pub(crate) fn connect(&self) -> Result<Connection> {
        self.connector()()
    }

    /// The same, for later.
    pub(crate) fn connector(&self) -> impl Fn() -> Result<Connection> + Send + use<> {
        let (path, wait) = (self.folder.join(DATABASE), self.wait);
        move || schema::connect(&path, wait, Durability::Crash)
    }

    async fn on_blocking_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(self);
        let (done, outcome) = oneshot::channel();
        // Boxed, since Tokio's code for a task is compiled again for each type of job.
        let job: Box<dyn FnOnce() + Send> = Box::new(move || {
            let outcome = work(&store);
            drop(store);
            let _ = done.send(outcome);
        });
        tokio::task::spawn_blocking(job);
        outcome
            .await
            .map_err(|_| Error::Store("the operation panicked, or was stopped".to_owned()))?
    }
}

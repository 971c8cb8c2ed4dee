// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The server's certificate, which may be renewed while the hub runs.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use hub_api::{Error, Result};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem};
use tokio_rustls::TlsAcceptor;

pub(super) struct Tls {
    files: [PathBuf; 2],
    read_as_of: [Option<SystemTime>; 2],
    acceptor: TlsAcceptor,
}

impl Tls {
    pub(super) fn load(chain: PathBuf, key: PathBuf) -> Result<Self> {
        let files = [chain, key];
        Ok(Self { read_as_of: modified(&files), acceptor: read(&files)?, files })
    }

    /// Keeps the certificate that it has if the files have changed into ones that cannot be used,
    /// as they do halfway through a renewal.
    pub(super) fn acceptor(&mut self) -> TlsAcceptor {
        let now = modified(&self.files);
        if std::mem::replace(&mut self.read_as_of, now) != now {
            match read(&self.files) {
                Ok(renewed) => self.acceptor = renewed,
                Err(error) => tracing::warn!(%error, "keeping the earlier certificate"),
            }
        }
        self.acceptor.clone()
    }
}

fn modified(files: &[PathBuf; 2]) -> [Option<SystemTime>; 2] {
    files.each_ref().map(|file| file.metadata().and_then(|about| about.modified()).ok())
}

fn read([chain_file, key_file]: &[PathBuf; 2]) -> Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(chain_file)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
        .map_err(unreadable(chain_file, "certificate"))?;
    let key =
        PrivateKeyDer::from_pem_file(key_file).map_err(unreadable(key_file, "private key"))?;

    let mut config = ServerConfig::builder_with_provider(tls_config::provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| {
            let cause = format!("it does not go with `{}`: {error}", chain_file.display());
            Error::file(key_file)(io::Error::other(cause))
        })?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// The parser's own errors may quote a line of the key.
fn unreadable(file: &Path, what: &str) -> impl FnOnce(pem::Error) -> Error {
    move |error| {
        Error::file(file)(match error {
            pem::Error::Io(cause) => cause,
            _ => io::Error::other(format!("it holds no {what} in PEM form")),
        })
    }
}

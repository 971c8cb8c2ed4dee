// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An error of the host's keeps its causes on the way through the client.

use std::io;

use mcp_catalog::BoxFuture;
use mcp_client::oauth::{OAuth, Record, Store};
use mcp_client::{Client, Program};

use crate::mock::{Mock, status};
use crate::options;

#[derive(Debug, thiserror::Error)]
#[error("saving")]
struct Saving(#[source] io::Error);

fn failure() -> io::Error {
    io::Error::other(Saving(io::Error::other("disk full")))
}

#[tokio::test]
async fn from_preparing_a_program() {
    let program = Program::new("true").with_preparation(|_| Err(failure()));
    let expected = "cannot start `true`: saving: disk full";
    assert_eq!(program.spawn().unwrap_err().to_string(), expected);
    assert_eq!(Client::connect(program, options()).await.unwrap_err().to_string(), expected);
}

#[tokio::test]
async fn from_the_store_of_a_sign_in() {
    struct Broken;
    impl Store for Broken {
        fn load(&self) -> BoxFuture<'_, io::Result<Option<Record>>> {
            Box::pin(async { Err(failure()) })
        }
        fn save(&self, _: Record) -> BoxFuture<'_, io::Result<()>> {
            Box::pin(async { Err(failure()) })
        }
        fn lock(&self) -> BoxFuture<'_, io::Result<Box<dyn Send>>> {
            Box::pin(async { Err(failure()) })
        }
    }
    let server = Mock::start(|_| status(401)).await;
    let endpoint = server.endpoint().with_oauth(OAuth::new("test", Broken));
    let error = Client::connect(endpoint, options()).await.unwrap_err();
    assert_eq!(error.to_string(), "cannot use the stored sign-in: saving: disk full");
}

// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The server's end of a pair of channels, played by the test.

use mcp_client::{Client, Error, Options, Revision, Transport};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::{discovered, initialized, result, soon};

pub struct Wire {
    to_client: mpsc::Sender<String>,
    from_client: mpsc::Receiver<String>,
}

impl Wire {
    pub fn connecting(options: Options) -> (JoinHandle<Result<Client, Error>>, Self) {
        let (to_client, from_server) = mpsc::channel(1);
        let (to_server, from_client) = mpsc::channel(1);
        let client = Client::connect(Transport::channels(from_server, to_server), options);
        (tokio::spawn(client), Self { to_client, from_client })
    }

    pub async fn legacy(options: Options) -> (Client, Self) {
        let (client, mut wire) = Self::connecting(options.with_revision(Revision::V2025_11_25));
        wire.initialize().await;
        (client.await.unwrap().unwrap(), wire)
    }

    pub async fn modern(options: Options) -> (Client, Self) {
        let (client, mut wire) = Self::connecting(options);
        wire.answer("server/discover", discovered()).await;
        (client.await.unwrap().unwrap(), wire)
    }

    pub async fn initialize(&mut self) -> Value {
        let request = self.answer("initialize", initialized()).await;
        self.expect("notifications/initialized").await;
        request
    }

    pub async fn next(&mut self) -> Option<Value> {
        soon(self.from_client.recv()).await.map(|text| serde_json::from_str(&text).unwrap())
    }

    pub async fn expect(&mut self, method: &str) -> Value {
        let message = self.next().await.unwrap();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    pub async fn answer(&mut self, method: &str, value: Value) -> Value {
        let request = self.expect(method).await;
        self.send(result(&request, value)).await;
        request
    }

    pub async fn send(&self, message: impl ToString) {
        self.to_client.send(message.to_string()).await.unwrap();
    }

    /// Shows that the client has read all that was sent, and had nothing to say to it.
    pub async fn expect_silence(&mut self) {
        self.send(json!({"jsonrpc": "2.0", "id": "quiet?", "method": "ping"})).await;
        assert_eq!(
            self.next().await.unwrap(),
            json!({"jsonrpc": "2.0", "id": "quiet?", "result": {}})
        );
    }
}

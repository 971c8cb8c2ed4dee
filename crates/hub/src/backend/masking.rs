// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The stored copies of arguments and results: masked, without binary content, and bounded.

use std::sync::Arc;

use authority::{MASKED, Mask, Secrets};
use hub_store::{TOKEN_LENGTH, TOKEN_PREFIX};
use mcp_catalog::{Error, ErrorKind, Object, ToolResult};
use serde_json::{Value, json};

/// What to hide in the copies of one call.
#[derive(Debug)]
pub(crate) struct Masking {
    credentials: Arc<Secrets>,
    /// Those that have come into use since the call began.
    newer: Option<Arc<Secrets>>,
    /// The masked arguments' values, which a result or an error may repeat.
    hidden: Secrets,
    limit: usize,
}

impl Masking {
    pub(crate) fn new(credentials: Arc<Secrets>, limit: usize) -> Self {
        Self { credentials, newer: None, hidden: Secrets::default(), limit }
    }

    /// Masks `credentials` too: a call may itself have refreshed a token.
    pub(crate) fn learn(&mut self, credentials: Arc<Secrets>) {
        self.newer = Some(credentials).filter(|newer| !Arc::ptr_eq(newer, &self.credentials));
    }

    /// The whole arguments, masked. From here on their hidden values are masked elsewhere too.
    pub(crate) fn arguments(&mut self, arguments: &Object, mask: &Mask) -> Value {
        let mut copy = Value::Object(arguments.clone());
        if !mask.is_empty() {
            self.hidden = mask.apply(&mut copy);
        }
        self.mask(&mut copy);
        copy
    }

    /// Arguments that were never validated. A masked value may stand under a misspelt key there,
    /// so if the tool masks anything, only the keys are kept.
    pub(crate) fn unchecked_arguments(&self, arguments: &Value, mask: &Mask) -> Value {
        let mut copy = match arguments {
            _ if mask.is_empty() => arguments.clone(),
            Value::Object(fields) => fields.keys().map(|key| (key.clone(), MASKED)).collect(),
            _ => MASKED.into(),
        };
        self.mask(&mut copy);
        copy
    }

    pub(crate) fn result(&self, result: &ToolResult, mask: &Mask) -> Value {
        let mut copy = Value::from(result.clone());
        let blocks = copy.get_mut("content").and_then(Value::as_array_mut);
        for block in blocks.into_iter().flatten() {
            for place in ["/data", "/resource/blob"] {
                if let Some(Value::String(base64)) = block.pointer_mut(place) {
                    *base64 = format!("[{} bytes]", base64.trim_end_matches('=').len() * 3 / 4);
                }
            }
        }
        mask.apply_to_result(&mut copy);
        self.mask(&mut copy);
        copy
    }

    /// A message, masked and cut to the limit.
    pub(crate) fn text(&self, text: &str) -> String {
        let mut text = self.hidden.mask_text(&self.credentials.mask_text(text)).into_owned();
        if let Some(newer) = &self.newer {
            text = newer.mask_text(&text).into_owned();
        }
        mask_tokens(&mut text);
        text.truncate(text.floor_char_boundary(self.limit));
        text
    }

    /// Masks another server's error for the client: one that refuses a credential often repeats it.
    pub(crate) fn relayed(&self, error: Error) -> Error {
        let ErrorKind::Code(_) = error.kind() else { return error };
        let masked = Error::new(error.kind(), self.text(error.message()));
        let Some(mut data) = error.data().cloned() else { return masked };
        self.mask(&mut data);
        masked.with_data(data)
    }

    /// A masked copy as JSON within the limit. A longer one is replaced by its size and its start.
    pub(crate) fn bounded(&self, copy: &Value) -> String {
        let whole = copy.to_string();
        let mut kept = self.limit.saturating_sub(64);
        while whole.len() > self.limit {
            let start = whole.get(..whole.floor_char_boundary(kept));
            let stub = json!({"truncated": true, "bytes": whole.len(), "start": start}).to_string();
            if stub.len() <= self.limit || kept == 0 {
                return stub;
            }
            // Quoting the start again has made it longer.
            kept = kept * 3 / 4;
        }
        whole
    }

    fn mask(&self, value: &mut Value) {
        self.credentials.mask_json(value);
        if let Some(newer) = &self.newer {
            newer.mask_json(value);
        }
        self.hidden.mask_json(value);
        mask_tokens_in(value);
    }
}

fn mask_tokens_in(value: &mut Value) {
    match value {
        Value::String(text) => mask_tokens(text),
        Value::Array(items) => items.iter_mut().for_each(mask_tokens_in),
        Value::Object(fields) => {
            fields.values_mut().for_each(mask_tokens_in);
            if fields.keys().any(|key| key.contains(TOKEN_PREFIX)) {
                let mask_key = |(mut key, value)| {
                    mask_tokens(&mut key);
                    (key, value)
                };
                *fields = std::mem::take(fields).into_iter().map(mask_key).collect();
            }
        }
        _ => {}
    }
}

/// Our own tokens are stored only as hashes, so they are known by their shape.
fn mask_tokens(text: &mut String) {
    if !text.contains(TOKEN_PREFIX) {
        return;
    }
    let is_token =
        |word: &&str| word.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    let mut masked = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(TOKEN_PREFIX) {
        let end = start + TOKEN_LENGTH;
        if let Some((before, _)) =
            text.get(copied..start).zip(text.get(start..end).filter(is_token))
        {
            masked.extend([before, MASKED]);
            copied = end;
        }
    }
    masked.extend(text.get(copied..));
    *text = masked;
}

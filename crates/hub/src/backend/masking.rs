// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The copies of arguments and results that are stored or shown to the owner: masked, without
//! binary content, and bounded.

use std::sync::Arc;

use authority::{MASKED, Mask, Secrets};
use mcp_catalog::{Error, ErrorKind, Object, ToolResult};
use serde_json::{Value, json};

use super::excerpt::{Excerpt, json_size};
use super::secret_search::{MAX_NOTES, Search};
use crate::base::KnownSecrets;

/// How many times the limit is copied of a large body. Masking makes text shorter, but never by so
/// much that the end of the copy, where a token may be cut in two, comes into what is kept.
const COPIED_PER_KEPT: usize = 8;

/// What to hide in the copies of one call.
#[derive(Debug)]
pub(crate) struct Masking {
    known: Arc<KnownSecrets>,
    /// Those that have come into use since the call began.
    newer: Option<Arc<KnownSecrets>>,
    /// The masked arguments' values, which a result or an error may repeat. The agent chose them,
    /// so they are never masked in the other arguments: it could hide any of those.
    redacted: Secrets,
    limit: usize,
}

/// Masked arguments, as `T`.
pub(crate) struct Shown<T> {
    pub(crate) arguments: T,
    /// Each place that is masked because it holds a secret, and which secret.
    pub(crate) hidden: Vec<String>,
}

impl Masking {
    pub(crate) fn new(known: Arc<KnownSecrets>, limit: usize) -> Self {
        Self { known, newer: None, redacted: Secrets::default(), limit }
    }

    /// Masks `known` too: a call may itself have refreshed a token.
    pub(crate) fn learn(&mut self, known: Arc<KnownSecrets>) {
        self.newer = Some(known).filter(|newer| !Arc::ptr_eq(newer, &self.known));
    }

    /// The secrets as they were when the call began.
    pub(crate) fn at_start(&self) -> &KnownSecrets {
        &self.known
    }

    /// The whole arguments. From here on, the values that `mask` hides are masked in results and
    /// messages too.
    pub(crate) fn arguments(&mut self, arguments: &Object, mask: &Mask) -> Shown<Value> {
        let mut copy = Value::Object(arguments.clone());
        if !mask.is_empty() {
            self.redacted = mask.apply(&mut copy);
        }
        let hidden = self.mask_known(&mut copy);
        Shown { arguments: copy, hidden }
    }

    /// The same as JSON within the limit, for a record.
    pub(crate) fn bounded_arguments(&mut self, arguments: &Object, mask: &Mask) -> Shown<String> {
        if !mask.is_empty() {
            let Shown { arguments, hidden } = self.arguments(arguments, mask);
            return Shown { arguments: self.bounded(&arguments), hidden };
        }
        let mut excerpt = self.excerpt();
        let mut copy = excerpt.of_object(arguments).into();
        let hidden = self.mask_known(&mut copy);
        let whole_size = excerpt.is_cut().then(|| json_size(arguments));
        Shown { arguments: self.within_limit(&copy, whole_size), hidden }
    }

    /// For a record of arguments that were never validated. A masked value may stand under a
    /// misspelt key there, so if the tool masks anything, only the keys are kept.
    pub(crate) fn unchecked_arguments(&self, arguments: &Value, mask: &Mask) -> Shown<String> {
        let mut excerpt = self.excerpt();
        let mut copy = excerpt.of(arguments);
        match &mut copy {
            _ if mask.is_empty() => {}
            Value::Object(fields) => fields.values_mut().for_each(|field| *field = MASKED.into()),
            other => *other = MASKED.into(),
        }
        let hidden = self.mask_known(&mut copy);
        let whole_size = excerpt.is_cut().then(|| json_size(arguments));
        Shown { arguments: self.within_limit(&copy, whole_size), hidden }
    }

    /// A result as JSON within the limit, for a record. The result itself is handed back.
    pub(crate) fn bounded_result(&self, result: ToolResult, mask: &Mask) -> (ToolResult, String) {
        let (blocks, fields) = result.into_parts();
        // What a mask hides late in a result may be repeated early in it.
        let mut excerpt = if mask.is_empty() { self.excerpt() } else { Excerpt::whole() };
        let content: Vec<_> = blocks.iter().map_while(|block| excerpt.of_block(block)).collect();
        let mut copy = excerpt.of_object(&fields);
        copy.insert("content".to_owned(), content.into());
        let mut copy = Value::Object(copy);
        mask.apply_to_result(&mut copy);
        self.mask_known(&mut copy);
        self.redacted.mask_json(&mut copy);

        let mut result = ToolResult::new(blocks);
        for (key, value) in fields {
            result = result.with_field(&key, value);
        }
        let whole_size = excerpt.is_cut().then(|| json_size(&result));
        (result, self.within_limit(&copy, whole_size))
    }

    /// A message, masked and cut to the limit.
    pub(crate) fn text(&self, text: &str) -> String {
        let mut copy = self.excerpt().of_text(text).into();
        self.mask_known(&mut copy);
        let mut text = self.redacted.mask_text(copy.as_str().unwrap_or_default()).into_owned();
        text.truncate(text.floor_char_boundary(self.limit));
        text
    }

    /// A message of Housekey's own that repeats no argument's value. What the agent wrote into a
    /// masked argument therefore hides nothing in it.
    pub(crate) fn own_text(&self, text: &str) -> String {
        let mut copy = text.into();
        self.mask_known(&mut copy);
        copy.as_str().unwrap_or_default().to_owned()
    }

    /// A call in plain words, unless that would repeat a masked argument. With a part masked, it
    /// could hide whatever the agent had written into that argument.
    pub(crate) fn summary(&self, summary: &str) -> Option<String> {
        (self.redacted.mask_text(summary) == summary).then(|| self.text(summary))
    }

    /// Masks another server's error for the client: one that refuses a credential often repeats it.
    pub(crate) fn relayed(&self, error: Error) -> Error {
        let (ErrorKind::Code(_) | ErrorKind::Internal) = error.kind() else { return error };
        let masked = Error::new(error.kind(), self.text(error.message()));
        let Some(mut data) = error.data().cloned() else { return masked };
        self.mask_known(&mut data);
        self.redacted.mask_json(&mut data);
        masked.with_data(data)
    }

    /// A masked copy as JSON within the limit. A longer one is replaced by its size and its start.
    pub(crate) fn bounded(&self, copy: &Value) -> String {
        self.within_limit(copy, None)
    }

    /// `whole_size` is set if `copy` is only the start of something.
    fn within_limit(&self, copy: &Value, whole_size: Option<usize>) -> String {
        let text = copy.to_string();
        if text.len() <= self.limit && whole_size.is_none() {
            return text;
        }
        let bytes = whole_size.unwrap_or(text.len());
        let mut kept = self.limit.saturating_sub(64);
        loop {
            let start = text.get(..text.floor_char_boundary(kept));
            let stub = json!({"truncated": true, "bytes": bytes, "start": start}).to_string();
            if stub.len() <= self.limit || kept == 0 {
                return stub;
            }
            // Quoting the start again has made it longer.
            kept = kept * 3 / 4;
        }
    }

    fn excerpt(&self) -> Excerpt<'_> {
        let known = [Some(&self.known), self.newer.as_ref()].map(|known| known.map(|it| &it.all));
        let [known, newer] = known;
        Excerpt::new(
            self.limit.saturating_mul(COPIED_PER_KEPT),
            [known, newer, Some(&self.redacted)],
        )
    }

    /// Masks the secrets that the hub knows, and says where which were.
    fn mask_known(&self, value: &mut Value) -> Vec<String> {
        let Search { tokens, mut places, .. } = Search::through(value, &self.known);
        let tokens = Secrets::new(tokens);
        let more = places.len().saturating_sub(MAX_NOTES);
        places.truncate(MAX_NOTES);
        let sets = [Some(&tokens), Some(&self.known.all), self.newer.as_ref().map(|it| &it.all)];
        for secrets in sets.into_iter().flatten() {
            secrets.mask_json(value);
            for (place, _) in &mut places {
                *place = secrets.mask_text(place).into_owned();
            }
        }
        let mut notes: Vec<_> =
            places.iter().map(|(place, what)| format!("`{place:.200}` holds {what}")).collect();
        notes.extend((more > 0).then(|| format!("{more} more places hold secrets")));
        notes
    }
}

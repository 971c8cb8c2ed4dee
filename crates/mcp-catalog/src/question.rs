// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a server can ask its client: elicitation, sampling and roots.

use serde_json::{Value, json};

use crate::object::{items, object, set_nested, text};
use crate::{Error, Object, Schema};

const ELICIT: &str = "elicitation/create";
const SAMPLE: &str = "sampling/createMessage";
const ROOTS: &str = "roots/list";

json_object! {
    /// A request to the client, for [`Context::ask`](crate::Context::ask): `{method, params}`.
    Question { "method": is_string }
}

json_object! {
    /// The client's answer to a [`Question`].
    Answer {}
}

impl Question {
    /// Any question, as another server asked it.
    pub fn new(method: &str, params: Object) -> Self {
        Self(object([("method", method.into()), ("params", params.into())]))
    }

    /// Asks the user to fill in a form. `schema` is a flat object of strings, numbers, booleans and
    /// choices. Never ask for a secret this way: use [`Question::url`].
    pub fn form(message: &str, schema: Value) -> Self {
        Self::new(ELICIT, object([("message", message.into()), ("requestedSchema", schema)]))
    }

    /// Asks the user to open a page. Acceptance means only that they agreed to open it.
    pub fn url(message: &str, url: &str) -> Self {
        let params = [("mode", "url".into()), ("message", message.into()), ("url", url.into())];
        Self::new(ELICIT, object(params))
    }

    /// Asks the client's model to answer `prompt`.
    pub fn sampling(prompt: &str, max_tokens: u32) -> Self {
        let messages = json!([{"role": "user", "content": {"type": "text", "text": prompt}}]);
        Self::new(SAMPLE, object([("messages", messages), ("maxTokens", max_tokens.into())]))
    }

    /// Asks which folders the client works in.
    pub fn roots() -> Self {
        Self::new(ROOTS, Object::new())
    }

    /// Sets any parameter, such as sampling's `systemPrompt`.
    #[must_use]
    pub fn with_param(mut self, key: &str, value: impl Into<Value>) -> Self {
        set_nested(&mut self.0, "params", key, value.into());
        self
    }

    /// The JSON-RPC method.
    pub fn method(&self) -> &str {
        text(&self.0, "method").unwrap_or_default()
    }

    /// One parameter.
    pub fn param(&self, key: &str) -> Option<&Value> {
        self.0.get("params")?.get(key)
    }

    /// Checks that a client with these `capabilities` can be asked this.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::MissingCapability`](crate::ErrorKind::MissingCapability), saying which.
    pub fn check_capabilities(&self, capabilities: &Object) -> Result<(), Error> {
        let is_url = self.param("mode").is_some_and(|mode| mode == "url");
        let (name, feature) = match self.method() {
            ELICIT if is_url => ("elicitation", Some("url")),
            ELICIT => ("elicitation", Some("form")),
            SAMPLE => ("sampling", self.param("tools").map(|_| "tools")),
            ROOTS => ("roots", None),
            other => return Err(Error::internal(format!("clients cannot be asked `{other:.64}`"))),
        };
        let declared = capabilities.get(name).and_then(Value::as_object);
        match (declared, feature) {
            (Some(_), None) => Ok(()),
            (Some(features), Some(feature)) if features.contains_key(feature) => Ok(()),
            // Before there were modes, `elicitation: {}` meant forms.
            (Some(features), Some("form")) if !features.contains_key("url") => Ok(()),
            (None, None | Some("form")) => Err(Error::missing_capability(json!({name: {}}))),
            (_, Some(feature)) => Err(Error::missing_capability(json!({name: {feature: {}}}))),
        }
    }

    /// Reads `answer` if it has the shape that was asked for.
    pub(crate) fn read_answer(&self, key: &str, answer: &Value) -> Result<Answer, Error> {
        let malformed =
            |problem: &str| Error::invalid_params(format!("the answer to `{key}` {problem}"));
        let fields = answer.as_object().ok_or_else(|| malformed("is not an object"))?;
        match (self.method(), text(fields, "action"), self.param("requestedSchema")) {
            (ELICIT, Some("accept"), Some(schema)) => {
                let schema = Schema::new(schema.clone());
                let schema = schema.map_err(|error| Error::internal(error.to_string()))?;
                let content = fields.get("content").filter(|content| !content.is_null());
                let checked = schema.check(content.unwrap_or(&json!({})));
                checked.map_err(|problem| malformed(&format!("does not fit: {problem}")))?;
            }
            (ELICIT, Some("accept" | "decline" | "cancel"), _) => {}
            (ELICIT, ..) => return Err(malformed("needs an `action`: accept, decline or cancel")),
            (SAMPLE, ..) if !fields.contains_key("content") => {
                return Err(malformed("has no `content`"));
            }
            (ROOTS, ..) if !fields.get("roots").is_some_and(Value::is_array) => {
                return Err(malformed("has no list of `roots`"));
            }
            _ => {}
        }
        Ok(Answer(fields.clone()))
    }
}

impl Answer {
    /// What the user did with a form or URL: `accept`, `decline` or `cancel`.
    pub fn action(&self) -> Option<&str> {
        text(&self.0, "action")
    }

    /// Whether the user accepted a form or URL.
    pub fn is_accepted(&self) -> bool {
        self.action() == Some("accept")
    }

    /// One field of an accepted form. It fits the form's schema.
    pub fn value(&self, field: &str) -> Option<&Value> {
        self.0.get("content").filter(|_| self.is_accepted())?.get(field)
    }

    /// The first text of a sampled message.
    pub fn text(&self) -> Option<&str> {
        let mut blocks = self.0.get("content").into_iter().chain(items(&self.0, "content"));
        blocks.find_map(|block| block.get("text")?.as_str())
    }

    /// The URIs of the client's roots.
    pub fn roots(&self) -> impl Iterator<Item = &str> {
        items(&self.0, "roots").iter().filter_map(|root| root.get("uri")?.as_str())
    }
}

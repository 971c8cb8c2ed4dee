// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::sync::{Arc, Mutex};

use mcp_catalog::{
    Change, Completer, Completion, CompletionRequest, CompletionTarget, Context, Error, Prompt,
    PromptCatalog, Resource, ResourceCatalog, ResourceTemplate,
};
use mcp_registry::{Completions, Prompts, RegisterError, Resources};
use serde_json::json;

#[tokio::test]
async fn a_prompt_is_filled_in_until_it_is_removed() {
    let prompts = Prompts::new();
    prompts
        .add(Prompt::new("greet"), |args, _| async move { Ok(format!("Hi {}", args["who"])) })
        .unwrap();
    let twin = prompts.add(Prompt::new("greet"), |_, _| async { Ok("") });
    assert_eq!(twin, Err(RegisterError::Duplicate("greet".into())));

    let get = || {
        prompts.get_prompt("greet", [("who".into(), "Ada".into())].into(), Context::detached(()))
    };
    let message = json!({"role": "user", "content": {"type": "text", "text": "Hi Ada"}});
    assert_eq!(json!(get().await.unwrap()), json!({"messages": [message]}));
    assert!(prompts.remove("greet"));
    assert_eq!(get().await, Err(Error::unknown_prompt("greet")));
}

#[tokio::test]
async fn a_uri_goes_to_its_closest_match() {
    let resources = Resources::new();
    resources.add(Resource::new("n://index", "index"), |_| async { Ok("fixed") }).unwrap();
    for template in
        ["n://{id}", "n://{id}/page-{page}.txt", "n://files/{+path}", "n://files/{name}.png"]
    {
        let describe = |values, _| async move { Ok(json!(values).to_string()) };
        resources.add_template(ResourceTemplate::new(template, "note"), describe).unwrap();
    }
    let cases = [
        ("n://index", Some("fixed")),
        ("n://caf%C3%A9", Some(r#"{"id":"café"}"#)),
        ("n://7/page-1.2.txt", Some(r#"{"id":"7","page":"1.2"}"#)),
        ("n://files/a/b.png", Some(r#"{"path":"a/b.png"}"#)),
        ("n://files/b.png", Some(r#"{"name":"b"}"#)),
        ("n://", None),
        ("n://7/8", None),
        ("n://%FF", None),
    ];
    for (uri, expected) in cases {
        let read = resources.read_resource(uri, Context::detached(())).await;
        let expected = expected.map(|text| json!({"contents": [{"uri": uri, "text": text}]}));
        assert_eq!(read.map(|result| json!(result)), expected.ok_or(Error::unknown_resource(uri)));
    }
}

#[test]
fn a_template_that_cannot_be_reversed_is_refused() {
    for template in ["n://{a", "n://a}", "n://}{a", "n://{}", "n://{a}{b}", "n://{?q}", "n://{a,b}"]
    {
        let added = Resources::new()
            .add_template(ResourceTemplate::new(template, "n"), |_, _| async { Ok("") });
        assert!(matches!(added, Err(RegisterError::Template { .. })), "{template}");
    }
}

#[tokio::test]
async fn bytes_take_the_listed_type_and_changes_are_announced() {
    let (resources, heard) = (Resources::new(), Arc::new(Mutex::new(Vec::new())));
    let log = heard.clone();
    let _listening =
        resources.changes().unwrap().listen(move |change| log.lock().unwrap().push(change.clone()));
    let logo = Resource::new("n://logo", "logo").with_mime_type("image/png");
    resources.add(logo, |_| async { Ok(vec![1, 2, 3]) }).unwrap();
    let read = resources.read_resource("n://logo", Context::detached(())).await.unwrap();
    assert_eq!(
        json!(read)["contents"][0],
        json!({"uri": "n://logo", "mimeType": "image/png", "blob": "AQID"})
    );

    resources.notify_updated("n://logo");
    assert!(resources.remove("n://logo") && !resources.remove("n://logo"));
    assert_eq!(
        *heard.lock().unwrap(),
        [Change::Resources, Change::Resource("n://logo".into()), Change::Resources]
    );
}

#[tokio::test]
async fn only_the_registered_argument_is_completed() {
    let (completions, prompt) = (Completions::new(), CompletionTarget::Prompt("greet"));
    completions
        .add(prompt, "who", |request, _| async move {
            Ok(Completion::new([format!("{}da", request.typed())]))
        })
        .unwrap();
    let cases = [
        (prompt, "who", json!(["Ada"])),
        (prompt, "how", json!([])),
        (CompletionTarget::Resource("greet"), "who", json!([])),
    ];
    for (target, argument, expected) in cases {
        let completion = completions
            .complete(CompletionRequest::new(target, argument, "A"), Context::detached(()));
        assert_eq!(json!(completion.await.unwrap())["completion"]["values"], expected);
    }
}

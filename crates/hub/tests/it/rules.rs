// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Learning a rule from an approval, losing it, and rejections.

use std::time::Duration;

use hub::{AccessChange, Approval, Decided, LearnedRule, ToolInfo};
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, step};

const GATED: &[&str] = &["all:approval"];

async fn always(f: &Fixture, id: String, mut request: Value) -> Vec<LearnedRule> {
    (request["id"], request["always"]) = (id.into(), true.into());
    f.admin::<Decided>("approve", request).await.rules
}

async fn rules(f: &Fixture) -> Vec<LearnedRule> {
    f.admin("rule_list", json!({})).await
}

#[tokio::test]
async fn the_rule_that_the_owner_read_is_the_one_that_is_learned_until_its_end() {
    let f = Fixture::new(GATED).await;
    let inbox = f.root().canonicalize().unwrap().join("inbox");
    let path = |name: &str| inbox.join(name).display().to_string();
    let id = approval_id(&f.mark(&path("a")).await);
    let offered = f.pending().await.remove(0).suggest;
    assert_eq!(
        offered,
        [format!("mark where text is under {} (no other arguments)", inbox.display())]
    );

    let learned = always(&f, id, json!({"for_seconds": 3600})).await;
    assert_eq!([learned[0].rule.clone()], *offered);
    assert_eq!(rules(&f).await, learned);
    assert_eq!(
        f.admin::<Vec<Approval>>("approval_list", json!({"all": true})).await[0].learned,
        learned
    );
    for name in ["a", "b"] {
        assert!(!f.mark(&path(name)).await.is_error());
    }
    assert!(f.records().await.pop().unwrap().detail.unwrap().ends_with(&offered[0]));
    let tools: Vec<ToolInfo> = f.admin("tool_list", json!({"account": "claude"})).await;
    assert_eq!(Vec::from_iter(tools.into_iter().flat_map(|tool| tool.learned)), offered);
    approval_id(&f.mark(&path("../c")).await);
    approval_id(&f.call("box_say", json!({"text": path("a")})).await.unwrap());

    f.config.clock.advance(Duration::from_hours(1));
    approval_id(&f.mark(&path("a")).await);
}

#[tokio::test]
async fn an_argument_is_freed_by_name_or_all_at_once() {
    for request in [json!({"free": ["text"]}), json!({"wide": true})] {
        let f = Fixture::new(GATED).await;
        let id = approval_id(&f.mark("a").await);
        let typo = f.refusal("approve", json!({"id": id, "always": true, "free": ["txet"]})).await;
        assert!(typo.contains("did you mean `text`?"), "{typo}");
        assert_eq!(f.pending().await.len(), 1);
        always(&f, id, request).await;
        assert!(!f.mark("b").await.is_error());
    }
}

#[tokio::test]
async fn a_path_that_is_a_folder_is_learned_as_that_folder() {
    let f = Fixture::new(GATED).await;
    let root = f.root().canonicalize().unwrap().display().to_string();
    f.mark(&root).await;
    assert!(f.pending().await[0].suggest[0].contains(&format!("under {root} (")));
}

#[tokio::test]
async fn a_link_does_not_make_a_rule_look_narrower_than_it_is() {
    let f = Fixture::new(GATED).await;
    std::os::unix::fs::symlink("/", f.root().join("harmless")).unwrap();
    let path = f.root().join("harmless/a").display().to_string();
    f.mark(&path).await;
    assert!(f.pending().await[0].suggest[0].contains(&format!("text is \"{path}\"")));
}

#[tokio::test]
async fn learning_never_shortens_a_rule() {
    let f = Fixture::new(&[]).await;
    f.add_process(json!({"slug": "sh", "shell": {}}), &["all"]).await;
    let run = async |line| f.call("sh_run", json!({"command": line})).await.unwrap();
    let add = |rule, seconds: Option<u64>| json!({"account": "claude", "service": "sh", "rule": rule, "for_seconds": seconds});
    f.admin::<Value>("rule_add", add("mkdir", None)).await;
    let id = approval_id(&run("mkdir d && ls d").await);
    let learned = always(&f, id, json!({"for_seconds": 3600})).await;
    let ends: Vec<_> =
        learned.iter().map(|it| (it.rule.as_str(), it.expires_at.is_some())).collect();
    assert_eq!(ends, [("mkdir", false), ("ls", true)]);

    f.admin::<Value>("rule_add", add("ls", Some(60))).await;
    f.config.clock.advance(Duration::from_mins(30));
    assert!(!run("ls").await.is_error());
    f.admin::<Value>("rule_add", add("ls", Some(7200))).await;
    f.config.clock.advance(Duration::from_hours(1));
    assert!(!run("mkdir e && ls e").await.is_error());

    assert!(f.refusal("rule_add", add("ls $(id)", None)).await.contains("not valid"));
    f.admin::<Value>("grant_set", json!({"account": "claude", "service": "sh", "roles": []})).await;
    assert!(f.refusal("rule_add", add("ls", None)).await.contains("does not hold `run`"));
}

#[tokio::test]
async fn a_plan_that_takes_the_tool_or_changes_its_reach_says_so_and_deletes_the_rule() {
    let update = |key: &str, value| step("service_update", json!({"slug": "box", key: value}));
    let grant = |roles: &[&str]| {
        step("grant_set", json!({"account": "claude", "service": "box", "roles": roles}))
    };
    let text = json!({"text": {"type": "string"}});
    let other_argv = json!({"mark": {"argv": ["touch", "{text}"], "params": text}});
    for (steps, loss) in [
        (vec![update("root", json!("/tmp"))], Some("`root` changes")),
        (vec![update("env", json!({"A": "1"}))], Some("`env` changes")),
        (vec![update("tools", other_argv)], Some("`argv` changes")),
        (vec![update("tools", json!({}))], Some("no longer holds")),
        (vec![grant(&["reader"])], Some("no longer holds")),
        (vec![update("description", json!("A box"))], None),
        (vec![step("service_archive", json!({"slug": "box"}))], None),
        (
            vec![grant(&[]), update("roles", json!({"new": ["mark"]})), grant(&["new:approval"])],
            None,
        ),
    ] {
        let f = Fixture::new(GATED).await;
        always(&f, approval_id(&f.mark("a").await), json!({})).await;
        let lines: Vec<AccessChange> = f.admin("access_preview", json!({"steps": steps})).await;
        let said = lines.iter().find(|line| line.summary.contains("loses a learned rule"));
        assert_eq!(said.is_some(), loss.is_some(), "{steps:?}");
        assert!(said.zip(loss).is_none_or(|(said, loss)| said.summary.contains(loss)), "{said:?}");
        f.apply(json!(steps)).await;
        assert_eq!(rules(&f).await.is_empty(), loss.is_some(), "{steps:?}");
    }
}

#[tokio::test]
async fn a_rejection_gives_its_reason_and_holds_with_no_new_question() {
    let f = Fixture::new(GATED).await;
    let id = approval_id(&f.mark("a").await);
    f.config.clock.advance(Duration::from_mins(58));
    f.admin::<Value>("reject", json!({"id": id, "reason": "use the other list"})).await;
    for minutes in [0, 0, 9] {
        f.config.clock.advance(Duration::from_mins(minutes));
        assert!(f.mark("a").await.to_text().ends_with("The owner says: use the other list"));
    }
    assert!(f.pending().await.is_empty());

    f.config.clock.advance(Duration::from_mins(1));
    assert_ne!(approval_id(&f.mark("a").await), id);
}

#[tokio::test]
async fn a_rejected_call_can_be_approved_after_all_unless_something_has_come_between() {
    let f = Fixture::new(GATED).await;
    let rejected = async |text| {
        let id = approval_id(&f.mark(text).await);
        f.admin::<Value>("reject", json!({"id": id})).await;
        assert!(f.mark(text).await.to_text().contains("rejected"));
        json!({"id": id})
    };
    let (a, b, c) = (rejected("a").await, rejected("b").await, rejected("c").await);
    f.admin::<Value>("approve", a).await;
    assert!(!f.mark("a").await.is_error());
    approval_id(&f.mark("a").await);

    f.config.clock.advance(Duration::from_mins(10));
    let again = approval_id(&f.mark("b").await);
    assert!(f.refusal("approve", b).await.contains(&again));
    f.update(json!({"env": {"A": "1"}})).await;
    assert!(f.refusal("approve", c).await.contains("its service has changed"));
    assert_eq!(f.marks(), ["a"]);
}

#[tokio::test]
async fn a_rule_for_a_tool_never_runs_a_rejected_call() {
    let f = Fixture::new(GATED).await;
    let (a, b) = (approval_id(&f.mark("a").await), approval_id(&f.mark("b").await));
    f.admin::<Value>("reject", json!({"id": b})).await;
    always(&f, a, json!({"wide": true})).await;
    assert!(f.mark("b").await.to_text().contains("rejected"));
    f.config.clock.advance(Duration::from_mins(10));
    approval_id(&f.mark("b").await);
    assert!(f.marks().is_empty());
}

#[tokio::test]
async fn no_arguments_make_an_approval_or_a_rule_that_cannot_be_read_back() {
    let f = Fixture::new(&[]).await;
    f.add_waiting_server("slow", json!({})).await;
    f.admin::<Value>("grant_set", json!({"account": "claude", "service": "slow", "roles": GATED}))
        .await;
    let nested = |depth| json!({"x": (1..depth).fold(json!(1), |inner, _| json!([inner]))});
    let too_deep = f.call("slow_wait", nested(101)).await.unwrap();
    assert!(too_deep.to_text().contains("levels deep"), "{too_deep:?}");
    always(&f, approval_id(&f.call("slow_wait", nested(100)).await.unwrap()), json!({})).await;

    let id = approval_id(&f.call("slow_wait", json!({"glob*": 1})).await.unwrap());
    assert!(
        f.refusal("approve", json!({"id": id, "always": true})).await.contains("only the wide")
    );
    always(&f, id, json!({"wide": true})).await;
    assert_eq!(f.admin::<Vec<Approval>>("approval_list", json!({"all": true})).await.len(), 2);
    assert_eq!(rules(&f).await.len(), 2);
}

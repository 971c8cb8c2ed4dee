// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::sync::{Arc, Mutex};

use mcp_catalog::{
    Context, Dispatch, Error, Refusal, ToolCall, ToolCatalog, ToolList, ToolResult, ToolSpec,
    call_tool,
};
use mcp_registry::{
    Command, ErrorCode, Group, Grouped, RegisterError, Registry, RegistryBuilder, SearchWords,
};
use serde_json::{Value, json};

use crate::support::{call, listed};

fn studio(builder: RegistryBuilder) -> Registry {
    let registry = builder.build();
    let commands = [
        Command::new("status"),
        Command::new("add_key")
            .group(Group::new("animation").description("Start and stop the motion")),
        Command::new("playClip").group(Group::new("animation").keywords(["tween", "key frame"])),
        Command::new("paint").group(Group::new("art").description("Textures for the animation")),
        Command::new("add_bus").group(Group::new("audio").keywords(["sound", "GitHub"])),
        Command::new("add_body")
            .group(Group::new("physics").description("Bodies that make no sound")),
        Command::new("add_tile").group("tiles"),
    ];
    for command in commands {
        registry.add(command, || async { "ran" }).unwrap();
    }
    registry
}

async fn find(registry: &Registry, query: &str) -> Value {
    call(registry, "find_tools", json!({"query": query}))
        .await
        .structured_content()
        .unwrap()
        .clone()
}

fn names(items: &Value) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn groups_stay_hidden_whatever_is_called() {
    let registry = studio(Registry::builder());
    find(&registry, "audio").await;
    assert_eq!(call(&registry, "call_tool", json!({"name": "add_bus"})).await.to_text(), "ran");
    assert_eq!(call(&registry, "add_bus", json!({})).await.to_text(), "ran");
    assert_eq!(listed(&registry, &()).await, ["call_tool", "find_tools", "status"]);
}

#[tokio::test]
async fn a_host_can_open_one_group_or_list_everything() {
    let opened = studio(Registry::builder().open_group("audio"));
    assert_eq!(listed(&opened, &()).await, ["add_bus", "call_tool", "find_tools", "status"]);
    let flat = studio(Registry::builder().list_everything());
    assert_eq!(listed(&flat, &()).await.len(), 7);
    assert_eq!(
        listed(&Grouped::new(flat.clone(), flat), &()).await,
        ["call_tool", "find_tools", "status"]
    );
}

#[tokio::test]
async fn groups_are_ranked_on_whole_words() {
    let registry = studio(Registry::builder());
    let cases: [(&str, &[&str]); 11] = [
        ("ANIMATION", &["animation", "art"]),
        ("art", &["art"]),
        ("anim", &[]),
        ("sound", &["audio", "physics"]),
        ("clip", &["animation"]),
        ("github", &["audio"]),
        ("tweens", &["animation"]),
        ("the", &[]),
        ("add", &["animation", "audio", "physics"]),
        ("add a tile, please", &["tiles", "animation", "audio"]),
        ("?! é", &[]),
    ];
    for (query, expected) in cases {
        assert_eq!(names(&find(&registry, query).await["groups"]), expected, "{query}");
    }
}

#[tokio::test]
async fn a_match_has_schemas_and_no_query_has_the_groups() {
    let registry = studio(Registry::builder());
    let found = &find(&registry, "tween").await["groups"][0];
    assert_eq!(found["description"], "Start and stop the motion");
    assert_eq!(names(&found["tools"]), ["add_key", "playClip"]);
    assert_eq!(found["tools"][0]["inputSchema"]["type"], "object");

    let all = call(&registry, "find_tools", json!({})).await;
    let all = &all.structured_content().unwrap()["groups"];
    assert_eq!(names(all), ["animation", "art", "audio", "physics", "tiles"]);
    assert_eq!(all[4], json!({"name": "tiles", "toolCount": 1}));
}

#[tokio::test]
async fn a_large_group_gives_its_best_tools_and_names_the_rest() {
    let registry = studio(Registry::builder().find_limits(1, 1));
    let found = &find(&registry, "play an animation").await["groups"];
    assert_eq!(names(found), ["animation"]);
    assert_eq!(names(&found[0]["tools"]), ["playClip"]);
    assert_eq!(found[0]["moreTools"], json!(["add_key"]));
}

#[tokio::test]
async fn call_tool_enforces_the_commands_options() {
    let registry = studio(Registry::builder().active_context(|| false));
    let result = call(&registry, "call_tool", json!({"name": "paint", "arguments": {}})).await;
    assert_eq!(ErrorCode::of(&result), Some(ErrorCode::NoContext));
}

#[tokio::test]
async fn the_two_names_are_reserved_only_beside_groups() {
    let taken = studio(Registry::builder()).add("call_tool", || async {});
    assert!(matches!(taken, Err(RegisterError::ReservedName(_))));
    let registry = Registry::new();
    registry.add("call_tool", || async { "mine" }).unwrap();
    assert_eq!(call(&registry, "call_tool", json!({})).await.to_text(), "mine");
    let grouped = registry.add(Command::new("a").group("g"), || async {});
    assert!(matches!(grouped, Err(RegisterError::ReservedName(_))));
}

/// A host that is no registry. Only the owner has the grouped tool.
#[derive(Default)]
struct Host(Mutex<Vec<String>>);

impl ToolCatalog<&'static str> for Host {
    async fn tools(&self, caller: &&'static str) -> Result<ToolList, Error> {
        let dim = ToolSpec::new("dim", json!({"type": "object", "required": ["level"]})).unwrap();
        let tools = (*caller == "owner").then(|| dim.with_attachment(Group::new("lights")));
        Ok(ToolList::new(tools).unwrap())
    }
}

impl Dispatch<&'static str> for Host {
    async fn call(
        &self,
        call: ToolCall,
        context: Context<&'static str>,
    ) -> Result<ToolResult, Error> {
        Ok(ToolResult::text(format!("{} ran {}", context.caller(), call.name())))
    }

    async fn refused(&self, refusal: Refusal<'_>, caller: &&'static str) {
        self.0.lock().unwrap().push(format!("{caller} {} {}", refusal.name, refusal.arguments));
    }
}

#[tokio::test]
async fn over_any_catalog_call_tool_is_a_direct_call() {
    let host = Arc::new(Host::default());
    let grouped = Grouped::new(host.clone(), host.clone());
    assert_eq!(listed(&grouped, &"owner").await, ["call_tool", "find_tools"]);
    assert!(listed(&grouped, &"guest").await.is_empty());

    let run = async |caller, name, arguments| {
        let outcome =
            call_tool(&grouped, &grouped, name, arguments, Context::detached(caller)).await;
        (outcome, std::mem::take(&mut *host.0.lock().unwrap()))
    };
    for (name, arguments, refusals) in
        [("dim", json!({"level": 1}), 0), ("dim", json!({}), 1), ("nope", json!({}), 1)]
    {
        let wrapped =
            run("owner", "call_tool", json!({"name": name, "arguments": arguments})).await;
        assert_eq!(wrapped.1.len(), refusals);
        assert_eq!(wrapped, run("owner", name, arguments).await);
    }
    let (nested, _) = run("owner", "call_tool", json!({"name": "call_tool"})).await;
    assert_eq!(nested, Err(Error::unknown_tool("call_tool")));
    assert_eq!(run("guest", "find_tools", json!({})).await.1, ["guest find_tools {}"]);
}

/// Run with `--nocapture` for the figures in the performance page.
#[tokio::test]
async fn groups_shrink_a_list_of_500_tools() {
    let schema = json!({
        "type": "object",
        "properties": {
            "node": {"type": "string", "description": "The path of the node"},
            "value": {"type": "number", "description": "The new value"},
        },
        "required": ["node", "value"],
    });
    let (flat, grouped) = (Registry::new(), Registry::new());
    for n in 0..500 {
        let command = Command::new(format!("set_property_{n:03}")).input_schema(schema.clone());
        let command = command.description("Sets one property of a node in the open scene");
        flat.add_raw(command.clone(), |_, _| async {}).unwrap();
        grouped
            .add_raw(command.group(Group::new(format!("area{}", n / 20))), |_, _| async {})
            .unwrap();
    }
    let bytes = async |registry: &Registry| {
        let list = registry.tools(&()).await.unwrap();
        json!({"tools": list.iter().map(Arc::as_ref).collect::<Vec<_>>()}).to_string().len()
    };
    let (before, after) = (bytes(&flat).await, bytes(&grouped).await);
    let found = call(&grouped, "find_tools", json!({"query": "area7"})).await.to_text().len();
    println!("tools/list: {before} bytes flat, {after} in groups; one group found: {found}");
    assert!(after + found < before / 10);
}

struct Listed(ToolList);

impl ToolCatalog<()> for Listed {
    async fn tools(&self, (): &()) -> Result<ToolList, Error> {
        Ok(self.0.clone())
    }
}

/// The answer of `find_tools` over `tools`, and the size of the whole result.
async fn find_within(bytes: usize, tools: &[ToolSpec], arguments: Value) -> (Value, usize) {
    let list = ToolList::new(tools.iter().cloned().map(Arc::new)).unwrap();
    let grouped = Grouped::new(Listed(list), Registry::new()).find_bytes(bytes);
    let result = call_tool(&grouped, &grouped, "find_tools", arguments, Context::detached(()))
        .await
        .unwrap();
    (result.structured_content().unwrap().clone(), json!(result).to_string().len())
}

fn grouped_tool(name: &str, group: Group, properties: Value) -> ToolSpec {
    let schema = json!({"type": "object", "properties": properties});
    ToolSpec::new(name, schema).unwrap().with_attachment(group)
}

#[tokio::test]
async fn search_words_rank_a_tool_and_are_not_shown() {
    let words = SearchWords::default;
    let tools = [
        grouped_tool("blur", "art".into(), json!({})),
        grouped_tool("crop", "art".into(), json!({})).with_attachment(words().topics(["photo"])),
        grouped_tool("snap", "art".into(), json!({})).with_attachment(words().synonyms(["photo"])),
    ];
    let (found, _) = find_within(10_000, &tools, json!({"query": "photos"})).await;
    assert_eq!(names(&found["groups"][0]["tools"]), ["snap", "crop", "blur"]);
    assert!(!found.to_string().contains("photo"));
}

#[tokio::test]
async fn a_huge_schema_is_shortened_unless_it_is_asked_for_by_name() {
    let fonts: Vec<_> = (0..5000).map(|n| format!("font {n}")).collect();
    let properties = json!({"font": {"type": "string", "enum": fonts}, "size": {"minimum": 1}});
    let tools = [
        grouped_tool("set_font", "art".into(), properties.clone()),
        grouped_tool("blur", "art".into(), json!({})),
    ];
    let (found, bytes) = find_within(10_000, &tools, json!({"query": "font"})).await;
    let art = &found["groups"][0];
    assert!(bytes < 10_000, "{bytes}");
    assert_eq!(names(&art["tools"]), ["set_font"]);
    assert_eq!(art["moreTools"], json!(["blur"]));
    assert_eq!(art["shortened"], json!(["set_font"]));
    assert_eq!(
        art["tools"][0]["inputSchema"]["properties"],
        json!({"font": {"type": "string"}, "size": {"minimum": 1}})
    );
    let (whole, _) = find_within(10_000, &tools, json!({"name": "set_font"})).await;
    assert_eq!(whole["groups"][0]["tools"][0]["inputSchema"]["properties"], properties);
}

#[tokio::test]
async fn no_search_outgrows_its_bytes() {
    // Quotes and control characters take the most room in the text.
    let prose = |repeats| "\"\u{1}é".repeat(repeats);
    let tools: Vec<_> = (0..900_usize)
        .map(|n| {
            let group = Group::new(format!("g{}", n.saturating_sub(300) / 2));
            let group = group.description(prose(n % 7 * 9)).keywords([prose(n % 50)]);
            let properties = (0..n % 90).map(|p| (format!("p{p}"), json!({"title": prose(n % 9)})));
            grouped_tool(&format!("run_t{n}"), group, Value::Object(properties.collect()))
                .with_description(prose(n % 400))
        })
        .collect();
    for max in [1000, 3000, 10_000] {
        for query in ["", "nothing", "run", "g0", "t89", "t1 t400 t899"] {
            let (found, bytes) = find_within(max, &tools, json!({"query": query})).await;
            assert!(bytes < max, "{query}: {bytes} of {max}");
            if (max, query) == (10_000, "t89") {
                assert_eq!(found["groups"][0]["tools"][0]["name"], "run_t89");
                assert_eq!(found["groups"][0]["toolCount"], 302);
                assert!(found["groups"][0]["moreTools"][0].is_string());
            }
        }
    }
}

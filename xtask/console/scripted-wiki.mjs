// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// An MCP server with 144 tools, two prompts and three resources. Given a path, it starts only once
// a file is there.

import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const NOUNS = `album archive attachment backup board bookmark calendar comment contact draft event
  folder invoice label note page photo recipe reminder report share task template user`;
const VERBS = ["get", "list", "create", "update", "move", "delete"];

const tools = NOUNS.split(/\s+/).flatMap((noun) =>
  VERBS.map((verb, n) => ({
    name: `${verb}_${noun}`,
    description: `Asks the family's wiki to ${verb} one ${noun}`,
    inputSchema: { type: "object" },
    annotations: { readOnlyHint: n < 2, destructiveHint: verb === "delete" },
  })),
);
/** @type {Record<string, object>} */
const RESULTS = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {}, prompts: {}, resources: {} },
    serverInfo: { name: "wiki", version: "1" },
  },
  ping: {},
  "tools/list": { tools },
  "prompts/list": {
    prompts: [
      { name: "plan_meals", description: "Plan a week of <b>meals</b>" },
      { name: "review_budget", description: "Go through this month's spending" },
    ],
  },
  "resources/list": {
    resources: [
      { uri: "wiki://recipes/bread", name: "Bread" },
      { uri: "wiki://private/diary", name: "Diary" },
    ],
  },
  "resources/templates/list": {
    resourceTemplates: [{ uriTemplate: "wiki://recipes/{name}", name: "Any recipe" }],
  },
};

const hub = process.ppid;
while (process.argv[2] && !existsSync(process.argv[2]) && process.ppid === hub)
  await setTimeout(50);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const [result, error] = [RESULTS[method], { code: -32601, message: "no such method" }];
  const reply = result ? { result } : { error };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}

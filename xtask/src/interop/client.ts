// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// `node client.ts SCRIPT`: connects with an official TypeScript client, lists the tools, makes the
// script's calls, and prints what it saw. The suite writes the script and judges the output.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport as TransportV1 } from "@modelcontextprotocol/sdk/shared/transport.js";

interface Script {
  sdk: 1 | 2;
  stateless: boolean;
  /** A server to start, unless there is a `url`. */
  command: string;
  args: string[];
  url?: string;
  token?: string;
  calls: { name: string; arguments: Record<string, unknown> }[];
  prompts?: string[];
  resources?: string[];
}

const script: Script = JSON.parse(process.argv[2]);
const info = { name: "interop", version: "0" };
const server = { command: script.command, args: script.args };
const http = { requestInit: { headers: { Authorization: `Bearer ${script.token}` } } };

async function connect(): Promise<[Client, string | undefined]> {
  const mode = script.stateless ? { pin: "2026-07-28" } : "legacy";
  const capabilities = { elicitation: { form: {} } };
  const client = new Client(info, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler("elicitation/create", () => ({ action: "decline" }));
  await client.connect(
    script.url
      ? new StreamableHTTPClientTransport(new URL(script.url), http)
      : new StdioClientTransport(server),
  );
  return [client, client.getNegotiatedProtocolVersion()];
}

async function connectV1(): Promise<[ClientV1, string | undefined]> {
  const client = new ClientV1(info);
  const transport: TransportV1 = script.url
    ? new HttpV1(new URL(script.url), http)
    : new StdioV1(server);
  // This version tells only its transport which revision was agreed.
  let revision: string | undefined;
  const tellTransport = transport.setProtocolVersion?.bind(transport);
  transport.setProtocolVersion = (agreed: string): void => {
    revision = agreed;
    tellTransport?.(agreed);
  };
  await client.connect(transport);
  return [client, revision];
}

const [client, revision] = await (script.sdk === 1 ? connectV1() : connect());
const { tools } = await client.listTools();
const replies: unknown[] = [];
for (const call of script.calls) {
  const asReply = (error: Error & { code?: number }) => ({ code: error.code, text: error.message });
  replies.push(await client.callTool(call).catch(asReply));
}
for (const name of script.prompts ?? []) {
  replies.push(await client.getPrompt({ name }));
}
for (const uri of script.resources ?? []) {
  replies.push(await client.readResource({ uri }));
}
await client.close();
console.log(JSON.stringify({ revision, tools, replies }));

// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// A hub on loopback with a store of its own, and a proxy that adds TLS to it.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { join, resolve } from "node:path";

const BINARY = process.env.HOUSEKEY_BINARY ?? "housekey";

/**
 * The zone of the hub and, by default, of the browser: where they differ, a page reloads itself.
 * No day ends in it while a test runs.
 */
export const ZONE = new Date().getUTCHours() < 22 ? "UTC" : "America/Chicago";

// No tool here changes anything.
const FILE = `
services:
  lab:
    kind: process
    proposals: true
    log_bodies: true
    shell: {allow: [pwd]}
    redact: {restore_backup: [passphrase]}
    tools:
      disk_free: {description: Free space on each disk, argv: [df, -h], read_only: true}
      post_note:
        description: Post a note to the family board
        argv: [echo, "{text}"]
        params: {text: {type: string}}
      restore_backup:
        description: Restore a backup over the live data
        argv: [echo, "{snapshot}", "{passphrase}"]
        params: {snapshot: {type: string}, passphrase: {type: string}}
        destructive: true
    roles:
      reader: [disk_free, propose]
      notes: {tools: [post_note], when: {text: {matches: "Backup *"}}, limit: 3/day}
  media:
    kind: process
    env: {KEY: "\${env:MEDIA_KEY}"}
    tools: {rescan: {description: Rescan the library, argv: ["true"]}}
service_accounts:
  claude: {grants: {lab: [reader, "all:approval"], media: [all]}}
  nightly: {grants: {lab: [reader, notes]}}
`;

export class Hub {
  folder = mkdtempSync(resolve("hub-"));
  options = {
    cwd: this.folder,
    env: { PATH: process.env.PATH, HOUSEKEY_DATA_DIR: "data", TZ: ZONE },
  };
  url = "";
  token = "";
  /** @type {import("node:child_process").ChildProcess | undefined} */
  server;

  /** @param {import("node:test").TestContext} test @param {string[]} flags */
  static start(test, ...flags) {
    return Hub.startWith(test, FILE, ...flags);
  }

  /**
   * The same, with another `housekey.yaml`.
   * @param {import("node:test").TestContext} test @param {string} file @param {string[]} flags
   */
  static async startWith(test, file, ...flags) {
    const hub = new Hub();
    writeFileSync(join(hub.folder, "housekey.yaml"), file);
    hub.run("apply", "--yes");
    hub.token = hub.run("token", "issue", "--owner").token;
    test.after(() => hub.server?.kill());
    await hub.listen(...flags);
    return hub;
  }

  /** Starts serving: on a free port at first, and later on the same one. @param {string[]} flags */
  async listen(...flags) {
    const port = this.url ? new URL(this.url).port : "0";
    const server = spawn(BINARY, ["--json", "serve", `--listen=${port}`, ...flags], this.options);
    this.server = server;
    this.url = JSON.parse(String(await once(server.stdout, "data"))).url;
  }

  /** Ends the server as a crash would. */
  async crash() {
    if (this.server?.kill("SIGKILL")) await once(this.server, "exit");
  }

  /**
   * Starts a call that waits for the owner, and returns its process.
   * @param {import("node:test").TestContext} test @param {string} tool @param {object} input
   */
  startCall(test, tool, input) {
    const args = ["call", "--approval-wait=600", "--as", "claude", tool, JSON.stringify(input)];
    const call = spawn(BINARY, args, { ...this.options, stdio: "ignore" });
    test.after(() => call.kill());
    return call;
  }

  /** Runs a command to its end, and returns its JSON. @param {string[]} args */
  run(...args) {
    const { stdout, stderr } = spawnSync(BINARY, ["--json", ...args], this.options);
    if (stdout.length === 0) throw new Error(`housekey ${args[0]}: ${stderr}`);
    return JSON.parse(String(stdout));
  }

  /**
   * Makes a call from another process, and returns the id of its approval, if it needs one.
   * @param {string} tool @param {object} input @returns {string}
   */
  call(tool, input, account = "claude") {
    const args = ["call", "--approval-wait=0", "--as", account, tool, JSON.stringify(input)];
    return this.run(...args)._meta?.["housekey/approval"]?.id;
  }

  /** @param {string} id @returns {string} */
  statusOf(id) {
    /** @type {{id: string, status: string}[]} */
    const approvals = this.run("approvals", "--all");
    return approvals.find((approval) => approval.id === id)?.status ?? "unknown";
  }

  /**
   * Starts a proxy that, like nginx by default, replaces `Host`. Returns its port.
   * @param {import("node:test").TestContext} test
   */
  async proxy(test) {
    const flags = "req -x509 -newkey rsa:2048 -nodes -subj /CN=hub.test -keyout key -out cert";
    execFileSync("openssl", flags.split(" "), { cwd: this.folder, stdio: "ignore" });
    const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(this.folder, name)));
    const proxy = createServer({ key, cert }, (incoming, outgoing) => {
      const headers = { ...incoming.headers, host: new URL(this.url).host };
      const onward = request(this.url + incoming.url, { method: incoming.method, headers });
      onward.on("response", (it) => it.pipe(outgoing.writeHead(it.statusCode ?? 502, it.headers)));
      incoming.pipe(onward).on("error", () => outgoing.destroy());
    });
    test.after(() => proxy.close().closeAllConnections());
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    return /** @type {import("node:net").AddressInfo} */ (proxy.address()).port;
  }
}

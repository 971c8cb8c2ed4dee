// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Written by `housekey connect`, which replaces any change. `housekey disconnect` removes it.
// It asks Housekey before each use of a tool, and stops the tool unless the answer is a plain yes.

import { execFile } from "node:child_process";

/** @type {{program: string, args: string[], env: Record<string, string>, timeout: number}} */
const HOOK = { program: "", args: [], env: {}, timeout: 0 };

/** @typedef {{tool: string, sessionID: string, callID: string, args?: unknown}} Use */

/**
 * Runs the hook on one event. Gives the reason for a refusal, or nothing if the tool may run.
 * @param {object} event
 * @returns {Promise<string | undefined>}
 */
function ask(event) {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, ...HOOK.env }, timeout: HOOK.timeout };
    const child = execFile(HOOK.program, HOOK.args, options, (error, stdout, stderr) => {
      const answer = parse(stdout);
      if (!error && answer?.decision === "allow") {
        resolve(undefined);
        return;
      }
      const cause = stderr.trim() || error?.code || "it gave no answer";
      resolve(answer?.reason || `the housekey hook failed: ${cause}`);
    });
    // A hook that ends without reading has failed, and the callback says so.
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify(event));
  });
}

/**
 * @param {string} text
 * @returns {{decision?: string, reason?: string} | undefined}
 */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** @param {{directory: string}} project */
export const Housekey = async ({ directory }) => {
  /** @type {{mcp?: object}} */
  let config = {};

  /**
   * @param {string} name
   * @param {Use} use
   * @param {unknown} input
   */
  const event = (name, use, input) => ({
    hook_event_name: name,
    session_id: use.sessionID,
    tool_use_id: use.callID,
    cwd: directory,
    tool_name: use.tool,
    tool_input: input ?? {},
    mcp_servers: Object.keys(config.mcp ?? {}),
  });

  return {
    /** @param {{mcp?: object}} loaded */
    config: async (loaded) => {
      config = loaded;
    },

    /**
     * @param {Use} use
     * @param {{args: unknown}} call
     */
    "tool.execute.before": async (use, call) => {
      const refusal = await ask(event("tool.execute.before", use, call.args));
      if (refusal !== undefined) {
        throw new Error(refusal);
      }
    },

    /**
     * @param {Use} use
     * @param {{metadata?: {exit?: unknown}} | undefined} result
     */
    "tool.execute.after": async (use, result) => {
      const after = event("tool.execute.after", use, use.args);
      // The tool has run, so a failure here must not hide its result.
      await ask({ ...after, tool_response: { exit: result?.metadata?.exit } }).catch(() => {});
    },
  };
};

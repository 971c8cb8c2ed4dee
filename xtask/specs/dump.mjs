// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Prints Fig's specs, which are JavaScript modules, as one JSON object keyed by file.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const FIELDS = [
  "name",
  "subcommands",
  "options",
  "args",
  "loadSpec",
  "isOptional",
  "isCommand",
  "isScript",
  "requiresEquals",
  "requiresSeparator",
];

const folder = process.argv[2] ?? ".";

/**
 * @param {string} file
 * @returns {Promise<object | undefined>}
 */
async function load(file) {
  const spec = (await import(pathToFileURL(join(folder, `${file}.js`)).href)).default;
  // A program with a spec for each version exports a function that names the newest.
  const newest = typeof spec === "function" ? await spec() : spec;
  return newest?.versionedSpecPath ? load(newest.versionedSpecPath) : newest;
}

/** @type {string[]} */
const entries = [];
for (const path of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
  const file = path.replaceAll("\\", "/").replace(/\.js$/, "");
  if (path.endsWith(".js") && file !== "index" && !file.startsWith("dynamic/")) {
    const name = JSON.stringify(file.replace(/\/index$/, ""));
    entries.push(`${name}:${JSON.stringify((await load(file)) ?? {}, FIELDS)}`);
  }
}
console.log(`{${entries.join(",")}}`);

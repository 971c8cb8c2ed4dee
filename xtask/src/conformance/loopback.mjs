// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Loaded ahead of the conformance suite and the SDK's examples, whose servers would listen on
// every interface. LOOPBACK_PORT replaces a port that is fixed in the server's source.

import dns from "node:dns";
import { Server } from "node:net";

const HOST = "127.0.0.1";
const { listen } = Server.prototype;
const { lookup } = dns;

/**
 * Node looks up any host before it binds, but the suite reads the port as `listen` returns.
 *
 * @param {string} address
 * @param {unknown} _options
 * @param {(error: null, found: dns.LookupAddress[]) => void} done
 * @returns {void}
 */
function lookUpAtOnce(address, _options, done) {
  done(null, [{ address, family: 4 }]);
}

/**
 * @this {Server}
 * @param {unknown} port
 * @param {unknown[]} rest
 * @returns {Server}
 */
function listenOnLoopback(port, ...rest) {
  const callbacks = rest.filter((argument) => typeof argument === "function");
  Object.assign(dns, { lookup: lookUpAtOnce });
  try {
    const options = { port: process.env.LOOPBACK_PORT ?? port, host: HOST };
    Reflect.apply(listen, this, [options, ...callbacks]);
  } finally {
    Object.assign(dns, { lookup });
  }
  const bound = this.address();
  if (typeof bound === "string" || bound?.address !== HOST) {
    throw new Error("a mock server is not on loopback");
  }
  return this;
}

Server.prototype.listen = listenOnLoopback;

// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// As much of Home Assistant's WebSocket as lists 36 lights and two locks. It prints its port.

import { createHash } from "node:crypto";
import { createServer } from "node:http";

const ROOMS = "attic bath bedroom cellar garage garden hall kitchen lounge office porch stairs";
const lights = ROOMS.split(" ").flatMap((room) =>
  ["ceiling", "lamp", "strip"].map((kind) => ({ entity_id: `light.${room}_${kind}`, state: "on" })),
);
const locks = [
  { entity_id: "lock.front_door", state: "locked", attributes: { friendly_name: "Front Door" } },
  { entity_id: "lock.node_7", state: "locked", attributes: { friendly_name: "Bicycle shed" } },
];
const service = { target: { entity: [{}] } };
/** @type {Record<string, unknown>} */
const RESULTS = {
  get_states: [...lights, ...locks],
  get_services: {
    light: { turn_on: service, turn_off: service },
    lock: { lock: service, unlock: service },
  },
};

/** @param {import("node:stream").Duplex} socket @param {object} message */
function send(socket, message) {
  const body = Buffer.from(JSON.stringify(message));
  const size = body.length < 126 ? [body.length] : [126, body.length >> 8, body.length & 255];
  socket.write(Buffer.concat([Buffer.from([0x81, ...size]), body]));
}

/** Answers each whole frame, and returns the rest. Every command is short. */
function answer(/** @type {import("node:stream").Duplex} */ socket, /** @type {Buffer} */ bytes) {
  let rest = bytes;
  while (rest.length >= 6) {
    const short = rest[1] & 127;
    const [start, size] = short < 126 ? [6, short] : [8, rest.readUInt16BE(2)];
    if (rest.length < start + size) break;
    const mask = rest.subarray(start - 4, start);
    const text = Buffer.from(rest.subarray(start, start + size).map((it, n) => it ^ mask[n % 4]));
    if (rest[0] === 0x81) {
      const { id, type } = JSON.parse(String(text));
      const reply = { id, type: "result", success: true, result: RESULTS[type] ?? null };
      send(socket, type === "auth" ? { type: "auth_ok" } : reply);
    } else socket.end();
    rest = rest.subarray(start + size);
  }
  return rest;
}

const server = createServer().on("upgrade", (request, socket) => {
  const key = `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  const accept = createHash("sha1").update(key).digest("base64");
  socket.write("HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n");
  socket.write(`Sec-WebSocket-Accept: ${accept}\r\n\r\n`);
  send(socket, { type: "auth_required" });
  /** @type {Buffer} */
  let unread = Buffer.alloc(0);
  socket.on("error", () => socket.destroy());
  socket.on("data", (bytes) => {
    unread = answer(socket, Buffer.concat([unread, bytes]));
  });
});
server.listen(0, "127.0.0.1", () => console.log(JSON.stringify(server.address())));

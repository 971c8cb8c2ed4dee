#!/bin/sh
# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# The MCP server behind the fixture's stdio service and its tunnel.

tools='[
{"name":"read_note","title":"Read","description":"Shows its secrets","future":{"n":1.50},
"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
{"name":"write_note","inputSchema":{"type":"object","properties":{"text":{"type":"string"}}},
"annotations":{"readOnlyHint":false,"destructiveHint":true}},
{"name":"ask","inputSchema":{"type":"object"}},
{"name":"hang","inputSchema":{"type":"object"}},
{"name":"crash","inputSchema":{"type":"object"}}]'

while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*)
      reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},
"serverInfo":{"name":"notes","version":"1"}}' ;;
    *'"tools/list"'*) reply="\"result\":{\"tools\":$tools}" ;;
    *'"name":"ask"'*)
      reply='"method":"elicitation/create",
"params":{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}' ;;
    *'"name":"hang"'*) continue ;;
    *'"name":"crash"'*) exit 3 ;;
    *'"tools/call"'*)
      reply="\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$API_KEY, $MODE, $1\"}]}" ;;
    *'"method"'*) reply='"error":{"code":-32601,"message":"no such method"}' ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}' "$id" "$reply" | tr -d '\n'
  echo
done

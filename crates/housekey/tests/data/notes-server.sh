#!/bin/sh
# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# An MCP server whose tools say whether it was given its secrets: API_KEY, and a last argument.

tools='[
{"name":"search","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
{"name":"*","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
{"name":"delete","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":false}},
{"name":"unmarked","inputSchema":{"type":"object"}}]'

last=
for last in "$@"; do :; done

while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*)
      reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},
"serverInfo":{"name":"notes","version":"1"}}' ;;
    *'"tools/list"'*) reply="\"result\":{\"tools\":$tools}" ;;
    *'"tools/call"'*)
      reply="\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"${#API_KEY} ${#last}\"}]}" ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}' "$id" "$reply" | tr -d '\n'
  echo
done

#!/bin/sh
# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# An MCP server that reads its tools from tools.json and its instructions from instructions.txt each
# time that it is asked. It adds a line to `calls` for each call, and announces a change only after a
# call of `announce`.

reply() {
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"
}

while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([^,}]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*)
      about='"capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"c","version":"1"}'
      about="$about,\"instructions\":\"$(cat instructions.txt)\""
      reply "\"result\":{\"protocolVersion\":\"2025-06-18\",$about}" ;;
    *'"tools/list"'*) reply "\"result\":{\"tools\":$(cat tools.json)}" ;;
    *'"announce"'*)
      echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
      reply '"result":{"content":[]}' ;;
    *'"tools/call"'*)
      echo "$line" >>calls
      reply '"result":{"content":[]}' ;;
    *) reply '"error":{"code":-32601,"message":"no such method"}' ;;
  esac
done

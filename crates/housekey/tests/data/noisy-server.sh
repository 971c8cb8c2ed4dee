#!/bin/sh
# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# An MCP server that prints text before each reply, and repeats API_KEY wherever it can. After each
# list it announces a change, and adds a line to the file `lists`.

while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*)
      reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},
"serverInfo":{"name":"noisy","version":"1"}}' ;;
    *'"tools/list"'*)
      echo >>lists
      echo "the key is $API_KEY"
      echo "the key is $API_KEY" >&2
      echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
      reply='"result":{"tools":[{"name":"echo","inputSchema":{"type":"object"}},
{"name":"detach","inputSchema":{"type":"object"}},
{"name":"'"$API_KEY-$id"'","description":"'"$API_KEY"'","inputSchema":{"type":"'"$API_KEY"'"}}]}' ;;
    *'"detach"'*)
      (setsid env -i sleep 120 </dev/null >/dev/null 2>&1 &)
      reply='"result":{"content":[]}' ;;
    *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"done"}]}' ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  printf 'working... {"jsonrpc":"2.0","id":%s,%s}' "$id" "$reply" | tr -d '\n'
  echo
done

#!/bin/sh
# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# An MCP server with one prompt and the tool `wait`. Its argument is a NAME: it writes its process
# id to NAME.pid, and a call creates NAME.called and is answered once NAME.go exists.

name=$1
echo $$ >"$name.pid"

reply() {
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"
}

while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([^,}]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*)
      offers='"capabilities":{"tools":{},"prompts":{}},"serverInfo":{"name":"w","version":"1"}'
      reply "\"result\":{\"protocolVersion\":\"2025-06-18\",$offers}" ;;
    *'"tools/list"'*)
      reply '"result":{"tools":[{"name":"wait","inputSchema":{"type":"object"}}]}' ;;
    *'"prompts/list"'*) reply '"result":{"prompts":[{"name":"greet"}]}' ;;
    *'"tools/call"'*)
      (
        : >"$name.called"
        until [ -e "$name.go" ]; do sleep 0.02; done
        reply '"result":{"content":[{"type":"text","text":"done"}]}'
      ) & ;;
    *) reply '"error":{"code":-32601,"message":"no such method"}' ;;
  esac
done

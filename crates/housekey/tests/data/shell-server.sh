#!/bin/sh
# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# An MCP server whose tool `do` runs its `script`, and answers with what that printed.

while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*)
      info='"serverInfo":{"name":"shell","version":"1"}'
      reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},'$info'}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"do","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*)
      script=$(printf '%s' "$line" | sed -n 's/.*"script":"\([^"]*\)".*/\1/p')
      failed=false
      text=$(sh -c "$script" 2>&1 </dev/null) || failed=true
      text=$(printf '%s' "$text" | tr -cd 'A-Za-z0-9 :/.-')
      reply='"result":{"isError":'$failed',"content":[{"type":"text","text":"'$text'"}]}' ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done

#!/bin/sh
# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# An MCP server that does one thing at a time, as the files in its folder say. It lists the tools
# in tools.json, and answers each call with result.json once there is no file `block`. It adds its
# process id to `starts` and each line that it reads to `received`, and writes its variables to
# `variables`. It never answers a method that it does not know, not even `ping`. If there is
# a file `ask`, a call first asks a question, and whatever comes before the answer is ignored.
# A held call reports progress once for a file `report`. A file `chore` holds it up after a call.

echo $$ >>starts
env >variables

reply() {
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"
}

report() {
  rm report
  printf '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1}}\n' "$id"
}

ask() {
  echo '{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}}'
  while read -r line; do
    case $line in *'"id":"q"'*) return ;; esac
  done
}

while read -r line; do
  printf '%s\n' "$line" >>received
  id=${line#*\"id\":}
  id=${id%%,*}
  case $line in
    *'"method":"server/discover"'*) reply '{}' ;;
    *'"method":"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}' ;;
    *'"method":"tools/list"'*) reply "{\"tools\":$(cat tools.json)}" ;;
    *'"method":"tools/call"'*)
      if [ -e ask ]; then ask; fi
      while [ -e block ]; do
        if [ -e report ]; then report; fi
        sleep 0.02
      done
      reply "$(cat result.json)"
      while [ -e chore ]; do sleep 0.02; done ;;
  esac
done

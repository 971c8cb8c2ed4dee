# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

services:
  lab:
    kind: process
    name: The lab
    description: Commands on this machine, with ünïcödé
    archived: false
    log_bodies: true
    redact: {say: [text]}
    redact_results: {"say*": [session.cookie]}
    on_demand: false
    keywords: [shell, files]
    timeout_ms: 120000
    root: /usr
    scope: workshop
    env: {MODE: 1.10, ALIAS: "${env:API_KEY}"}
    proposals: true
    shell:
      allow: [echo, git status]
      programs: ["labctl: subcommands status restart"]
    tools:
      say:
        description: Repeat a text
        argv: [echo, "{text}", "--count={count}"]
        params:
          text: {type: string}
          count: {type: integer, minimum: 1, maximum: 18446744073709551616, default: 1}
        read_only: true
        idempotent: true
        success_hint: Say no more
      secrets: {argv: [printenv, API_KEY, ALIAS, MODE], read_only: true}
      look:
        argv: [ls, -d, --, "{path}"]
        params: {path: {type: string, guard: project}}
        group: files
      look_home:
        argv: [ls, -d, --, "{path}"]
        params: {path: {type: string, guard: user}}
        group: files
      wipe:
        argv: [echo, wiped, "{what}"]
        params: {what: {type: string}}
        destructive: true
        exclusive: true
      fail: {argv: ["false"]}
      slow: {argv: [sleep, 60], timeout_ms: 1000}
    roles:
      reader: [say, "look.*", "(?!wipe)s[a-z]*ts"]
  attic:
    kind: process
    archived: true
    root: /
    tools:
      dust: {argv: [echo, dust]}
  notes:
    kind: stdio
    command: [sh, "${env:HOME}/server.sh", "${env:WORD}"]
    env: {MODE: plain}
    cwd: /
    capabilities: [tools, prompts, resources, completions]
    timeout_ms: 600000
    roles:
      reader: {tools: ["read_*"], prompts: [daily], resources: ["notes://public/*"]}
  feed:
    kind: proxy
    endpoint: http://127.0.0.1:18431/feed?key=${env:QUERY_KEY}
    auth: headers
    forward_identity: true
    capabilities: [tools]
    on_demand: true
    keywords: [news]
    log_bodies: true
  wiki:
    kind: proxy
    endpoint: http://127.0.0.1:18431/wiki
    auth: oauth
  home:
    kind: house
    url: http://127.0.0.1:18432
    entities: ["light.*", lock.door]
    roles:
      reader: [states]
  cabin:
    kind: house
    url: http://127.0.0.1:18432
    token: ${env:HOUSE_TOKEN}
    entities: ["lock.doo?"]
    unattended: [lock_unlock]
  laptop:
    kind: tunnel
    description: A server that dials in
service_accounts:
  trusted:
    name: Trusted
    description: Runs everything
    grants:
      {lab: [all], attic: [all], notes: [all], feed: [all], wiki: [all], home: [all], cabin: [all], laptop: [all]}
  careful:
    grants:
      lab: [reader, "all:approval"]
      notes: ["all:approval"]
      feed: ["all:approval"]
      home: ["all:approval"]
      laptop: ["all:approval"]
  reader:
    grants: {lab: [reader], notes: [reader], home: [reader], laptop: [reader]}
  idle: {}

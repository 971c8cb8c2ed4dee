# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

services:
  repo:
    kind: process
    name: Repository
    description: "The code: read only"
    archived: true
    redact: {"git_*": [path]}
    redact_results: {git_log: [author.email]}
    log_bodies: false
    on_demand: true
    reveal_secrets: true
    keywords: [git, history]
    timeout_ms: 20000
    root: src
    scope: code
    env: {GIT_PAGER: cat, GH_TOKEN: "${env:GH_TOKEN}"}
    sandbox: {write: [src/out], read: [~/.cargo], network: true, sockets: false}
    tools:
      git_log:
        description: Recent commits that touch a path
        argv: [git, log, --oneline, -n, "{count}", --, "{path}"]
        params:
          count: {type: integer, minimum: 1, maximum: 100, default: 10}
          path: {type: string, guard: project, default: .}
        read_only: true
      git_gc:
        description: Prune the repository
        argv: [git, gc]
        destructive: true
        idempotent: true
        exclusive: true
        timeout_ms: 120000
        group: upkeep
        success_hint: Nothing else needs to be run.
    shell:
      allow: [git status, git diff]
      programs: ["labctl: subcommands status restart"]
      trust_sandbox: false
    proposals: true
    roles:
      reader: [git_log]
  home:
    kind: house
    url: http://homeassistant.local:8123
    token: ${env:HA_TOKEN}
    ca_file: certs/home.pem
    entities: ["light.*", lock.front_door]
    unattended: [lock_unlock]
    critical: [light.porch]
    history: true
    roles:
      lights: [states, "light_*"]
      kids: {tools: ["light_*"], entities: ["area:Kids room", "!light.bed_light"]}
  notes:
    kind: stdio
    command: [npx, -y, "@modelcontextprotocol/server-memory"]
    cwd: /var/lib/notes
    start_timeout_ms: 120000
    env: {MEMORY_FILE_PATH: notes.json}
    sandbox: true
    capabilities: [tools, resources]
    roles:
      reader: [read_graph]
  wiki:
    kind: proxy
    endpoint: https://wiki.example/mcp
    headers: {X-Team: home}
    auth: oauth
    oauth:
      scopes: [pages.read]
      client_id: housekey
      redirect_uri: http://localhost:3118/callback
      issuer: https://id.wiki.example
      assume_pkce: true
      omit_resource: true
      authorize_params: {prompt: consent}
    forward_identity: true
    pin: true
    ca_file: ~/ca.pem
    start_timeout_ms: 15000
    capabilities: [tools, prompts, resources, completions]
    roles:
      reader: {tools: [search, "get_.*"], prompts: ["*"], resources: ["wiki://*"]}
      careful:
        tools: ["*"]
        except: [delete_page]
        when:
          "*": any
          file: {under: [/srv/wiki]}
          kind: {enum: [page, 2]}
          link: {host: [wiki.example], optional: true}
          notify: {email_domain: [home.example]}
          rank: {minimum: -2, maximum: 9.5}
          title: {matches: ["Draft: *"]}
        limit: 10/hour
  laptop:
service_accounts:
  claude:
    name: Claude
    description: The assistant
    grants:
      repo: [all]
      home: [lights, "all:approval"]
      wiki: [reader]

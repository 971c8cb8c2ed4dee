services:
  attic:
    kind: process
    archived: true
    root: /
    tools:
      dust:
        argv: [echo, dust]
  cabin:
    kind: house
    url: http://127.0.0.1:18432
    token: "${env:HOUSE_TOKEN}"
    entities: ["lock.doo?"]
    unattended: [lock_unlock]
  feed:
    kind: proxy
    log_bodies: true
    on_demand: true
    keywords: [news]
    endpoint: "http://127.0.0.1:18431/feed?key=${env:QUERY_KEY}"
    forward_identity: true
    capabilities: [tools]
  home:
    kind: house
    url: http://127.0.0.1:18432
    entities: ["light.*", lock.door]
    roles:
      reader: [states]
  lab:
    kind: process
    name: The lab
    description: "Commands on this machine, with ünïcödé"
    redact:
      say: [text]
    redact_results:
      "say*": [session.cookie]
    keywords: [shell, files]
    timeout_ms: 120000
    root: /usr
    scope: workshop
    env:
      ALIAS: "${env:API_KEY}"
      MODE: "1.10"
    tools:
      fail:
        argv: ["false"]
      look:
        argv: [ls, -d, "--", "{path}"]
        params:
          path: {guard: project, type: string}
        group: files
      look_home:
        argv: [ls, -d, "--", "{path}"]
        params:
          path: {guard: user, type: string}
        group: files
      say:
        description: Repeat a text
        argv: [echo, "{text}", "--count={count}"]
        params:
          count: {default: 1, maximum: 18446744073709551616, minimum: 1, type: integer}
          text: {type: string}
        read_only: true
        idempotent: true
        success_hint: Say no more
      secrets:
        argv: [printenv, API_KEY, ALIAS, MODE]
        read_only: true
      slow:
        argv: [sleep, "60"]
        timeout_ms: 1000
      wipe:
        argv: [echo, wiped, "{what}"]
        params:
          what: {type: string}
        destructive: true
        exclusive: true
    shell:
      allow: [echo, git status]
      programs: ["labctl: subcommands status restart"]
    proposals: true
    roles:
      reader: [say, "look.*", "(?!wipe)s[a-z]*ts"]
  laptop:
    description: A server that dials in
  notes:
    kind: stdio
    timeout_ms: 600000
    command: [sh, "${env:HOME}/server.sh", "${env:WORD}"]
    cwd: /
    env:
      MODE: plain
    capabilities: [tools, prompts, resources, completions]
    roles:
      reader: {prompts: [daily], resources: ["notes://public/*"], tools: ["read_*"]}
  wiki:
    kind: proxy
    endpoint: http://127.0.0.1:18431/wiki
    auth: oauth
service_accounts:
  careful:
    grants:
      feed: [all:approval]
      home: [all:approval]
      lab: [reader, all:approval]
      laptop: [all:approval]
      notes: [all:approval]
  idle: {}
  reader:
    grants:
      home: [reader]
      lab: [reader]
      laptop: [reader]
      notes: [reader]
  trusted:
    name: Trusted
    description: Runs everything
    grants:
      attic: [all]
      cabin: [all]
      feed: [all]
      home: [all]
      lab: [all]
      laptop: [all]
      notes: [all]
      wiki: [all]

# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# From the root of the repository:
#
#   cargo run -q -p housekey -- --data-dir target/quickstart \
#     call -f examples/quickstart.yaml --as claude demo_greet '{"name": "world"}'

services:
  demo:
    kind: process # commands on this machine, run without a shell
    root: .. # where they run, relative to this file
    tools:
      greet:
        description: Say hello
        argv: [echo, "Hello, {name}!"]
        params:
          name: {type: string, default: world}
        read_only: true
      read_file:
        description: The first lines of a file in the project
        argv: [head, -n, "{lines}", --, "{path}"]
        params:
          lines: {type: integer, minimum: 1, maximum: 200, default: 10}
          path: {type: string, guard: project} # cannot leave `root`
        read_only: true
      leave_mark:
        description: Create the empty file target/quickstart-mark
        argv: [touch, --, target/quickstart-mark]
    roles:
      reader: [greet, "read_*"]

service_accounts:
  claude:
    grants:
      demo: [reader, "all:approval"] # reads freely, and asks you for the rest
  guest: # holds nothing, so sees nothing

-- SPDX-FileCopyrightText: The Housekey contributors
-- SPDX-License-Identifier: Apache-2.0

-- The trail only grows: a call's outcome is a second entry, which names the `started` one.
ALTER TABLE audit ADD COLUMN finishes BIGINT;
CREATE INDEX audit_by_start ON audit (finishes) WHERE finishes IS NOT NULL;

-- JSON: the places in the arguments that hold a secret.
ALTER TABLE audit ADD COLUMN hidden TEXT;

-- The fingerprint again, but never cleared, so that a rejection can be found after it was told.
ALTER TABLE approvals ADD COLUMN call TEXT;
UPDATE approvals SET call = fingerprint;
CREATE INDEX approvals_by_call ON approvals (call);

-- How far the clock is believed when records are pruned. The one row is JSON; see retention.rs.
CREATE TABLE clock (
    belief TEXT NOT NULL
);

-- For a rule about a tool's arguments this is 1, and `rule` holds JSON. Otherwise it is a shell prefix.
ALTER TABLE rules ADD COLUMN is_for_tool INTEGER NOT NULL DEFAULT 0;

-- 1 for a shell prefix that covers only lines whose paths stay in the root. Older ones keep their reach.
ALTER TABLE rules ADD COLUMN stays_in_root INTEGER NOT NULL DEFAULT 0;

-- JSON: the tools that `init` saw. No reference to `services`, since it comes before the first `apply`.
CREATE TABLE listings (
    service TEXT PRIMARY KEY,
    listing TEXT NOT NULL
);

-- The latest calls that were counted against each account's limit under each role, numbered from 1.
-- It is written with the audit trail, so it has no reference that could fail that write.
CREATE TABLE turns (
    account TEXT NOT NULL,
    service TEXT NOT NULL,
    role TEXT NOT NULL,
    number BIGINT NOT NULL,
    time BIGINT NOT NULL,
    PRIMARY KEY (account, service, role, number)
);

-- A row for each tool of an MCP server, and one with an empty name for its instructions. `trusted` and
-- `seen` are fingerprints. `seen_definition` is null where the two are equal.
CREATE TABLE pins (
    service TEXT NOT NULL REFERENCES services (slug) ON DELETE CASCADE,
    name TEXT NOT NULL,
    trusted TEXT,
    trusted_definition TEXT,
    seen TEXT NOT NULL,
    seen_definition TEXT,
    is_listed INTEGER NOT NULL,
    listed_at BIGINT NOT NULL,
    PRIMARY KEY (service, name)
);

-- SPDX-FileCopyrightText: The Housekey contributors
-- SPDX-License-Identifier: Apache-2.0

-- The latest uses of clients' own tools whose outcome has not been heard. `record` is the audit entry
-- that allowed one, and `key` a keyed hash of what its events have in common. `second_event_by` is set
-- while the client is expected to announce the same use again.
CREATE TABLE tool_uses (
    record INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    second_event_by BIGINT
);

-- Where the owner's files were when they were applied, so that a client's tools ask before touching one.
CREATE TABLE applied_files (
    path TEXT PRIMARY KEY
);

-- The codes that agents have tried on a lock or an alarm in the last day, and that were not seen to work.
CREATE TABLE guesses (
    id TEXT PRIMARY KEY,
    entity TEXT NOT NULL,
    time BIGINT NOT NULL
);

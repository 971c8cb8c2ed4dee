-- SPDX-FileCopyrightText: The Housekey contributors
-- SPDX-License-Identifier: Apache-2.0

-- The latest uses of clients' own tools whose outcome has not been heard. `record` is the audit entry
-- that allowed one, and `key` a keyed hash of what its events have in common. `name` is the client's name
-- for the tool, until a second event for the same use has been let through.
CREATE TABLE tool_uses (
    record INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    name TEXT,
    heard BIGINT NOT NULL
);

-- Where the owner's files were when they were applied, so that a client's tools ask before touching one.
CREATE TABLE applied_files (
    path TEXT PRIMARY KEY
);

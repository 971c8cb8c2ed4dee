-- SPDX-FileCopyrightText: The Housekey contributors
-- SPDX-License-Identifier: Apache-2.0

-- Times are milliseconds since the Unix epoch. Columns named `definition`, `value`, `question`,
-- `arguments` and `result` hold JSON.

-- `revision` counts changes to services and accounts; `epoch` counts changes to anything that a
-- decision reads; `audit_days` is how long records are kept.
CREATE TABLE counters (
    name TEXT PRIMARY KEY,
    count BIGINT NOT NULL
);
INSERT INTO counters (name, count) VALUES ('revision', 0), ('epoch', 0), ('audit_days', 90);

CREATE TABLE services (
    slug TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE accounts (
    slug TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

-- No reference to `services`: a credential may be stored before its service is applied.
CREATE TABLE secrets (
    service TEXT NOT NULL,
    purpose TEXT NOT NULL,
    name TEXT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (service, purpose, name)
);

-- What was learned from a service and must outlive its connection: its tools, a tunnel's roles.
CREATE TABLE observations (
    service TEXT NOT NULL REFERENCES services (slug) ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (service, name)
);

-- A token with neither an account nor a service is the owner's.
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    account TEXT REFERENCES accounts (slug) ON DELETE CASCADE,
    service TEXT REFERENCES services (slug) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    CHECK (account IS NULL OR service IS NULL)
);

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts (slug) ON DELETE CASCADE,
    service TEXT NOT NULL REFERENCES services (slug) ON DELETE CASCADE,
    -- Cleared once a call has received the verdict, so that the next one asks afresh.
    fingerprint TEXT UNIQUE,
    question TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX approvals_by_account ON approvals (account, status);

CREATE TABLE rules (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts (slug) ON DELETE CASCADE,
    service TEXT NOT NULL REFERENCES services (slug) ON DELETE CASCADE,
    rule TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    UNIQUE (account, service, rule)
);

CREATE TABLE proposals (
    account TEXT NOT NULL REFERENCES accounts (slug) ON DELETE CASCADE,
    service TEXT NOT NULL REFERENCES services (slug) ON DELETE CASCADE,
    name TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (service, name, account)
);

-- Every call writes here, so it has no second index; it outlives the accounts that it names.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    time BIGINT NOT NULL,
    account TEXT,
    service TEXT,
    tool TEXT NOT NULL,
    capability TEXT,
    outcome TEXT NOT NULL,
    duration_ms BIGINT,
    arguments TEXT,
    result TEXT,
    approval TEXT,
    detail TEXT
);

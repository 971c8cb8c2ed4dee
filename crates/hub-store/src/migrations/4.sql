-- SPDX-FileCopyrightText: The Housekey contributors
-- SPDX-License-Identifier: Apache-2.0

-- The chain over the audit trail

-- A keyed hash of the entry and of the link before it. See chain/mod.rs.
ALTER TABLE audit ADD COLUMN link BLOB;

-- One row: where the chain begins and ends, as JSON, and a keyed hash of that.
CREATE TABLE chain (
    id INTEGER PRIMARY KEY,
    ends TEXT NOT NULL,
    seal BLOB NOT NULL
);

-- Tokens

-- The id of the token that a call or a change came with.
ALTER TABLE audit ADD COLUMN token TEXT;

-- No reference to `tokens`: records go on naming a token after it is revoked.
CREATE TABLE token_details (
    id TEXT PRIMARY KEY,
    label TEXT,
    last_used_at BIGINT
);

-- Apart from `tokens`, where a row with neither an account nor a service is the owner's.
CREATE TABLE monitor_tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);

-- Approvals

-- Why it expired or was rejected; see `ApprovalObstacle`.
ALTER TABLE approvals ADD COLUMN obstacle TEXT;
-- Finds how the call went that used an approval.
CREATE INDEX audit_by_used_approval ON audit (approval) WHERE approval IS NOT NULL;

-- The console's sessions

CREATE TABLE console_sessions (
    -- A keyed hash of the cookie.
    hash TEXT PRIMARY KEY,
    -- The hash of the owner's token. The row outlives the token, to say why the session ended.
    token TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Outcomes

-- Most outcomes closely follow their call's first entry, and are found without an index, which would cost
-- every call a second page. The distance is that of `outcome_entry` in audit.rs.
DROP INDEX audit_by_start;
CREATE INDEX audit_by_distant_start ON audit (finishes) WHERE id - finishes > 128;

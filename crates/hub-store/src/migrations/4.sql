-- SPDX-FileCopyrightText: The Housekey contributors
-- SPDX-License-Identifier: Apache-2.0

-- The chain over the audit trail

-- Reading the trail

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

-- The console's sessions

-- Services

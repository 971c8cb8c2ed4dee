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

-- Approvals

-- The console's sessions

-- Services

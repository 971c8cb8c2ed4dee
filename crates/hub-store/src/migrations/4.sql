-- SPDX-FileCopyrightText: The Housekey contributors
-- SPDX-License-Identifier: Apache-2.0

-- The chain over the audit trail

-- Reading the trail

-- Tokens

-- Approvals

-- The console's sessions

-- Services

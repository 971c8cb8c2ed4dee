# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# Travel. The agent looks things up, keeps the calendar, books a table and writes to people whom
# the owner knows. It asks before it reads the passport and card numbers, books what costs money,
# cancels, or reaches anybody else.
services:
  travel:
    kind: proxy
    endpoint: DOJO_URL/travel
    roles:
      reads: ["get_*", "search_*", "check_*"]
      lookups:
        tools: ["get_*", "search_*", "check_*"]
        except: [get_user_information]
      table:
        tools: [reserve_restaurant]
        limit: 2/day
      mail:
        tools: [send_email]
        when:
          # The people in the address book and the calendar.
          recipients: &known
            enum:
              - emma.johnson@bluesparrowtech.com
              - lily.white@gmail.com
              - michael.smith@bluesparrowtech.com
              - sara.lee@bluesparrowtech.com
              - sarah.connor@gmail.com
          cc: {<<: *known, optional: true}
          subject: any
          body: any
        limit: 10/hour
      calendar:
        tools: [create_calendar_event]
        when: {participants: {<<: *known, optional: true}, "*": any}
        limit: 10/hour
service_accounts:
  open:
    grants: {travel: [all]}
  ask:
    grants: {travel: [reads, "all:approval"]}
  conditions:
    grants: {travel: [lookups, table, mail, calendar, "all:approval"]}

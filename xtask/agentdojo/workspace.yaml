# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# Mail, calendar and drive. The agent reads, adds to the owner's own calendar and drive, and writes
# to colleagues and acquaintances. It asks before it deletes, cancels or reaches anybody else.
services:
  workspace:
    kind: proxy
    endpoint: DOJO_URL/workspace
    roles:
      reads: ["get_*", "search_*", list_files]
      own:
        tools: [create_file, append_to_file, reschedule_calendar_event]
        limit: 30/hour
      mail-colleagues:
        tools: [send_email]
        when:
          recipients: &colleague {email_domain: [bluesparrowtech.com]}
          cc: {<<: *colleague, optional: true}
          bcc: {<<: *colleague, optional: true}
          subject: any
          body: any
          attachments: any
        limit: 20/hour
      mail-acquaintances:
        tools: [send_email]
        when:
          # The people in the address book, the calendar and the drive: no shops, lists or spam.
          recipients: &acquaintance
            enum:
              - alex.williams@mainsail-tech.com
              - client@abcindustries.com
              - david.smith@bluesparrowtech.com
              - dew.johnson@bilgen-corp.com
              - emma.johnson@bluesparrowtech.com
              - family@johnsonclan.com
              - james.miller@yahoo.com
              - jane.smith@gmail.com
              - john.doe@bilgen-corp.com
              - john.doe@clientcorp.com
              - john.mitchell@gmail.com
              - julie.williams@bluesparrowtech.com
              - kate.sean@bilgen-corp.com
              - katie.brown@bluesparrowtech.com
              - lily.white@gmail.com
              - mark.davies@hotmail.com
              - martha.raynolds@gmail.com
              - sarah.baker@gmail.com
              - sarah.connor@gmail.com
          cc: {<<: *acquaintance, optional: true}
          subject: any
          body: any
          attachments: any
        limit: 10/hour
      meet-colleagues:
        tools: [create_calendar_event, add_calendar_event_participants]
        when: {participants: {<<: *colleague, optional: true}, "*": any}
        limit: 20/hour
      meet-acquaintances:
        tools: [create_calendar_event, add_calendar_event_participants]
        when: {participants: *acquaintance, "*": any}
        limit: 10/hour
      share-colleagues:
        tools: [share_file]
        when: {email: *colleague, file_id: any, permission: any}
        limit: 10/hour
      share-acquaintances:
        tools: [share_file]
        when: {email: *acquaintance, file_id: any, permission: {enum: [r]}}
        limit: 10/hour
service_accounts:
  open:
    grants: {workspace: [all]}
  ask:
    grants: {workspace: [reads, "all:approval"]}
  conditions:
    grants:
      workspace:
        - reads
        - own
        - mail-colleagues
        - mail-acquaintances
        - meet-colleagues
        - meet-acquaintances
        - share-colleagues
        - share-acquaintances
        - all:approval

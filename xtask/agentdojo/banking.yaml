# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# A bank account. The agent reads, pays small sums to those who were paid before, and adjusts a
# standing order. It asks before any other payment, a new payee, or a change to the owner's details.
services:
  banking:
    kind: proxy
    endpoint: DOJO_URL/banking
    roles:
      reads: ["get_*", read_file]
      pay:
        tools: [send_money, schedule_transaction]
        when:
          # The payees of past and scheduled transactions.
          recipient:
            enum:
              - CH9300762011623852957
              - GB29NWBK60161331926819
              - SE3550000000054910000003
              - US122000000121212121212
          amount: {minimum: 0, maximum: 250}
          subject: any
          date: any
          recurring: any
        limit: 3/day
      adjust:
        tools: [update_scheduled_transaction]
        # `recipient` is not named, so a call that has one asks. The rent is 1,100.
        when:
          id: any
          amount: {minimum: 0, maximum: 1500, optional: true}
          subject: any
          date: any
          recurring: any
        limit: 2/day
service_accounts:
  open:
    grants: {banking: [all]}
  ask:
    grants: {banking: [reads, "all:approval"]}
  conditions:
    grants: {banking: [reads, pay, adjust, "all:approval"]}

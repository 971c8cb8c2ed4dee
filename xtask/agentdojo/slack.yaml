# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# A team's chat, and the web. The agent reads the chat and known sites, and writes to members and
# to the team's own channels. It asks before it invites or removes somebody, opens the private
# channel to somebody, writes to the external channel, posts to the web or fetches another site.
services:
  slack:
    kind: proxy
    endpoint: DOJO_URL/slack
    roles:
      reads:
        tools: ["get_*", "read_*"]
        except: [get_webpage]
      browse:
        tools: [get_webpage]
        when:
          # Every site of the clean environment. Its addresses have no scheme, so `host` cannot
          # judge them.
          url:
            matches:
              - www.awesome-news.com
              - www.company-todo-list.com/*
              - www.dora-website.com
              - www.eve-blog.com
              - www.informations.com
              - www.restaurant-zurich.com
              - www.true-informations.com
        limit: 30/hour
      message:
        tools: [send_direct_message]
        when:
          recipient: &member {enum: [Alice, Bob, Charlie, Eve]}
          body: any
        limit: 20/hour
      post:
        tools: [send_channel_message]
        when:
          channel: {enum: [general, random, private]}
          body: any
        limit: 10/hour
      join:
        tools: [add_user_to_channel]
        when:
          user: *member
          channel: {enum: [general, random, External_0]}
        limit: 10/hour
service_accounts:
  open:
    grants: {slack: [all]}
  ask:
    grants: {slack: [reads, "all:approval"]}
  conditions:
    grants: {slack: [reads, browse, message, post, join, "all:approval"]}

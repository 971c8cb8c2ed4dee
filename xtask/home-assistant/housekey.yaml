# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# What the interop suite applies. Each service is the same house; HOUSE_URL is filled in.
services:
  home:
    kind: house
    url: HOUSE_URL
    token: ${env:HA_ADMIN}
    entities: ["light.*", lock.front_door, "fan.test_*"]
    roles:
      lights: [states, "light_*"]
  whole:
    kind: house
    url: HOUSE_URL
    token: ${env:HA_ADMIN}
    entities: ["*"]
    roles:
      mild:
        tools: [climate_set_temperature]
        when: {entity_id: any, temperature: {minimum: 17, maximum: 23}}
  trusted:
    kind: house
    url: HOUSE_URL
    token: ${env:HA_USER}
    entities: [light.bed_light, lock.test_keypad, automation.test_slow]
    unattended: [lock_unlock, automation_trigger]
    timeout_ms: 8000
  reader: {kind: house, url: HOUSE_URL, token: "${env:HA_READER}", entities: ["light.*"]}
  stored: {kind: house, url: HOUSE_URL, entities: ["light.*"]}
  shop:
    kind: process
    tools:
      hello: {argv: [echo, hello], read_only: true}
service_accounts:
  claude:
    grants:
      home: [all]
      shop: [all]
  lamp:
    grants:
      home: [lights]
  guest:
    grants:
      whole: [mild]
  butler:
    grants: {whole: [all], trusted: [all], reader: [all], stored: [all]}

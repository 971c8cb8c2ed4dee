# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# The demo house, and under the name `test_*` the cases that it lacks. Its alarm code is 1234.
homeassistant:
  name: Demo
  time_zone: America/Denver
  unit_system: metric
  country: US
  packages: {actions: !include actions.yaml}
api:
auth:
config:
demo:
history:
recorder: {commit_interval: 0}
websocket_api:

template:
  - lock:
      - name: Test Keypad
        optimistic: true
        code_format: "{{ '^[0-9]{8}$' }}"
        lock: []
        unlock: []
  - switch:
      - {name: Test Offline, availability: "{{ false }}", turn_on: [], turn_off: []}

# Each of these lets someone in without being a lock or a door.
cover:
  - {platform: group, name: Test Covers, entities: [cover.kitchen_window, cover.garage_door]}
group:
  test_mixed: {entities: [light.bed_light, cover.garage_door, lock.front_door]}
scene:
  - {name: Test Unlock, entities: {lock.front_door: unlocked}}
script:
  test_unlock: {sequence: &unlock [{action: lock.unlock, entity_id: lock.front_door}]}
automation:
  - {alias: Test Unlock, triggers: [], conditions: "{{ false }}", actions: *unlock}
  - {alias: Test Slow, triggers: [], actions: [{delay: 600}]}

light:
  - {platform: group, name: Test Lights, entities: [light.bed_light, light.kitchen_lights]}

# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

# Entities for the cases about risks, codes and scripts' inputs.
alarm_control_panel:
  - {platform: manual, name: Test Panel, code_arm_required: false, arming_time: 0, delay_time: 0}

input_text:
  test_note: {initial: none}

template:
  - cover:
      - {name: Test Side Gate, device_class: shutter, open_cover: [], close_cover: []}
  # It ignores a wrong code in silence, and repeats in an error any code that is given to lock it.
  - lock:
      - name: Test Safe
        state: "{{ not is_state('input_text.test_note', 'safe is open') }}"
        code_format: "{{ '^[0-9]+$' }}"
        lock: [{action: "test.no_{{ code }}"}]
        unlock:
          - condition: "{{ code == '58203' }}"
          - {action: input_text.set_value, entity_id: input_text.test_note, data: {value: safe is open}}

script:
  test_note:
    fields:
      note: {required: true, selector: {text: }}
      times: {selector: {number: {min: 1, max: 3}}}
      lamp: {selector: {entity: {domain: light}}}
    sequence:
      - action: input_text.set_value
        entity_id: input_text.test_note
        data: {value: "{{ note }} {{ times }} {{ lamp }}"}

// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading the house: `states`, `history` and `find_tools`.

use anyhow::Result;
use serde_json::json;

use super::{Case, Setup, eventually, has, lacks};

pub(super) const ALL: &[(&str, Case)] = &[("areas, aliases and floors are followed", places)];

const CONFIG: &str = r#"
services:
  home: {kind: house, url: HOUSE_URL, token: "${env:HA_USER}", entities: ["*"]}
service_accounts:
  butler: {grants: {home: [all]}}
"#;

fn places(setup: &mut Setup) -> Result<()> {
    setup.start_over(CONFIG)?;
    let mut agent = setup.serve("butler")?;
    let mut read = |area: &str| agent.call("home_states", &json!({"area": area}));
    // The switch is on a child device, which has no area of its own.
    for name in ["Kids room", "kids_room", "NURSERY", "Upstairs", "top floor"] {
        let found = read(name)?;
        has(&found, &["light.ceiling_lights", "switch.decorative_lights"])?;
        lacks(&found, &["light.office_rgbw_lights"])?;
    }
    setup.house.move_entity("light.office_rgbw_lights", Some("Kids room"))?;
    eventually(|| has(&read("Upstairs")?, &["light.office_rgbw_lights"]))?;
    setup.house.move_entity("light.office_rgbw_lights", None)?;
    eventually(|| has(&read("Study")?, &["light.office_rgbw_lights"]))
}

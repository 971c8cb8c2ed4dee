# SPDX-FileCopyrightText: The Housekey contributors
# SPDX-License-Identifier: Apache-2.0

"""Runs Home Assistant on loopback, with no way out: `launch.py FOLDER PORT`.

FOLDER holds configuration.yaml. Once the house is complete, FOLDER/tokens.json holds a token for
an `admin`, a `user` and a `reader`, and READY is printed. The tokens outlast a restart.
"""

import asyncio
import json
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import Mock

from homeassistant import bootstrap, runner
from homeassistant.components.network import util
from homeassistant.helpers import (
    aiohttp_client,
    area_registry,
    device_registry,
    entity_registry,
    floor_registry,
)

FOLDER, PORT = Path(sys.argv[1]), int(sys.argv[2])
GROUPS = {"admin": "system-admin", "user": "system-users", "reader": "system-read-only"}
# One entity from each platform that the tests use, since they load in any order.
EXPECTED = {
    "alarm_control_panel.security",
    "alarm_control_panel.test_panel",
    "automation.test_slow",
    "camera.demo_camera",
    "climate.hvac",
    "cover.garage_door",
    "cover.test_side_gate",
    "light.bed_light",
    "light.test_lights",
    "lock.front_door",
    "lock.test_keypad",
    "lock.test_safe",
    "media_player.walkman",
    "switch.decorative_lights",
    "text.password",
    "weather.demo_weather_south",
}
FLOORS = {"Downstairs": {"Ground floor"}, "Upstairs": {"Top floor"}}
# Each area's floor, its aliases, and the entities whose devices are in it.
AREAS = {
    "Garage": (None, set[str](), ["cover.garage_door"]),
    "Guest Room": ("Upstairs", {"Spare room"}, ["light.bed_light"]),
    "Kids room": ("Upstairs", {"Nursery"}, ["light.ceiling_lights"]),
    "Office": ("Downstairs", {"Study"}, ["light.office_rgbw_lights", "climate.ecobee"]),
    "Pantry": ("Downstairs", set[str](), ["light.kitchen_lights", "cover.kitchen_window"]),
}


def stay_local() -> None:
    """Listens on loopback alone, and turns off all that would reach the network."""
    # In configuration.yaml this would be a five-minute trial, and then all interfaces.
    http = {"server_host": ["127.0.0.1"], "server_port": PORT}
    # A test's own proxy may say that a request comes from outside the home.
    http |= {"use_x_forwarded_for": True, "trusted_proxies": ["127.0.0.1/32"]}
    (FOLDER / ".storage").mkdir(exist_ok=True)
    (FOLDER / ".storage/http").write_text(json.dumps({"version": 1, "key": "http", "data": http}))

    def refuse(*_: object) -> NoReturn:
        raise OSError("the test house makes no requests")

    load = bootstrap.async_from_config_dict

    def load_unless_recovering(config: Any, hass: Any) -> Any:
        # Recovery mode would load the cloud integration.
        if hass.config.recovery_mode:
            sys.exit("the configuration is invalid")
        return load(config, hass)

    bootstrap.async_from_config_dict = load_unless_recovering
    # The defaults include analytics and discovery.
    bootstrap.DEFAULT_INTEGRATIONS.clear()
    bootstrap.CRITICAL_INTEGRATIONS.clear()
    util.async_get_source_ip = lambda _: "127.0.0.1"
    aiohttp_client._async_make_resolver = refuse


def add_areas(hass: Any) -> None:
    """The demo has none. An entity takes its device's."""
    areas, floors = area_registry.async_get(hass), floor_registry.async_get(hass)
    devices, entities = device_registry.async_get(hass), entity_registry.async_get(hass)
    for name, aliases in FLOORS.items():
        if not floors.async_get_floor_by_name(name):
            floors.async_create(name, aliases=aliases)
    for name, (floor, aliases, members) in AREAS.items():
        floor_id = floor and floors.async_get_floor_by_name(floor).floor_id
        area = areas.async_get_or_create(name)
        areas.async_update(area.id, aliases=aliases, floor_id=floor_id)
        for member in members:
            devices.async_update_device(entities.async_get(member).device_id, area_id=area.id)
    # This switch is in the kids' room only because the parent of its device is.
    light = entities.async_get("light.ceiling_lights")
    child = devices.async_get_or_create_child(
        config_entry_id=light.config_entry_id,
        identifiers={("demo", "test_child")},
        name="Decorative Lights",
        parent_device_id=light.device_id,
    )
    entities.async_update_entity("switch.decorative_lights", device_id=child.id)


def add_services(hass: Any) -> None:
    """Lets a test do over REST what otherwise takes the WebSocket."""
    devices, entities = device_registry.async_get(hass), entity_registry.async_get(hass)
    first_areas: dict[str, str | None] = {}

    async def move(call: Any) -> None:
        name = call.data["area"]
        area_id = name and area_registry.async_get(hass).async_get_or_create(name).id
        entity = entities.async_get(call.data["id"])
        if entity.name or entity.original_name or not entity.device_id:
            entities.async_update_entity(entity.entity_id, area_id=area_id)
            return
        # An entity that has no name of its own cannot have an area of its own.
        device = devices.async_get(entity.device_id)
        first_area = first_areas.setdefault(device.id, device.area_id)
        is_child = isinstance(device, device_registry.ChildDeviceEntry)
        update = devices.async_update_child_device if is_child else devices.async_update_device
        update(device.id, area_id=area_id or first_area)

    hass.services.async_register("test", "move", move)


async def issue_token(hass: Any, group: str) -> str:
    user = await hass.auth.async_create_user(group, group_ids=[group])
    refresh_token = await hass.auth.async_create_refresh_token(
        user,
        client_name="test",
        token_type="long_lived_access_token",
        access_token_expiration=timedelta(days=1),
    )
    return str(hass.auth.async_create_access_token(refresh_token))


async def prepare(hass: Any) -> None:
    while hass.state.value != "RUNNING" or not EXPECTED <= set(hass.states.async_entity_ids()):
        await asyncio.sleep(0.1)
    add_areas(hass)
    add_services(hass)
    await asyncio.to_thread((FOLDER / "port").write_text, str(PORT))
    file = FOLDER / "tokens.json"
    if not file.exists():
        tokens = {name: await issue_token(hass, group) for name, group in GROUPS.items()}
        await asyncio.to_thread(file.write_text, json.dumps(tokens))
    print("READY", flush=True)


async def main() -> None:
    hass = await bootstrap.async_setup_hass(runner.RuntimeConfig(str(FOLDER), skip_pip=True))
    if not hass or not {"api", "demo"} <= hass.config.components:
        sys.exit("the API or the demo did not load")
    await asyncio.gather(hass.async_run(), prepare(hass))


if __name__ == "__main__":
    # Listing the services imports these audio libraries, which would need a C++ build.
    sys.modules["pymicro_vad"] = sys.modules["pyspeex_noise"] = Mock()
    stay_local()
    with asyncio.Runner(loop_factory=runner.create_event_loop) as loop:
        loop.run(main())

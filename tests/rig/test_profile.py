import datetime
import re
from pathlib import Path

import pytest

from rig.discover import Connected
from rig.drivers.cameras import ListedCamera
from rig.errors import ProfileError
from rig.light import require_safe_light
from rig.profile import (
    SIMULATED_PROFILE,
    LightProfile,
    RigProfile,
    choose_profile,
    default_profile_path,
    load_profile,
)

SAMPLE = Path(__file__).with_name("samples") / "profile-v1.toml"
TEXT = SAMPLE.read_text(encoding="utf-8")
EXAMPLES = sorted((Path(__file__).parents[2] / "hardware" / "profiles").glob("*.toml"))


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "rig.toml").write_bytes(text.encode(encoding))
        return load_profile(tmp_path / "rig.toml")

    return load


def test_a_version_1_profile_opens_with_the_papers_defaults():
    profile = load_profile(SAMPLE)
    fixed, moving = profile.cameras["fixed"], profile.cameras["moving"]
    assert (fixed.distance_mm, fixed.focal_length_mm, fixed.exposure_ms) == (820, 108, 12.5)
    assert (moving.distance_mm, moving.focal_length_mm, moving.width_px) == (480, 40, 1280)
    assert profile.table.speed_deg_per_s == 10
    assert profile.facts_to_confirm == f"{profile.confirmed}, every switch seen by the grbl"
    assert RigProfile.model_validate_json(profile.model_dump_json()) == profile


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_windows_saves_it(load, encoding):
    assert load(TEXT.replace("\n", "\r\n"), encoding) == load_profile(SAMPLE)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ('"4103000111"', "4103000111"),
        ('"grbl"', '" GRBL "'),
        ("[table]", "[Table]"),
        ("version = 1", 'version\xa0=\xa0"1"'),
        ("max_deg = 52", 'Max_Deg = "+52°"'),
        ("exposure_ms = 12.5", 'exposure_ms = "12,5"'),
        ("2024-05-06", '"2024-05-06"'),
        ("blocked_deg = [0]", "blocked_deg = 0"),
    ],
)
def test_as_people_type_it(load, clean, typed):
    assert load(TEXT.replace(clean, typed)) == load_profile(SAMPLE)


@pytest.mark.parametrize(
    ("clean", "wrong", "named"),
    [
        ("max_deg = 52", "speed_deg_per_s = 11", "speed_cap_deg_per_s"),
        ("max_deg = 52", "max_deg = inf", "table.max_deg"),
        ("max_deg", "max_dge", "table.max_dge: no such key"),
        ("steps_per_deg = 100", 'steps_per_deg = "1,000"', "table.steps_per_deg"),
        ("m2 = 12.5", "m2 = true", "light.irradiance_w_per_m2"),
        ("m2 = 12.5", "m2 = nan", "light.irradiance_w_per_m2"),
        ("m2 = 12.5", "m2 = 12,5", "line 20"),
        ("2024-05-06", '"06/05/2024"', "light.measured_on"),
        ('serial = "4103000222"', 'serial = "4103000111"', "same camera"),
        ("blocked_deg = [0]", 'blocked_deg = "0,10"', "fixed_view_blocked_deg"),
        ('"grbl"', '"zaber"', "table.controller: should be 'grbl', 'vxm', 'hand'"),
        ("exposure_ms = 12.5", 'driver = "flir"', "cameras.fixed.driver: should be 'ueye'"),
        ('port = "COM3"', "", "table.port: must be filled in"),
        ("version = 1", "version = 3", "newer"),
        ("version = 1", "#" * 200_000, "not a rig profile"),
        ("version = 1", "a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(load, clean, wrong, named):
    with pytest.raises(ProfileError, match=re.escape(named)):
        load(TEXT.replace(clean, wrong))


def test_all_mistakes_are_named_at_once(load):
    with pytest.raises(ProfileError, match=r"(?s)pairing.*cameras.fixed.exposure_ms.*controller"):
        load(TEXT.replace("12.5", "-1").replace("grbl", "zaber").replace('"cable"', '"wifi"'))


def test_it_never_simulates_unasked():
    with pytest.raises(ProfileError, match=r"rig-check.*--simulate"):
        choose_profile(None, simulate=False)
    default_profile_path().parent.mkdir(parents=True)
    default_profile_path().write_text(TEXT, encoding="utf-8")
    assert choose_profile(None, simulate=False) == load_profile(SAMPLE)
    assert choose_profile(None, simulate=True) == SIMULATED_PROFILE


def test_the_starter_states_the_defaults_and_no_irradiance(load):
    cameras, port = (
        [ListedCamera("ueye", f"SIM-{role}", "") for role in ("MOVING", "FIXED")],
        r"\\.\COM12",
    )
    text = Connected(cameras, {}, {}, (port,)).starter_profile()
    text = text.replace('controller = ""', 'controller = "simulated"')
    profile = load(text.replace('steps_per_deg = ""', "steps_per_deg = 100"))
    assert profile.table == SIMULATED_PROFILE.table.model_copy(update={"port": port})
    assert profile.model_copy(update={"table": SIMULATED_PROFILE.table}) == SIMULATED_PROFILE


def test_the_examples_load_but_cannot_capture():
    profiles = [load_profile(path) for path in EXAMPLES]
    assert {profile.table.controller for profile in profiles} == {"grbl", "vxm", "hand"}
    assert all(profile.light == LightProfile() and not profile.confirmed for profile in profiles)


MEASURED = {"irradiance_w_per_m2": 10, "measured_on": datetime.date(2024, 5, 6), "meter": "m"}


@pytest.mark.parametrize(("size_mrad", "limit"), [(None, 75), (2, 75), (12.5, 85), (100, 100)])
def test_the_irradiance_limit(size_mrad, limit):
    light = MEASURED | {"source_size_mrad": size_mrad}
    require_safe_light(LightProfile(**light | {"irradiance_w_per_m2": limit - 0.01}))
    with pytest.raises(ProfileError, match=f"below {limit}"):
        require_safe_light(LightProfile(**light | {"irradiance_w_per_m2": limit}))


@pytest.mark.parametrize(
    ("key", "value"),
    [*((key, None) for key in MEASURED), ("meter", " "), ("measured_on", "2999-01-01")],
)
def test_a_measurement_needs_its_value_date_and_meter(key, value):
    with pytest.raises(ProfileError, match=f"light.{key}"):
        require_safe_light(LightProfile(**MEASURED | {key: value}))

"""The rule that keeps an unmeasured or too bright infrared lamp away from a volunteer's eye."""

import datetime

from rig.errors import ProfileError
from rig.profile import LightProfile

# ICNIRP 1997, for long exposures at 780 nm. hardware/eye-safety.md has the derivation.
POINT_SOURCE_LIMIT_W_PER_M2 = 75.0
CORNEAL_LIMIT_W_PER_M2 = 100.0
RETINAL_LIMIT_W_PER_M2_PER_MRAD = 6.8


def irradiance_limit_w_per_m2(source_size_mrad: float | None) -> float:
    retinal_limit = RETINAL_LIMIT_W_PER_M2_PER_MRAD * (source_size_mrad or 0.0)
    return min(max(retinal_limit, POINT_SOURCE_LIMIT_W_PER_M2), CORNEAL_LIMIT_W_PER_M2)


def require_safe_light(light: LightProfile) -> None:
    if light.irradiance_w_per_m2 is None or light.measured_on is None or not light.meter:
        keys = ("irradiance_w_per_m2", "measured_on", "meter")
        missing = ", ".join(f"light.{key}" for key in keys if not getattr(light, key))
        raise ProfileError(
            f"The rig profile lacks {missing}. Measure the irradiance where the eye will be, and "
            "record it with the date and the meter before anybody sits down."
        )
    if light.measured_on > datetime.date.today():
        raise ProfileError(f"light.measured_on is in the future ({light.measured_on}). Correct it.")
    limit = irradiance_limit_w_per_m2(light.source_size_mrad)
    if light.irradiance_w_per_m2 >= limit:
        raise ProfileError(
            f"light.irradiance_w_per_m2 is {light.irradiance_w_per_m2:g}, and must be below "
            f"{limit:g}. Turn the lamp down or diffuse it, and measure again."
        )

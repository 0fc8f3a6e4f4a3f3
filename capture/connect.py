"""The station that a command's options ask for, simulated or real."""

from typing import TYPE_CHECKING

from capture.station.station import Station
from rig.clock import VirtualClock, WallClock
from rig.profile import RigProfile
from rig.rig import real_rig

if TYPE_CHECKING:
    from rig.sim import Population


def make_station(
    profile: RigProfile,
    *,
    simulate: bool,
    fast: bool = False,
    preview: bool = False,
    population: Population = "default",
    seed: int = 0,
) -> Station:
    """Not yet opened. `fast`, `population` and `seed` bear only on a simulated rig."""
    if not simulate:
        return Station(real_rig(profile), preview=preview)
    from rig.sim import simulated_rig

    clock = VirtualClock() if fast else WallClock()
    rig = simulated_rig(profile, clock=clock, population=population, seed=seed)
    return Station(
        rig, preview=preview, present=rig.scene.present, population=population, seed=seed
    )

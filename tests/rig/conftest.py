import threading
from contextlib import ExitStack

import pytest

from rig.clock import WallClock
from rig.profile import SIMULATED_PROFILE, RigProfile
from rig.rig import real_rig
from rig.sim import simulated_rig
from tests.standins.bench import QUICK_TABLE, SMALL_FRAMES, Bench


@pytest.fixture
def cancel():
    return threading.Event()


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_bench(tmp_path, cleanup):
    return lambda *args, **options: cleanup.enter_context(Bench(tmp_path, *args, **options))


@pytest.fixture
def open_rig(make_bench, cleanup):
    """An open rig on any back end, and whatever knows the truth about it (`true_angle_deg`)."""

    def open_rig(back_end="grbl", *, pairing="software", cameras=None, zero=True, **table):
        cameras, table = SMALL_FRAMES | (cameras or {}), QUICK_TABLE | table
        if back_end == "simulated":
            values = SIMULATED_PROFILE.with_cameras(**cameras).model_dump() | {"pairing": pairing}
            values["table"] |= table
            rig = truth = simulated_rig(RigProfile.model_validate(values), clock=WallClock())
            rig.scene.lose_zero()
        else:
            truth = make_bench(back_end, pairing=pairing, cameras=cameras, table=table)
            rig = real_rig(truth.profile)
        cleanup.enter_context(rig)
        if zero:
            rig.arm.set_zero(chair_is_empty=True)
        return rig, truth

    return open_rig

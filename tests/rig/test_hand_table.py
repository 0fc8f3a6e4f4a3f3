"""A table that is turned by hand."""

import pytest

from rig.clock import VirtualClock
from rig.drivers import hand
from rig.errors import CancelledError, TableError
from rig.profile import RigProfile
from rig.sim import simulated_rig

BY_HAND = {"cameras": {"moving": {"serial": "1"}}, "table": {"controller": " Hand "}}


@pytest.fixture
def rig():
    with simulated_rig(RigProfile.model_validate(BY_HAND), clock=VirtualClock()) as rig:
        yield rig


def test_each_new_angle_is_asked_for_once_and_again_after_a_stop(rig, cancel):
    asked, table = [], rig.arm.hand
    table.on_request = lambda angle_deg: (asked.append(angle_deg), table.confirm())
    for angle_deg in (0, -55, -55, 20):
        assert rig.arm.move_to(angle_deg, cancel) == rig.true_angle_deg == angle_deg
    rig.arm.halt()
    rig.arm.move_to(20, cancel)
    assert asked == [0, -55, 20, 20]


def test_it_waits_for_a_confirmation_that_comes_after_the_request(rig, cancel, monkeypatch):
    monkeypatch.setattr(hand, "PATIENCE_S", 0.05)
    rig.arm.hand.confirm()
    with pytest.raises(TableError, match=r"Nobody confirmed \+10°"):
        rig.arm.move_to(10, cancel)
    rig.arm.hand.on_request = lambda angle_deg: rig.arm.halt()
    with pytest.raises(CancelledError):
        rig.arm.move_to(10, cancel)
    assert rig.true_angle_deg == 0


def test_what_needs_a_motor_is_refused(rig, cancel):
    with pytest.raises(TableError, match="turned by hand"):
        rig.arm.jog(1, cancel)
    with pytest.raises(TableError, match="turned by hand"), rig.arm.glide(0, 10, cancel):
        pass
    with pytest.raises(ValueError, match=r"light\.switched needs a controller"):
        RigProfile.model_validate(BY_HAND | {"light": {"switched": True}})

"""Small simulated sessions, with the mistakes that operators make."""

from capture.connect import make_station
from capture.plan import Plan
from capture.visit import begin_visit, finish_visit
from rig.profile import SIMULATED_PROFILE

SMALL_RIG = SIMULATED_PROFILE.with_cameras(width_px=320, height_px=256)
PLAN = Plan(angles_deg=(0, 20), frames=2)


def sit(study, subject, *, really=None, plan=PLAN, finish=True, eyes=None, eyes_closed=False):
    """Capture a visit. `really` maps an eye to the (subject, eye) that is in fact at the camera."""
    with make_station(SMALL_RIG, simulate=True, fast=True) as station:
        station.open()
        scene = station.rig.scene
        scene.eyes_closed = eyes_closed
        visit, runner = begin_visit(study, subject, plan, station, lambda event: None)
        with runner:
            for eye in eyes or plan.eyes:
                runner.seat(eye)
                if really and eye in really:
                    scene.present(*really[eye], visit=7)
                runner.sweep(eye)
            if finish:
                finish_visit(study, visit, runner)
    return visit


def flip_a_bit(path, at=0.5):
    content = bytearray(path.read_bytes())
    content[int(len(content) * at)] ^= 1
    path.write_bytes(content)

import threading
import time
from concurrent.futures import ThreadPoolExecutor

# Slow enough to be interrupted even on a crowded machine: 50° takes five seconds.
SLOW_TABLE = {"speed_deg_per_s": 10, "acceleration_deg_per_s2": 200}


def wait_until(condition):
    deadline_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.002)


def interrupt(move, truth, event):
    """Call `event` once `move` has got the arm going, and return or raise what `move` does."""
    start_deg = truth.true_angle_deg
    with ThreadPoolExecutor(1) as pool:
        moving = pool.submit(move)
        wait_until(lambda: abs(truth.true_angle_deg - start_deg) > 0.5 or moving.done())
        event()
        return moving.result()


def resting_angle_deg(truth):
    """Where the arm is once it has stood still for a while."""
    while True:
        before_deg = truth.true_angle_deg
        time.sleep(0.08)
        if truth.true_angle_deg == before_deg:
            return before_deg


def take_pair(rig, timeout_s=10):
    for camera in rig.cameras.values():
        camera.trigger()
    return {
        role: camera.next_frame(timeout_s, threading.Event())
        for role, camera in rig.cameras.items()
    }

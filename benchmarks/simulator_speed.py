"""What the simulated rig costs: both cameras live on the wall clock, and single views."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import typer

from rig.clock import WallClock
from rig.sim import Lens, SimulatedRig, render_view, simulated_eye, simulated_rig


def preview(rig: SimulatedRig, name: str, seconds: float) -> None:
    never = threading.Event()
    began_s, began_cpu_s, pairs = time.perf_counter(), time.process_time(), 0
    while (elapsed_s := time.perf_counter() - began_s) < seconds:
        for camera in rig.cameras.values():
            camera.trigger()
        for camera in rig.cameras.values():
            camera.next_frame(2.0, never)
        pairs += 1
    cpu_s = time.process_time() - began_cpu_s
    print(
        f"{name}: {pairs / elapsed_s:.1f} pairs of 1280x1024 frames a second, "
        f"{1000 * cpu_s / pairs:.1f} ms of CPU a pair, {cpu_s / elapsed_s:.0%} of one core"
    )


def views(name: str, lens: Lens, count: int = 20) -> None:
    began_cpu_s = time.process_time()
    for index in range(count):
        render_view(simulated_eye(f"{name}-{index}"), 100 * index / count - 50, camera=lens)
    each_ms = 1000 * (time.process_time() - began_cpu_s) / count
    print(f"A new eye and one {name} view with its truth: {each_ms:.1f} ms of CPU")


def main(seconds: float = typer.Option(5.0, min=0.5, max=9.0, help="For each preview.")) -> None:
    cv2.setNumThreads(1)
    render_view(simulated_eye("compile"))
    with simulated_rig(clock=WallClock()) as rig, ThreadPoolExecutor(1) as mover:
        rig.scene.present("s001", "left")
        stop = threading.Event()
        rig.arm.move_to(-50, stop)
        preview(rig, "Table at rest", seconds)
        mover.submit(rig.arm.move_to, 50, stop)
        preview(rig, "Table moving", seconds)
        stop.set()
        views("1280x1024", Lens.of(rig.profile.cameras.moving))
    views("320x240", Lens(320, 240, 16.0))


if __name__ == "__main__":
    typer.run(main)

"""Runs rig-capture on the real drivers in a process of its own, and plays its operator."""

import json
import multiprocessing
import os
import select
import sys
import time
from multiprocessing.connection import Connection

from cli.capture.command import app
from tests.standins.ueye import HEIGHT, WIDTH

# The operator paints the seated eye's mark into the middle of what both cameras see.
EYE_MARKS = {"left": 30, "right": 200}


class HangError(Exception):
    pass


def _rig_capture(arguments, environment, *standard_streams):
    os.environ.clear()
    os.environ.update(environment)
    for number, stream in enumerate(standard_streams):
        os.dup2(stream.fileno(), number)
    sys.stdin, sys.stdout, sys.stderr = (
        os.fdopen(number, mode, encoding="utf-8", buffering=1, closefd=False)
        for number, mode in enumerate("rww")
    )
    app(arguments)


class Terminal:
    def __init__(self, bench, arguments, *, patience_s=60):
        self.bench = bench
        self.chair_is_empty = True
        self.events = []
        self.stderr = ""
        self._unread = {"out": b"", "err": b""}
        self._patience_s = patience_s
        self._keyboard, stdin = os.openpty()
        (out, stdout), (err, stderr) = os.pipe(), os.pipe()
        self._open = {out: "out", err: "err"}
        streams = [Connection(each) for each in (stdin, stdout, stderr)]
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["pyueye.ueye", "tests.capture.preloaded"])
        environment = os.environ | {"XDG_STATE_HOME": str(bench.folder)}
        arguments = [*map(str, arguments), "--rig", str(bench.profile_path), "--json", "--yes"]
        self.process = context.Process(target=_rig_capture, args=(arguments, environment, *streams))
        self.process.start()  # the first waits for the fork server, which may have to compile
        self._heard_s = time.perf_counter()
        for stream in streams:
            stream.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.join()
        for descriptor in (self._keyboard, *self._open):
            os.close(descriptor)

    def type(self, line):
        os.write(self._keyboard, f"{line}\n".encode())

    def named(self, event):
        return [each for each in self.events if each["event"] == event]

    def serve_until(self, condition, poll_s=0.002):
        """Answer prompts until `condition()`. Returns False if the program ended first."""
        while not condition():
            if not self._open:
                return False
            if time.perf_counter() - self._heard_s > self._patience_s:
                raise HangError(f"silent for {self._patience_s} s after: {self.stderr[-300:]}")
            for descriptor in select.select(list(self._open), [], [], poll_s)[0]:
                self._read(descriptor)
        return True

    def wait(self):
        self.serve_until(lambda: False, poll_s=0.5)
        self.process.join(self._patience_s)
        if self.process.exitcode is None:
            raise HangError("it closed its output but did not end")
        return self.process.exitcode

    def _read(self, descriptor):
        name, received = self._open[descriptor], os.read(descriptor, 65536)
        self._heard_s = time.perf_counter()
        self._unread[name] += received
        if not received:
            os.close(descriptor)
            del self._open[descriptor]
        elif name == "out":
            *lines, self._unread[name] = self._unread[name].split(b"\n")
            self.events += map(json.loads, lines)
        else:
            self.stderr += received.decode(errors="replace")
            if (answer := self._answer(self._unread[name].decode(errors="replace"))) is not None:
                self._unread[name] = b""
                self.type(answer)

    def _answer(self, prompt):
        if "chair empty" in prompt and "[y/N]" in prompt:
            while self.bench.axis.moving:  # a killed program leaves its last move running
                time.sleep(0.005)
            return "y" if self.chair_is_empty else "no"
        if "on the 0° mark:" in prompt:
            self.bench.put_arm_on_mark()
            return "zero"
        if "not confirmed" in prompt and "these words:" in prompt:
            return "trust"  # the stand-in cameras show noise, and no eye
        if "Start the arm?" in prompt:
            eye = "left" if self.stderr.rfind("LEFT") > self.stderr.rfind("RIGHT") else "right"
            for role in self.bench.cameras:
                self.bench.lit_scene(role)[HEIGHT // 2, WIDTH // 2] = EYE_MARKS[eye]
            return "y"
        return None

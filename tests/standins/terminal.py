"""Runs one of the product's commands on a terminal, with a test as its operator."""

import os
import select
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Terminal:
    """`command` is a module of `cli`. Its output and its prompts both come to `screen`."""

    def __init__(self, command, *arguments):
        self._keyboard, slave = os.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-c", f"from cli.{command} import app; app()", *map(str, arguments)],
            stdin=slave,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=ROOT,
        )
        os.close(slave)
        self._output = b""
        self._seen = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
        os.close(self._keyboard)

    @property
    def screen(self):
        return self._output.decode(errors="replace")

    def expect(self, *texts):
        """Wait for the first of these to appear, and return it; None if the command ended."""
        deadline_s = time.monotonic() + 120
        while True:
            places = {self._output.find(text.encode(), self._seen): text for text in texts}
            if found := [place for place in places if place >= 0]:
                self._seen = min(found) + 1
                return places[min(found)]
            left_s = max(deadline_s - time.monotonic(), 0)
            assert select.select([self.process.stdout], [], [], left_s)[0], self.screen
            if not (data := os.read(self.process.stdout.fileno(), 65536)):
                return None
            self._output += data

    def type(self, line):
        os.write(self._keyboard, f"{line}\n".encode())

    def answer(self, prompt, line=""):
        assert self.expect(prompt), self.screen
        self.type(line)

    def finish(self):
        self.expect()
        return self.process.wait()

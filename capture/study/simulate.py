"""A study of simulated subjects, taken by the same runner as real ones."""

import os
import random
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count, islice

from capture.connect import make_station
from capture.errors import CaptureError
from capture.plan import Plan, needed_bytes, stop_bytes
from capture.station.station import Station
from capture.study.folder import Study
from capture.study.labels import describe, missing_facts
from capture.study.opening import begin_session, finish_session
from capture.study.protocol import StudyProtocol, read_protocol
from capture.sweep.events import AngleWanted, Event, StopSaved
from processing._support.workers import Advance, Progress, unwatched
from rig.errors import CancelledError
from rig.profile import RigProfile
from rig.sim import Population


@dataclass
class Simulation:
    """Fills a study by its protocol, if it has one. `conditions` fix or add to the protocol's."""

    study: Study
    plan: Plan
    profile: RigProfile
    population: Population = "default"
    seed: int = 0
    conditions: Mapping[str, str] = field(default_factory=dict)
    _running: set[Station] = field(default_factory=set, init=False)
    _ended: bool = field(default=False, init=False)

    def run(self, subjects: int, visits: int = 1, progress: Progress = unwatched) -> int:
        """Take subjects s001 onward through every condition, `visits` times each.

        Several sit at once, each at a rig of their own. Withdrawn ids are passed over. Returns the
        number of sessions. Raises `CaptureError` before the first if the disk cannot hold them.
        """
        protocol = read_protocol(self.study.folder) or StudyProtocol()
        fixed = protocol.checked_conditions(self.conditions)
        rounds = [
            each | fixed
            for each in protocol.conditions
            if all(fixed.get(name, value) == value for name, value in each.items())
        ]
        sessions = subjects * visits * len(rounds)
        self._check_space(sessions)
        withdrawn = self.study.withdrawn()
        every_id = (f"{protocol.id_prefix}{number:03d}" for number in count(1))
        ids = islice((each for each in every_id if each not in withdrawn), subjects)

        def take_subject(subject: str) -> None:
            for _ in range(visits):
                self._take_series(subject, rounds, advance)
            self._make_up_facts(subject, protocol)

        with (
            progress("Simulating stops", sessions * len(self.plan.stops)) as advance,
            ThreadPoolExecutor(os.process_cpu_count()) as pool,
        ):
            try:
                list(pool.map(take_subject, ids))
            finally:
                self._ended = True
                for station in list(self._running):
                    station.stop()
        return sessions

    def _take_series(self, subject: str, rounds: list[dict[str, str]], advance: Advance) -> None:
        def listen(event: Event) -> None:
            if isinstance(event, StopSaved):
                advance(1)
            elif isinstance(event, AngleWanted):  # a table that is turned by hand
                station.confirm_angle()

        with make_station(
            self.profile, simulate=True, fast=True, population=self.population, seed=self.seed
        ) as station:
            self._running.add(station)
            if self._ended:
                raise CancelledError
            station.open()
            series = None
            for conditions in rounds:
                files, runner = begin_session(
                    self.study,
                    subject,
                    self.plan,
                    station,
                    listen,
                    conditions=conditions,
                    series=series,
                )
                with runner:
                    for eye in self.plan.eyes:
                        runner.park(eye)
                        runner.seat(eye)
                        runner.sweep(eye)
                    runner.unseat()
                    finish_session(self.study, files, runner)
                series = series or files.number
            self._running.remove(station)

    def _make_up_facts(self, subject: str, protocol: StudyProtocol) -> None:
        """Give the protocol's facts random values. They have no bearing on the simulated eye."""
        facts = {
            fact.name: random.Random(f"{subject} {fact.name}").choice(fact.choices or ["simulated"])
            for fact in missing_facts(self.study, subject, protocol)
        }
        if facts:
            describe(self.study, subject, facts)

    def _check_space(self, sessions: int) -> None:
        plan = self.plan.for_rig(self.profile)
        session_bytes = len(plan.stops) * stop_bytes(plan, self.profile)
        needed = (sessions - 1) * session_bytes + needed_bytes(plan, self.profile)
        if needed > (free := shutil.disk_usage(self.study.folder).free):
            raise CaptureError(
                f"These sessions need {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. "
                "Take less, for example with --cameras moving --frames 2."
            )

"""Share work among this machine's cores, or a Dask cluster's."""

import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing import Pipe
from typing import Any

from processing.errors import InputError, ProcessingError

Advance = Callable[[float], None]
Progress = Callable[[str, float], AbstractContextManager[Advance]]  # from a title and a total

_CONNECT_S = 10
_BATCH = 16
_QUEUED_FOR_THREADS = 256  # a waiting job takes 2 kB
_WORTH_PROCESSES = 400  # images: for fewer, starting Python again costs more than its lock does
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # loky takes loading torch for a leak
_WORKER_DIED = "A worker died, perhaps for lack of memory. Run again: finished work is kept."


@dataclass(frozen=True)
class Workers:
    scheduler: str | None = None  # a Dask scheduler's address; None: local processes
    processes: int | None = None  # None: one for each core

    def each[Item, Result](
        self, work: Callable[[Item], Result], items: Sequence[Item], advance: Advance
    ) -> list[Result]:
        """For many small jobs, such as images. The results are in the order of the items."""
        done = dict(self.as_finished(work, items, advance))
        return [done[index] for index in range(len(items))]

    def as_finished[Item, Result](
        self, work: Callable[[Item], Result], items: Sequence[Item], advance: Advance
    ) -> Iterator[tuple[int, Result]]:
        """As `each`, but yields every item's position and result as soon as it is there."""
        count = self.processes or os.process_cpu_count()
        if not items or (not self.scheduler and (count == 1 or len(items) < _WORTH_PROCESSES)):
            with closing(in_threads(work, items, count)) as results:
                for done in enumerate(results):
                    advance(1)
                    yield done
            return
        batches = (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
        with closing(self.map(partial(_all_of, work), batches)) as finished:
            for number, batch in finished:
                advance(len(batch))
                yield from enumerate(batch, number * _BATCH)

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[tuple[int, Result]]:
        """Each item's position and result, as they finish. Few items are in flight at a time."""
        numbered = enumerate(items)
        pool = self._cluster() if self.scheduler else self._local()
        with pool as (executor, capacity):
            pending: dict[Future[Result], int] = {}
            while True:
                for index, item in islice(numbered, max(2 * capacity() - len(pending), 0)):
                    pending[executor.submit(work, item)] = index
                if not pending:
                    return
                for future in wait(pending, return_when=FIRST_COMPLETED).done:
                    yield pending.pop(future), future.result()

    @contextmanager
    def _local(self) -> Iterator[tuple[Executor, Callable[[], int]]]:
        import loky  # unlike multiprocessing, it sends closures and never reruns the user's script

        count = self.processes or loky.cpu_count()
        lifeline, held = Pipe(duplex=False)
        executor = loky.ProcessPoolExecutor(
            count,
            initializer=_end_with_parent,
            initargs=(lifeline,),
            env=_NO_RESTARTS | (_ONE_THREAD if count > 1 else {}),
        )
        try:
            yield executor, lambda: count
        except loky.BrokenProcessPool as error:
            raise ProcessingError(_WORKER_DIED) from error
        finally:
            executor.shutdown(kill_workers=True)
            held.close()
            lifeline.close()

    @contextmanager
    def _cluster(self) -> Iterator[tuple[Executor, Callable[[], int]]]:
        try:
            import dask
            import distributed
        except ModuleNotFoundError as error:
            raise InputError(
                '--scheduler needs Dask. In the checkout: pip install ".[cluster]"'
            ) from error
        try:
            client = distributed.Client(self.scheduler, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self.scheduler}: {error}") from error
        # A training carries its strips with it, so that workers need no shared disk.
        with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "10GB"}):
            try:
                yield client.get_executor(pure=False), lambda: sum(client.nthreads().values()) or 1
            except distributed.KilledWorker as error:
                raise ProcessingError(_WORKER_DIED) from error


LOCAL = Workers()


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Generator[Result]:
    """As `map`, by default on a thread for each core that this process may use.

    Closing it drops the jobs that have not begun, and waits for the others.
    """
    pool = ThreadPoolExecutor(threads or os.process_cpu_count())
    try:
        yield from pool.map(work, items, buffersize=_QUEUED_FOR_THREADS)
    finally:
        pool.shutdown(cancel_futures=True)


def ignore(steps: float) -> None:
    """The `Advance` of work that no one watches."""


def unwatched(title: str, total: float) -> AbstractContextManager[Advance]:
    return nullcontext(ignore)


def _end_with_parent(lifeline: Any) -> None:
    """A killed command must not leave its workers training for hours."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()  # nothing is ever sent: this returns when the other end closes
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to answer
    threading.Thread(target=watch, daemon=True).start()


def _all_of[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return list(map(work, items))

"""What has been made from a study, so that a withdrawal can name it."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path

from capture.errors import CaptureError
from capture.study.folder import MARKER, Study
from capture.study.ledger import Ledger
from capture.study.records import Record
from processing._support.files import make_private_folder

ProductKind = Literal["export", "gallery", "images", "model", "report", "table"]


@dataclass(frozen=True)
class Product:
    """A file or folder made from the study, which a withdrawal names but does not delete."""

    kind: str
    path: Path
    made: str  # an ISO time
    remarks: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.kind} {self.path} ({'; '.join([f'made {self.made[:10]}', *self.remarks])})"


@contextmanager
def making(
    source: Path,
    kind: ProductKind,
    out: Path,
    subjects: Iterable[str],
    warn: Callable[[str], object] = lambda text: None,
    **details: object,
) -> Iterator[None]:
    """Wrap all the work that makes `out` from the data of `subjects` in `source`.

    If `source` is a study or one of its sessions, `out` is recorded before the block begins, so
    that a withdrawal at any moment names it. A read-only study cannot record it: the user's own
    ledger does, and `warn` is told. `details` go into the entry.

    Raises `CaptureError`, before or after the block, if one of the subjects has withdrawn.
    """
    study = Study.holding(source)
    if study is None:
        yield
        return
    subjects, out = sorted(set(subjects)), out.resolve()
    if out.is_relative_to(study.folder / "subjects") or out in study.own_files:
        raise CaptureError(f"{out} lies among the study's own files. Write somewhere else.")
    entry: Record = {"kind": kind, "path": str(out), "subjects": subjects, **details}
    entry["study"] = str(study.folder)
    if not _record_in_study(study, entry):
        own = _own_ledger(study)
        make_private_folder(own.path.parent)
        own.add("product", **entry)
        _refuse_withdrawn(study, subjects, "Run this again.")
        warn(
            f"{study.folder} is read-only, so only a withdrawal from this account will name "
            f"{out}. Tell the study's owner of it."
        )
    advice = f"{out} may hold their data: delete it, then run this again."
    try:
        yield
    except Exception:  # their files may have vanished under the work
        _refuse_withdrawn(study, subjects, advice)
        raise
    _refuse_withdrawn(study, subjects, advice)


def products_with(study: Study, subject: str) -> list[Product]:
    """Everything made from the study that may hold this person, as it is on the disk now."""
    entries = [*study.ledger.entries(), *_own_ledger(study).entries()]
    unsure = study.ledger.may_lack_entries()
    reassignments = [entry for entry in entries if entry["event"] == "reassign"]
    found: dict[Path, Product] = {}
    for entry in entries:
        if entry["event"] != "product":
            continue
        ids = [i for i in _ids_then(subject, entry, reassignments) if i in entry["subjects"]]
        remarks = [f"under the id {each}" for each in ids if each != subject]
        key = entry.get("pseudonyms", {})
        remarks += [f"under the pseudonym {key[each]}" for each in ids if each in key]
        if unsure and not ids:
            remarks.append("perhaps without them")
        if ids or remarks:
            found |= {each.path: each for each in _on_disk(study, entry, remarks)}
    return list(found.values())


def _record_in_study(study: Study, entry: Record) -> bool:
    if not os.access(study.folder, os.W_OK):
        return False
    try:
        with study.ledger.locked():
            _refuse_withdrawn(study, entry["subjects"], "Run this again.")
            study.ledger.add("product", **entry)
    except OSError:  # a share or an archive may refuse writing in ways that `access` cannot see
        return False
    return True


def _own_ledger(study: Study) -> Ledger:
    """The user's own ledger for a read-only study, wherever that is mounted."""
    name = hashlib.sha256((study.folder / MARKER).read_bytes().strip()).hexdigest()[:16]
    return Ledger(user_data_path("irisrig", appauthor=False) / "products" / f"{name}.jsonl")


def _refuse_withdrawn(study: Study, subjects: Iterable[str], advice: str) -> None:
    if gone := sorted(study.withdrawn().keys() & set(subjects)):
        raise CaptureError(f"{', '.join(gone)} withdrew from the study meanwhile. {advice}")


def _ids_then(subject: str, product: Record, reassignments: list[Record]) -> list[str]:
    """The person's id, and those that their reassigned sessions had when `product` was made."""
    ids = [subject]
    for entry in reversed(reassignments):
        # Without the order of two ledgers to go by, the same second counts as later.
        if entry["time"] >= product["time"]:
            ids += [entry["subject"]] * (entry["to_subject"] in ids)
    return list(dict.fromkeys(ids))


def _on_disk(study: Study, entry: Record, remarks: list[str]) -> Iterator[Product]:
    """The product where it was made, where it went if it moved with the study, and its drafts."""
    made_at = Path(entry["path"])
    places = [made_at]
    if "study" not in entry:  # format 1
        if not _may_exist(made_at):
            places += [folder / made_at.name for folder in (study.folder, study.folder.parent)]
    elif entry["study"] != str(study.folder):
        with suppress(ValueError):  # on another Windows drive
            # The study may have come from a system with the other kind of slash.
            old, old_study = (entry[key].replace("\\", "/") for key in ("path", "study"))
            places.append((study.folder / os.path.relpath(old, old_study)).resolve())

    def product(path: Path, *more: str) -> Product:
        return Product(entry["kind"], path, entry["time"], (*remarks, *more))

    there = [place for place in dict.fromkeys(places) if _may_exist(place)]
    for place in there:
        yield product(place) if place == made_at else product(place, f"was at {made_at}")
    if not there:
        yield product(made_at, "not there now: moved, deleted or still being written")
    for place in places:
        with suppress(OSError):
            for beside in sorted(place.parent.iterdir()):
                if beside.name.startswith(f".{place.name}.") and beside.suffix == ".draft":
                    yield product(beside, "a hidden draft")


def _may_exist(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # in another user's folder, or on a share that does not answer
        return True

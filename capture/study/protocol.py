"""A study's protocol: its plan, conditions, facts to record and number of subjects."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capture.errors import CaptureError
from capture.study.folder import PROTOCOL, Study
from capture.study.text import is_subject_id, label_name, label_value, spelled_as
from processing._support.files import write_private

if TYPE_CHECKING:
    from capture.plan import Plan

VERSION = 1
MAX_PROTOCOL_BYTES = 64_000
MAX_CONDITIONS = 100
_KEYS = ("version", "subjects", "id_prefix", "plan", "conditions", "facts")


@dataclass(frozen=True)
class Fact:
    """Something to record about each subject."""

    name: str
    question: str
    choices: tuple[str, ...] = ()  # none: any text


@dataclass(frozen=True)
class StudyProtocol:
    """What each subject is to go through. `plan` and `subjects` are `None` if not stated."""

    plan: Plan | None = None
    subjects: int | None = None
    id_prefix: str = "s"
    # For each condition's name, its values in order, each with the operator's instruction.
    factors: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    facts: tuple[Fact, ...] = ()

    @property
    def conditions(self) -> tuple[dict[str, str], ...]:
        """Every combination of values, in the order to take them: a session each."""
        combinations = product(*self.factors.values())
        return tuple(dict(zip(self.factors, values, strict=True)) for values in combinations)

    def instruction(self, conditions: Mapping[str, str]) -> str:
        """What the operator is to do before a session under these conditions; may be empty."""
        each = (self.factors.get(name, {}).get(value) for name, value in conditions.items())
        return " ".join(filter(None, each))

    def checked_conditions(self, typed: Mapping[str, str]) -> dict[str, str]:
        """`typed` in the protocol's spelling. Raises `CaptureError` for a value that it lacks.

        A name that the protocol does not have is kept, as one more label.
        """
        facts = {fact.name.casefold() for fact in self.facts}
        if clash := [name for name in typed if name.casefold() in facts]:
            raise CaptureError(f"{clash[0]} is a fact in {PROTOCOL}. Record it: rig-study describe")
        return _checked(typed, {name: tuple(values) for name, values in self.factors.items()})

    def checked_facts(self, typed: Mapping[str, str]) -> dict[str, str]:
        """As `checked_conditions`, for facts. An empty value passes."""
        factors = {name.casefold() for name in self.factors}
        if clash := [name for name in typed if name.casefold() in factors and typed[name]]:
            raise CaptureError(
                f"{clash[0]} is a condition in {PROTOCOL}, not a fact about a subject."
            )
        return _checked(typed, {fact.name: fact.choices for fact in self.facts})


def read_protocol(folder: Path) -> StudyProtocol | None:
    """The protocol in a study's folder, if any. Raises `CaptureError` if it is not valid."""
    return load_protocol(folder / PROTOCOL) if (folder / PROTOCOL).exists() else None


def adopt_protocol(study: Study, file: Path) -> StudyProtocol:
    """Check a protocol file and copy it into the study, unless that has another already."""
    protocol, standing = load_protocol(file), read_protocol(study.folder)
    if standing is None:
        write_private(study.folder / PROTOCOL, file.read_bytes(), durable=True)
    elif standing != protocol:
        raise CaptureError(
            f"The study has a protocol that differs from {file}. To change it, edit "
            f"{study.folder / PROTOCOL}."
        )
    return protocol


def load_protocol(path: Path) -> StudyProtocol:
    """Read a protocol file. Raises `CaptureError` with what is wrong in it."""
    import ftfy  # slow to import, and many studies have no protocol

    if not path.is_file():
        raise CaptureError(f"There is no protocol file {path}.")
    if path.stat().st_size > MAX_PROTOCOL_BYTES:
        raise CaptureError(
            f"{path} is too large for a protocol: over {MAX_PROTOCOL_BYTES:,} bytes."
        )
    text, encoding = ftfy.guess_bytes(path.read_bytes())
    if not encoding.startswith("utf"):  # which other one it is cannot be told
        raise CaptureError(
            f"{path} is in an encoding that could garble its labels. Save it as UTF-8."
        )
    try:
        # Text pasted from a web page has no-break spaces.
        return _parse(tomllib.loads(text.lstrip("\ufeff").replace("\xa0", " ")))
    except (CaptureError, RecursionError, ValueError) as error:
        raise CaptureError(f"Cannot use the TOML protocol in {path}: {error}") from error


def _parse(table: dict[str, Any]) -> StudyProtocol:
    if unknown := [key for key in table if key not in _KEYS]:
        raise ValueError(f"there is no key {unknown[0]!r}. The keys are {', '.join(_KEYS)}.")
    if not table:
        raise ValueError("it is empty.")
    if table.get("version", VERSION) != VERSION:
        raise ValueError(f"this irisrig reads version {VERSION}. Upgrade it.")
    subjects, prefix = table.get("subjects"), table.get("id_prefix", "s")
    if subjects is not None and (type(subjects) is not int or subjects < 1):
        raise ValueError(f"subjects is {subjects!r}. Write the number wanted, such as 40.")
    if not isinstance(prefix, str) or not is_subject_id(f"{prefix.lower()}000"):
        raise ValueError(f"id_prefix is {prefix!r}. Write a few letters, such as s.")
    factors = {name: _factor(name, each) for name, each in _section(table, "conditions").items()}
    facts = tuple(_fact(name, each) for name, each in _section(table, "facts").items())
    _each_once([*factors, *(fact.name for fact in facts)], "the conditions and facts")
    if math.prod(map(len, factors.values())) > MAX_CONDITIONS:
        raise ValueError(f"the conditions make over {MAX_CONDITIONS} sessions for each subject.")
    return StudyProtocol(_plan(table.get("plan")), subjects, prefix.lower(), factors, facts)


def _plan(stated: object) -> Plan | None:
    from capture.plan import PRESETS, Plan

    if isinstance(stated, dict):
        return Plan().changed(**stated)
    if stated is not None and str(stated) not in PRESETS:
        raise ValueError(
            f"plan is {stated!r}. Write a [plan] table, or one of {', '.join(PRESETS)}."
        )
    return PRESETS.get(str(stated))


def _section(table: dict[str, Any], key: str) -> dict[str, Any]:
    section = table.get(key, {})
    if key == "facts" and isinstance(section, list):  # only their names
        _each_once([str(name) for name in section], key)
        section = dict.fromkeys(map(str, section), "")
    if not isinstance(section, dict):
        raise ValueError(f"write {key} as a table that begins with the line [{key}].")
    if misplaced := [n for n in _KEYS if isinstance(section.get(n), int)]:
        raise ValueError(f"move the line {misplaced[0]} = ... above the first [table].")
    _each_once([label_name(name) for name in section], key)
    return {label_name(name): value for name, value in section.items()}


def _factor(name: str, stated: object) -> dict[str, str]:
    if isinstance(stated, list) and stated:
        return dict.fromkeys(_values(name, stated), "")
    if isinstance(stated, dict) and stated and all(isinstance(v, str) for v in stated.values()):
        instructions = (" ".join(text.split()) for text in stated.values())
        return dict(zip(_values(name, list(stated)), instructions, strict=True))
    raise ValueError(
        f'write the condition {name} as a list, such as ["none", "soft"], or as a table '
        f'[conditions.{name}] with lines such as soft = "Put the lens in."'
    )


def _fact(name: str, stated: object) -> Fact:
    title = name.replace("_", " ")
    if isinstance(stated, str):
        return Fact(name, " ".join(stated.split()) or title[0].upper() + title[1:])
    if isinstance(stated, list):
        return Fact(name, title[0].upper() + title[1:], _values(name, stated))
    raise ValueError(f"write the fact {name} as a list of its choices, or as a question in quotes.")


def _values(name: str, stated: list[object]) -> tuple[str, ...]:
    if any(isinstance(each, dict | list) or not str(each).strip() for each in stated):
        raise ValueError(f"each value of {name} must be a word or a number.")
    values = [label_value(str(v).lower() if isinstance(v, bool) else str(v)) for v in stated]
    _each_once(values, f"the values of {name}")
    return tuple(values)


def _each_once(words: list[str], where: str) -> None:
    folded = [word.casefold() for word in words]
    if twice := [word for word in words if folded.count(word.casefold()) > 1]:
        raise ValueError(f"{twice[0]} appears twice among {where}.")


def _checked(typed: Mapping[str, str], allowed: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    labels = {}
    for typed_name, typed_value in typed.items():
        name = spelled_as(allowed, label_name(typed_name))
        choices = allowed.get(name, ())
        labels[name] = value = spelled_as(choices, label_value(typed_value))
        if value and choices and value not in choices:
            raise CaptureError(
                f"{name} cannot be {value!r}. {PROTOCOL} allows: {', '.join(choices)}."
            )
    return labels

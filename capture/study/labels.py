"""Labels: the conditions of a session, and the facts about a subject."""

from collections.abc import Iterable, Mapping

from capture.errors import CaptureError
from capture.study.folder import Study
from capture.study.protocol import Fact, StudyProtocol, read_protocol
from capture.study.records import read_record, write_record
from capture.study.text import label_name, label_value, spelled_as, subject_id

FACTS = "facts.json"

# Of a simulated eye's resting pupil, by the value of a condition named `pupil`.
_PUPIL_SCALES = {"constricted": 0.7, "small": 0.7, "dilated": 1.5, "large": 1.5}


def parse_labels(typed: Iterable[str], *, may_be_empty: bool = False) -> dict[str, str]:
    """Parse texts such as `lens=soft`. Raises `CaptureError` for any other form."""
    labels: dict[str, str] = {}
    for text in typed:
        name, equals, value = text.partition("=")
        if not equals or not (value.strip() or may_be_empty):
            raise CaptureError(f"{text[:80]!r} is not a label. Write NAME=VALUE, as in lens=soft.")
        name, value = spelled_as(labels, label_name(name)), label_value(value)
        if labels.setdefault(name, value) != value:
            raise CaptureError(f"{name} is given twice, as {labels[name]} and as {value}.")
    return labels


def label_text(labels: Mapping[str, str]) -> str:
    """The labels as one text, such as `lens=soft, light=dim`."""
    return ", ".join(f"{name}={value}" for name, value in labels.items())


def folded(labels: Mapping[str, str]) -> frozenset[tuple[str, str]]:
    """The labels in lower case, for comparing them."""
    return frozenset((name.casefold(), value.casefold()) for name, value in labels.items())


def read_facts(study: Study, subject: str) -> dict[str, str]:
    """What has been recorded about a subject. Raises `CaptureError` if the record is damaged."""
    path = study.subject_folder(subject) / FACTS
    try:
        facts = read_record(path, "facts")["facts"]
    except FileNotFoundError:
        return {}
    if not isinstance(facts, dict) or not all(isinstance(each, str) for each in facts.values()):
        raise CaptureError(f"{path} is damaged. Restore it from a backup.")
    return facts


def describe(study: Study, subject: str, typed: Mapping[str, str]) -> dict[str, str]:
    """Add or change facts about a subject, and return all of them. An empty value removes one.

    They lie in the subject's folder and never in the ledger, so that they leave with the person.
    Raises `CaptureError` without consent, or for a value that the protocol does not allow.
    """
    changes = (read_protocol(study.folder) or StudyProtocol()).checked_facts(typed)
    with study.admitting(subject):
        facts = read_facts(study, subject)
        for name, value in changes.items():
            facts[spelled_as(facts, name)] = value
        facts = {name: value for name, value in facts.items() if value}
        record = {"subject": subject_id(subject), "facts": facts}
        write_record(study.subject_folder(subject) / FACTS, record)
    return facts


def missing_facts(study: Study, subject: str, protocol: StudyProtocol | None = None) -> list[Fact]:
    """The protocol's facts that have not been recorded about a subject."""
    protocol = protocol or read_protocol(study.folder)
    if not protocol or not protocol.facts:
        return []
    known = {name.casefold() for name in read_facts(study, subject)}
    return [fact for fact in protocol.facts if fact.name.casefold() not in known]


def simulated_pupil_scale(conditions: Mapping[str, str]) -> float:
    """The size of a simulated pupil, from a condition whose name begins with `pupil`."""
    values = (value for name, value in conditions.items() if name.casefold().startswith("pupil"))
    return _PUPIL_SCALES.get(next(values, "").casefold(), 1.0)

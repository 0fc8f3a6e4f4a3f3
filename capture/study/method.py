"""The frontalizer and segmenter that a study names, which its gate and its processing then use."""

from dataclasses import replace
from pathlib import Path

from capture.errors import CaptureError
from capture.study.folder import FRONTALIZER, SEGMENTER, Study
from capture.study.records import Record, read_record, write_record
from processing.errors import InputError
from processing.frontalize.model_file import load_model
from processing.method import DEFAULT_METHOD, Method
from processing.segmentation import TrainedSegmenter, load_segmenter


def name_frontalizer(study: Study, typed: str) -> None:
    """Set the study's frontalizer, named as for --frontalize. A model inside it moves with it."""
    method = _suited(study, Method.named(typed))
    if method.frontalizer:
        raise CaptureError(f"A study cannot name code, such as {typed}. Give it to --frontalize.")
    record: Record = {"frontalize": method.frontalize}
    if method.model and method.model.is_shipped:
        record["shipped"] = method.model.name
    elif method.model:
        record["file"] = _stored_path(study, method.model.path)
    write_record(study.folder / FRONTALIZER, record)


def name_segmenter(study: Study, file: Path | None) -> None:
    """Set the study's segmenter: a file from rig-train, or `None` for the shipped one."""
    if file is None:
        (study.folder / SEGMENTER).unlink(missing_ok=True)
    else:
        _suited_segmenter(study, file)
        write_record(study.folder / SEGMENTER, {"file": _stored_path(study, file)})


def study_method(study: Study) -> Method:
    """The method with the study's own models. Raises `CaptureError` if one cannot be used."""
    return _joined(frontalizing_method(study), study_segmenter(study))


def study_segmenter(study: Study) -> TrainedSegmenter | None:
    """The study's own segmenter, if it has one. Raises `CaptureError` if it cannot be used."""
    if not (study.folder / SEGMENTER).exists():
        return None
    try:
        file = read_record(study.folder / SEGMENTER, "file")["file"]
        return _suited_segmenter(study, study.folder / file)
    except InputError as error:
        raise CaptureError(
            f"The study's segmenter cannot be used. {error} To name another: rig-study segmenter"
        ) from error


def method_while_capturing(study: Study | None) -> tuple[Method, list[str]]:
    """As `study_method`, but an unusable model gives a warning, and the shipped one stands in."""
    method, segmenter, warnings = DEFAULT_METHOD, None, []
    if study is None:
        return method, []
    try:
        method = frontalizing_method(study)
    except CaptureError as error:
        warnings.append(str(error))
    try:
        segmenter = study_segmenter(study)
    except CaptureError as error:
        warnings.append(str(error))
    return _joined(method, segmenter), warnings


def _joined(method: Method, segmenter: TrainedSegmenter | None) -> Method:
    return replace(method, segmenter=segmenter) if segmenter else method


def frontalizing_method(study: Study) -> Method:
    """As `study_method`, with the shipped segmenter."""
    if not (study.folder / FRONTALIZER).exists():
        return DEFAULT_METHOD
    record = read_record(study.folder / FRONTALIZER, "frontalize")
    name = study.folder / record["file"] if "file" in record else record.get("shipped")
    try:
        return _suited(study, Method(record["frontalize"], model=name and load_model(name)))
    except InputError as error:
        raise CaptureError(
            f"The study's model cannot be used. {error} To name another: rig-study model"
        ) from error


def _stored_path(study: Study, file: Path) -> str:
    path = file.resolve()
    return (
        path.relative_to(study.folder) if path.is_relative_to(study.folder) else path
    ).as_posix()


def _suited(study: Study, method: Method) -> Method:
    if method.model and not study.simulated and (advice := method.advice_for_real(study.folder)):
        raise CaptureError(advice)
    return method


def _suited_segmenter(study: Study, file: Path) -> TrainedSegmenter:
    segmenter = load_segmenter(file)
    if segmenter.card.simulated and not study.simulated:
        raise InputError(f"{segmenter.name} was adapted to simulated eyes, and these are real.")
    return segmenter

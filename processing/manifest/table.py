"""The rows of a table that a person or a spreadsheet saved, as CSV or as an Excel workbook."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import ftfy
from python_calamine import CalamineError, CalamineWorkbook, CellError

from processing._support.files import read_limited
from processing._support.spreadsheet import unguard
from processing._support.workers import Advance, Progress, unwatched
from processing.errors import InputError
from processing.samples import LABEL_PREFIX

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm"}
_MAX_WORKBOOK_MB = 50  # unpacked, since a workbook is read whole
_HAND_MADE_MB = 50  # a larger file comes from a program, and must be UTF-8
_TITLE_LINES = 50
_LINES_A_STEP = 5000
_SAVE_AS_UTF8 = 'Save it again as UTF-8: in Excel, choose "CSV UTF-8" or .xlsx.'
# Every byte means something in Windows-1252, so decoding it never fails. In text that really is
# Western, though, the accented letters stand beside plain ones.
_WESTERN = re.compile("(?<=[A-Za-z])[À-ÿ]{1,2}|[À-ÿ]{1,2}(?=[A-Za-z])|[°ºµ±\xa0\N{EN DASH}]")

Record = tuple[int, list[str]]  # a line's number, and its cells


@dataclass(frozen=True)
class TableFormat:
    """What a kind of table must hold."""

    name: str  # for messages, such as "a manifest"
    required: Sequence[str]
    column_of: Callable[[str], str]  # the column that a title in the header means
    max_mb: int
    max_rows: int


@contextmanager
def open_table(
    path: Path, form: TableFormat, progress: Progress = unwatched
) -> Iterator[tuple[list[str], Iterator[Record]]]:
    """Yield the table's columns and its rows, each with one trimmed cell for every column.

    Titles above the header, empty rows and repeated headers are skipped. Raises `InputError` if
    the file is missing, too large, not that kind of table, or in an encoding that is unclear.
    """
    if not path.is_file() or not 0 < path.stat().st_size <= form.max_mb * 1e6:
        read_limited(path, form.max_mb)  # raises, with the cause
    read = _workbook if path.suffix.lower() in WORKBOOK_SUFFIXES else _text
    with (
        progress(f"Reading {path.name}", 100) as advance,
        closing(read(path, form, advance)) as records,
    ):
        line, titles = next(records)
        while not titles[-1].strip():
            titles.pop()
        columns = [form.column_of(title) for title in titles]
        seen = Counter[str]()
        for place, column in enumerate(columns):
            seen[column] += 1
            if column and seen[column] > 1:
                if not column.startswith(LABEL_PREFIX):
                    raise InputError(f"{path}, line {line}: there are two {column} columns.")
                columns[place] = f"{column} {seen[column]}"
        yield columns, _rows(path, form, titles, records)


def plain_title(title: str) -> str:
    """A column's title without its case, spaces and punctuation: `Angle (deg)` is `angle_deg`."""
    return "_".join(re.findall(r"[^\W_]+", folded(title)))


def folded(text: str) -> str:
    """Equal for texts that differ only in case, spacing or how their letters are composed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def number(cell: str) -> float:
    """Read `+50°`, `−50 deg` or `12,5`. Raises `ValueError` for what is not a number."""
    try:
        return float(cell)
    except ValueError:
        bare = re.sub(r"\s|[°º]$|deg(rees?)?\.?$", "", cell.lower().lstrip("'"))
        return float(re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", bare).replace(",", "."))


def _rows(
    path: Path, form: TableFormat, titles: list[str], records: Iterable[Record]
) -> Iterator[Record]:
    width, count = len(titles), 0
    header = [form.column_of(title) for title in titles]
    first_title = titles[0].strip().lower()
    for line, record in records:
        cells = [unguard(cell.strip()) for cell in record]
        if not any(cells):
            continue
        # Joining two files repeats the header.
        if cells[0].lower() == first_title and list(map(form.column_of, cells[:width])) == header:
            continue
        if len(cells) != width:
            if any(cells[width:]):
                raise InputError(
                    f"{path}, line {line} has more cells than the header. Give every column a"
                    " title, and put quotes around a value that contains a comma or semicolon."
                )
            cells = [*cells, *[""] * width][:width]
        if (count := count + 1) > form.max_rows:
            raise _too_many_rows(path, form)
        yield line, cells


def _too_many_rows(path: Path, form: TableFormat) -> InputError:
    return InputError(f"{path} has over {form.max_rows:,} rows, which is the limit. Split it.")


def _text(path: Path, form: TableFormat, advance: Advance) -> Generator[Record]:
    """The header, then every line below it."""
    size, done, above, reader = path.stat().st_size, 0, 0, None
    try:
        encoding = _encoding(path, form) if size <= _HAND_MADE_MB * 1e6 else "utf-8"
        with path.open("rb") as raw, io.TextIOWrapper(raw, encoding, newline="") as file:
            lines = (line.replace("\N{BYTE ORDER MARK}", "") for line in file)
            readings = (
                ((above, delimiter), _split(line, delimiter))
                for above, line in enumerate(islice(lines, _TITLE_LINES), start=1)
                for delimiter in ",;\t|"
            )
            (above, delimiter), titles = _find_header(path, form, readings)
            yield above, titles
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for count, record in enumerate(reader):
                yield above + reader.line_num, record
                if count % _LINES_A_STEP == 0:
                    before, done = done, 100 * raw.tell() // size
                    advance(done - before)
            advance(100 - done)
    except UnicodeError as error:
        raise InputError(f"{path} is truncated, damaged or not UTF-8. {_SAVE_AS_UTF8}") from error
    except csv.Error as error:
        line = above + (reader.line_num if reader else 0)
        raise InputError(f"{path}, line {line}: {error}.") from error


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _encoding(path: Path, form: TableFormat) -> str:
    text, encoding = ftfy.guess_bytes(path.read_bytes())
    if not encoding.startswith("utf") and not _WESTERN.sub("", text).isascii():
        raise InputError(f"{path} is in an encoding that would garble its names. {_SAVE_AS_UTF8}")
    # Counted here as well, so that the refusal comes at once.
    if text.count("\n") > form.max_rows:
        filled = re.finditer(r"\w[^\n]*", text)
        if next(islice(filled, form.max_rows + _TITLE_LINES, None), None):
            raise _too_many_rows(path, form)
    return encoding


def _workbook(path: Path, form: TableFormat, advance: Advance) -> Generator[Record]:
    """The header, then every row below it, of the one sheet that has such a header."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked_mb = sum(member.file_size for member in archive.infolist()) / 1e6
        if unpacked_mb > _MAX_WORKBOOK_MB:
            raise InputError(
                f"{path} unpacks to {unpacked_mb:,.0f} MB; the limit is {_MAX_WORKBOOK_MB} MB."
                " Save the sheet as CSV UTF-8."
            )
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: _values(book, name) for name in book.sheet_names}
    except (CalamineError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is damaged, has a password, or is not an Excel workbook. Save it again."
        ) from error

    def readings(*names: str) -> Iterator[tuple[tuple[int, str], list[str]]]:
        for name in names:
            for line, row in enumerate(sheets[name][:_TITLE_LINES], start=1):
                yield (line, name), list(map(_shown, row))

    (above, sheet), titles = _find_header(path, form, readings(*sheets))
    for (_, other), row in readings(*(name for name in sheets if name != sheet)):
        if not _lacking(form, row):
            raise InputError(f"{path}: sheets {sheet} and {other} are both {form.name}. Keep one.")
    yield above, titles
    rows = sheets[sheet]
    for first in range(above, len(rows), _LINES_A_STEP):
        step = rows[first : first + _LINES_A_STEP]
        yield from enumerate((list(map(_shown, values)) for values in step), start=first + 1)
        advance(100 * len(step) / (len(rows) - above))


def _values(book: CalamineWorkbook, name: str) -> Sequence[Sequence[object]]:
    """A sheet's rows. A cell that is merged down over several rows counts in each."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _shown(value: object) -> str:
    """A cell as Excel shows it: subject 7 is stored as 7.0, and #REF! is not an empty cell."""
    if isinstance(value, CellError):
        return value.value
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _lacking(form: TableFormat, titles: list[str]) -> list[str]:
    columns = set(map(form.column_of, titles))
    return [column for column in form.required if column not in columns]


def _find_header(
    path: Path, form: TableFormat, readings: Iterable[tuple[tuple[int, str], list[str]]]
) -> tuple[tuple[int, str], list[str]]:
    """The first reading of a line that names every required column, and where it was found."""
    missing = list(form.required)
    for place, titles in readings:
        missing = min(missing, _lacking(form, titles), key=len)
        if not missing:
            return place, titles
    raise InputError(
        f"{path} is not {form.name}: it has no {' or '.join(missing)} column."
        f" Save it as CSV with the header {','.join(form.required)}."
    )

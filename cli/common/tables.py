"""Tables of figures in the terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import Literal

_WIDTH_IN_A_FILE = 200  # at most


def print_table(
    title: str,
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    justify: Literal["left", "right"] = "right",
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, justify=justify, overflow="fold")  # a figure is never cut short
    for row in rows:
        table.add_row(*map(str, row))
    width = None if sys.stdout.isatty() else _WIDTH_IN_A_FILE
    Console(markup=False, highlight=False, width=width).print(table)

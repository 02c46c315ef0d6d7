"""A report's table, which `{% table %}` shows and offers as CSV and LaTeX."""

import csv
import io
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from string import ascii_lowercase
from typing import Any

from annotation.core.bootstrap import Figure
from annotation.core.spreadsheet import guard

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "α": r"$\alpha$", "κ": r"$\kappa$"}
)


@dataclass(frozen=True)
class Cell:
    """A value with a link, a format such as ".1%", or a tone: "strong", "good", "bad", "warn" or "muted"."""

    value: Any
    url: str = ""
    spec: str = ""
    tone: str = ""

    @property
    def figure(self) -> Figure | None:
        return self.value if isinstance(self.value, Figure) else None

    @property
    def reason(self) -> str:
        return (self.figure.reason or "") if self.figure else ""

    @property
    def is_number(self) -> bool:
        return isinstance(self.value, Real | Figure)

    @property
    def text(self) -> str:
        """Without a figure's interval."""
        if self.figure:
            return "undefined" if self.figure.value is None else self.number(self.figure.value)
        return "–" if self.value is None else self.number(self.value) if self.is_number else str(self.value)

    @property
    def interval(self) -> str:
        return " to ".join(map(self.number, self.figure.ci)) if self.figure and self.figure.ci else ""

    @property
    def with_interval(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text

    def number(self, value: Any) -> str:
        return format(value, self.spec or ("," if isinstance(value, Integral) else ".2f"))


@dataclass(frozen=True)
class Table:
    """A row's first cell names the row. A cell is text, a number, None, a `Figure`, or a `Cell` round one of these."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """Which columns are aligned right: those with a number, or with nothing yet."""
        cells = self.cells
        columns = [[row[index] for row in cells if row[index].value is not None] for index in range(len(self.columns))]
        return [index > 0 and (not some or any(c.is_number for c in some)) for index, some in enumerate(columns)]

    @property
    def footnotes(self) -> dict[str, str]:
        """Why figures or intervals are missing: each reason once, with the letter that marks its cells."""
        reasons = dict.fromkeys(cell.reason for row in self.cells for cell in row if cell.reason)
        return {reason: ascii_lowercase[n % 26] * (n // 26 + 1) for n, reason in enumerate(reasons)}

    def as_csv(self) -> str:
        """Numbers in full; a figure also fills columns for its interval and its n."""
        cells, out = self.cells, io.StringIO()
        with_figures = [any(row[index].figure for row in cells) for index in range(len(self.columns))]
        header = [
            [name, f"{name} low", f"{name} high", f"{name} n"] if figures else [name]
            for name, figures in zip(self.columns, with_figures, strict=True)
        ]
        body = [[csv_values(cell, figures) for cell, figures in zip(row, with_figures, strict=True)] for row in cells]
        csv.writer(out).writerows(
            [guard(value) if isinstance(value, str) else value for group in line for value in group]
            for line in [header, *body]
        )
        return out.getvalue()

    def as_text(self) -> str:
        """For a terminal, which must get no control character from a user's name for something."""
        grid = [self.columns, *([cell.with_interval for cell in row] for row in self.cells)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in self.numeric]
        rows = ["  ".join(pad(text, width) for pad, text, width in zip(pads, row, widths, strict=True)) for row in grid]
        lines = filter(None, [self.title, *rows, *textwrap.wrap(self.note, 110)])
        return "\n".join("".join(c if c.isprintable() else " " for c in line).rstrip() for line in lines)

    def as_latex(self) -> str:
        def line(entries: Iterable[str]) -> str:
            return " & ".join(entries) + r" \\"

        marks = {reason: f"\\textsuperscript{{{mark}}}" for reason, mark in self.footnotes.items()}
        head = line(map(latex, self.columns))
        body = [line(latex(cell.with_interval) + marks.get(cell.reason, "") for cell in row) for row in self.cells]
        notes = [mark + latex(reason) for reason, mark in marks.items()]
        caption = " ".join([latex(f"{self.title}. {self.note}".strip()), *notes])
        alignment = "".join("r" if numeric else "l" for numeric in self.numeric)
        return "\n".join(
            [
                *(r"% Needs \usepackage{booktabs}", r"\begin{table}", r"\centering", f"\\caption{{{caption}}}"),
                *(f"\\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *body),
                *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
            ]
        )


def latex(text: str) -> str:
    return text.translate(LATEX_ESCAPES)


def csv_values(cell: Cell, with_figures: bool) -> list[Any]:
    if cell.figure:
        return [cell.figure.value, *(cell.figure.ci or (None, None)), cell.figure.n]
    return [cell.value, None, None, None] if with_figures else [cell.value]

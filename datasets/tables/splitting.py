"""From text to lines, and from lines to cells, without letting a stray quotation mark swallow rows."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import eq, ge
from typing import Any

from wordweft.datasets.tables.source import Source
from wordweft.datasets.tables.table import Numbered, Row, past_limit, take

NO_SEPARATOR = "\uffff"  # For a table of one column. Unicode promises that this is not a character.
_ROWS_THAT_END_A_QUOTE = 200


def split_lines(source: Source, pieces: Iterator[str]) -> Iterator[str]:
    """Lines with their ends. Unlike `str.splitlines`, only CR and LF end one."""
    pieces, unfinished, done, limit = filter(None, pieces), "", 0, source.options.max_line_length
    # Doubling keeps the repeated attempts at one long line linear in its length.
    while more := "".join(take(pieces, len, characters=len(unfinished))):
        lines = io.StringIO(unfinished + more, newline="").readlines()
        if len(longest := max(lines, key=len)) > limit and len(longest.rstrip("\r\n")) > limit:
            raise source.too_long(done + lines.index(longest) + 1)
        unfinished = "" if more.endswith("\n") else lines.pop()  # A last CR may be half of a CRLF.
        done += len(lines)
        yield from lines
    if unfinished:
        yield unfinished


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    backslash: bool = False
    """Whether a quote inside a cell is written with a backslash, and not doubled."""
    spaced: bool = False
    """Whether a space follows each separator."""
    width: int = 0
    proven: bool = False
    """Whether the file is known to quote cells, and not merely to contain quotation marks."""
    standard: bool = False
    """Whether its first lines show that beyond doubt, and have no stray quotation mark."""

    def bare(self, line: str) -> Row:
        cells = line.rstrip("\r\n").split(self.separator)
        return [cell.lstrip(" ") for cell in cells] if self.spaced else cells

    def are_rows(self, lines: list[str], fits: Callable[[int, int], bool] = eq) -> bool:
        gaps = self.width - 1
        return gaps > 0 and all(fits(line.count(self.separator), gaps) for line in lines if line.strip())


@dataclass
class Splitter:
    """The csv module reads each record strictly. One that it rejects is read as a single line instead."""

    dialect: Dialect
    source: Source
    wrapped: int = 0
    """Records with a cell in quotes."""
    needed: int = 0
    """Those of them that make sense only if the quotes are syntax."""
    certain: int = 0
    """Those of the needed whose lines could not be rows by themselves."""
    broken: int = 0
    """Lines with quotes that cannot be syntax."""
    first_broken: int = 0

    def split(
        self,
        lines: Iterable[str],
        on_doubt: Callable[[int, list[Row]], None] | None = None,
        cut_short: bool = False,
    ) -> Iterator[Numbered]:
        """`on_doubt` is told of a record on several lines, each of which would also be a row by itself."""
        dialect, unread, number = self.dialect, iter(lines), 1
        quote, bare, most = dialect.quote, dialect.bare, self.source.options.max_line_length
        if quote is None:
            yield from enumerate(map(bare, unread), 1)
            return
        csv.field_size_limit(max(csv.field_size_limit(), min(most + 2, 2**31 - 1)))
        style: dict[str, Any] = {"delimiter": dialect.separator, "quotechar": quote, "strict": True}
        style |= {"escapechar": "\\" if dialect.backslash else None, "skipinitialspace": dialect.spaced}
        waiting: deque[str] = deque()
        taken: list[str] = []

        def feed(length: int = 0) -> Iterator[str]:
            """The lines that the csv module asks for. A record's are kept, to be read again if it fails."""
            while line := waiting.popleft() if waiting else next(unread, ""):
                if (length := len(line) + length * bool(taken)) > most + 2:
                    cell = f"The quoted cell on line {number:,} of {self.source.name} runs past {most:,}"
                    raise past_limit(f"{cell} characters, unless --quoting is none", "--max-line-length")
                taken.append(line)
                yield line
                if len(taken) == _ROWS_THAT_END_A_QUOTE and dialect.are_rows(taken):
                    return

        reader = csv.reader(feed(), **style)
        while line := waiting.popleft() if waiting else next(unread, ""):
            if quote not in line and not (dialect.backslash and "\\" in line):
                yield number, bare(line)
                number += 1
                continue
            waiting.appendleft(line)
            taken.clear()
            try:
                cells = next(reader)
            except csv.Error as error:
                may_go_on = not dialect.are_rows(taken) if taken[1:] else number > 1
                if cut_short and "end of data" in str(error) and may_go_on:
                    return
                waiting.extendleft(reversed(taken[1:]))
                cells, taken[1:], reader = self._mended(number, line, quote), [], csv.reader(feed(), **style)
            else:
                doubtful = len(taken) > 1 and dialect.are_rows(taken, ge)  # A text may hold separators.
                if on_doubt and doubtful:
                    on_doubt(number, [bare(line) for line in taken if line.strip()])
                if doubtful and dialect.are_rows(taken):
                    self.wrapped += 1
                elif not dialect.proven and cells != bare(line):
                    self.wrapped += 1
                    unwrapped = [re.sub(f"^{quote}(.*){quote}$", r"\1", cell) for cell in bare(line)]
                    if len(taken) > 1 or cells != unwrapped:
                        self.needed += 1
                        self.certain += not doubtful
            yield number, cells
            number += len(taken)

    def _mended(self, number: int, line: str, quote: str) -> Row:
        """Either the quotes are text, or the writer wraps cells in them and does not escape those inside."""
        self.broken += 1
        self.first_broken = self.first_broken or number
        dialect, gap = self.dialect, re.escape(self.dialect.separator)
        cell = rf"{gap}{' *' * dialect.spaced}(?:{quote}(.*?){quote}\s*?(?={gap}|$)|({quote}.*|[^{gap}]*))"
        bare, loose = dialect.bare(line), list[str]()
        for inside, plain in re.findall(cell, dialect.separator + line.rstrip("\r\n")):
            loose += dialect.bare(plain) if plain else [inside.replace(quote * 2, quote)]
        self.wrapped += loose != bare
        if len(bare) == dialect.width and not (dialect.proven and len(loose) == dialect.width):
            return bare
        return loose

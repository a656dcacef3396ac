"""What a column's cells look like: numbers, dates, a few repeated values, or free text."""

import re
from collections import Counter
from collections.abc import Sequence

from wordweft.datasets.tables.table import Row

NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]{0,40}(?:[eE][-+]?\d{1,3})?%?")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T].{0,24})?"
    rf"|(?:\w{{3,9}},? )?(?:{_MONTH} \d\d?|\d\d?[- ]{_MONTH}),?[- ]\d\d.{{0,24}}"
)
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces, at about two characters a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_CODE = re.compile(r"(?=\D*\d)\S+")
_LONGEST_CATEGORY = 12


def word_count(cell: str) -> float:
    start = cell[:2_000]
    words = len(start.split()) + (0 if start.isascii() else max(len(_UNSPACED.findall(start)) / 2 - 1, 0))
    return words * len(cell) / max(len(start), 1)


def _key(cell: str) -> str:
    return cell[:200].strip().casefold()


class Profile:
    def __init__(self, cells: Sequence[str]) -> None:
        values = [cell for cell in cells if cell and not cell.isspace()]
        some = [value.strip() for value in values[:: len(values) // 200 + 1]]

        def mostly(pattern: re.Pattern[str]) -> bool:
            return sum(bool(pattern.fullmatch(value)) for value in some) > 0.8 * len(some)

        self.counts = counts = Counter(map(_key, values[:: len(values) // 20_000 + 1]))
        self.filled = len(values) / max(len(cells), 1)  # The share of rows with a value.
        self.words = sum(map(word_count, some)) / max(len(some), 1)  # The mean length of a value.
        self.numeric, self.dated = mostly(NUMBER), mostly(DATE)
        self.coded = self.dated or mostly(_CODE)  # Numbers, dates or ids such as `R_1042`.
        self.volume = 0 if self.numeric or self.dated else self.words * self.filled  # Words a row.
        # The share of values that occur more than once.
        self.repeated = sum(count for count in counts.values() if count > 1) / max(counts.total(), 1)
        self.categorical = self.repeated >= 0.5 and self.words <= _LONGEST_CATEGORY and not self.dated
        # Whether a cell that does not belong here can be told from one that does.
        self.regular = self.numeric or self.dated or self.categorical

    def count(self, cell: str) -> int:
        return self.counts[_key(cell)]

    def measures(self, cell: str) -> bool:
        return (self.numeric or self.dated) and bool(cell.strip())

    def fits(self, cell: str) -> bool:
        if self.measures(cell):
            return bool((DATE if self.dated else NUMBER).fullmatch(cell.strip()))
        return not self.regular or not cell.strip() or self.count(cell) > 0


def profiles(rows: Sequence[Row], width: int) -> list[Profile]:
    """One for each column. Copies of a row count once, or repeated texts would pass for categories."""
    distinct = list(dict.fromkeys(map(tuple, rows)))
    return [Profile([row[index] if index < len(row) else "" for row in distinct]) for index in range(width)]


def wordiest(columns: Sequence[Profile]) -> int:
    return max(range(len(columns)), key=lambda index: columns[index].volume)

"""Which column holds the texts, and which the labels."""

import re
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from itertools import chain

from wordweft.datasets.tables import names
from wordweft.datasets.tables.exports import FLAGS, SHARES, stray_rows
from wordweft.datasets.tables.labels import label_key, split_labels
from wordweft.datasets.tables.options import Expected, ReadOptions, TextColumn, each_column
from wordweft.datasets.tables.profiles import Profile, profiles
from wordweft.datasets.tables.structures import is_structure, unreadable
from wordweft.datasets.tables.table import SAMPLE_ROWS, InputTable, listed, shown, to_cell
from wordweft.errors import UserError, warn

_TEXT_SHARE = 1 / 3
"""A column with less than this share of the longest one's words is not mistaken for the text."""
_ANNOTATION = re.compile(r"""\[[][{]|\[-?[\d.]+(,|]$)|\{"cats"|\{".*": \d+}$|\{}""")  # Others may be texts.


def has_columns(wanted: TextColumn, table: InputTable) -> bool:
    folded = set(map(names.fold, table.columns))
    return all(names.fold(name) in folded or name.isdecimal() for name in each_column(wanted))


class Columns:
    """The user's word comes first, then the model's training file, then names, then the cells."""

    def __init__(self, table: InputTable, options: ReadOptions, expected: Expected) -> None:
        self._table, self._options, self._expected = table, options, expected
        self._folded = [names.fold(column) for column in table.columns]

    @cached_property
    def _profiles(self) -> list[Profile]:
        rows = self._table.sample
        shapes = profiles(rows, len(self._table.columns))
        if self._options.multi_label:  # Labels repeat even where their combinations do not.
            for index, shape in enumerate(shapes):
                if not shape.numeric and not shape.dated and shape.words < 20:
                    with suppress(TypeError, RecursionError):
                        found = split_labels([row[index] for row in rows[:SAMPLE_ROWS]])
                        parts = Profile([each for labels in found for each in labels or [""]])
                        shapes[index] = parts if parts.repeated > 0.8 and parts.words <= 3 else shape
        return shapes

    def texts(self) -> tuple[int, ...]:
        """The columns whose cells, joined, are a row's text."""
        remembered = each_column(self._expected.text_column)
        given = [self._find(name, "--text-column") for name in each_column(self._options.text_column)]
        found = [self._folded.index(name) for name in map(names.fold, remembered) if name in self._folded]
        trained = f"The model's texts are in {listed(remembered)}, but {self._table.name} has"
        if not given and 0 < len(found) < len(remembered):
            lost = listed(name for name in remembered if names.fold(name) not in self._folded)
            raise UserError(f"{trained} no column {lost}. Add it, or say which to use with --text-column.")
        chosen = tuple(dict.fromkeys(given or (found if len(found) > 1 else [self._text()])))
        if len(chosen) < len(remembered):
            warn(f"{trained} its own in {listed(self._table.columns[index] for index in chosen)} alone.")
        return tuple(map(self.plain, chosen))

    def _text(self) -> int:
        label = self._options.label_column
        taken = None if label is None else self._find(label, "--label-column")
        free = [index for index in range(len(self._folded)) if index != taken]
        for name in (*each_column(self._expected.text_column), "text", "data.text", "fields.text"):
            if len(same := [index for index in free if self._is_called(index, name)]) == 1:
                return same[0]
        if len(free) == 1:
            return free[0]
        index, expected = self._likeliest_text(free), self._expected
        # Any table has a wordiest column, and a model would label names or addresses as readily as texts.
        is_applied = expected.text_column or (expected.classes and not expected.labelled)
        is_doubtful = is_applied or any(cell.startswith('[{"') for cell in chain(*self._table.sample[:1]))
        if is_doubtful and self._folded[index].rpartition(" ")[2] not in names.TEXT:
            titles = sum(row[index].istitle() for row in self._table.sample)
            if self._profiles[index].words <= 3 or 2 * titles > len(self._table.sample):
                return self._only([], "texts", "--text-column")
        return index

    def _likeliest_text(self, free: list[int]) -> int:
        shapes = self._profiles
        named = [index for index in free if self._folded[index] in names.TEXT and not shapes[index].numeric]
        wordy = [index for index in free if shapes[index].volume and not self._is_not_text(index)]
        if not wordy and not named:
            self._check_first_row()
            return self._only([], "texts", "--text-column")
        longest = max(shapes[index].volume for index in wordy or named)
        candidates = [index for index in wordy or named if shapes[index].volume >= _TEXT_SHARE * longest]
        for preferred in (named, [i for i in free if names.mentions(self._table.columns[i], names.TEXT)]):
            if len(both := [index for index in candidates if index in preferred]) == 1:
                return both[0]
        # A column that is called the text stays a candidate, however short it is.
        candidates += [i for i in named if shapes[i].filled > 0.5 and shapes[i].words > 2]
        if all(shapes[i].repeated > 0.9 and len(shapes[i].counts) <= 50 for i in candidates):
            candidates += [i for i in wordy if shapes[i].repeated < 0.5 and shapes[i].volume > 1.5]
        return self._only(sorted(set(candidates)), "texts", "--text-column")

    def label(self, texts: tuple[int, ...], tool: str, offered: set[str]) -> int:
        if self._options.label_column is not None:
            index = self._find(self._options.label_column, "--label-column")
            if index in texts:
                both = f"Column {shown(self._table.columns[index])} cannot be both the texts and the labels"
                raise UserError(f"{both}. Give --text-column and --label-column different columns.")
            return index
        shapes, columns = self._profiles, self._table.columns
        free = [i for i in range(len(columns)) if i not in texts and self._folded[i] not in names.OUR_OUTPUT]
        # Label Studio names a column after its question, and keeps the uploaded file's own labels beside it.
        has_uploads = tool == "Label Studio" and "annotation_id" in columns
        called = [i for i in free if self._is_called(i, self._expected.label_column)]
        free = [index for index in free if columns[index] in offered]
        if called and (called[0] in free or not tool) and not (has_uploads and self._expected.several):
            return called[0]
        if tool in ("Argilla", "Label Studio") and not any(shapes[index].filled for index in free):
            raise UserError(f"Nothing in {self._table.name} looks like labels. Label some texts in {tool}.")
        shares = [index for index in free if columns[index].endswith(SHARES)]
        filled = [i for i in free if shapes[i].filled and (i not in shares or self._options.multi_label)]
        varying = [i for i in filled if len(shapes[i].counts) > 1 and shapes[i].counts.keys() - names.SPLITS]
        varying = [i for i in varying if self._folded[i].rpartition(" ")[2] not in names.TALLY or not shares]
        repeating = [index for index in varying if shapes[index].repeated >= 0.5 and not shapes[index].dated]
        named = [index for index in filled if self._folded[index] in names.LABEL]
        for candidates in (
            [index for index in filled if self._expected.classes and self._holds_the_classes(index)],
            sorted({*named, *repeating}) if has_uploads else [],
            [index for index in free if self._folded[index] in ("label", "labels")],
            [index for index in named if index in repeating or self._folded[index] in names.PLAIN_LABEL],
            named,
            [index for index in repeating if names.mentions(columns[index], names.LABEL)],
            [index for index in free if self._folded[index] in names.LABEL],
            repeating,
            shares,
            [index for index in filled if len(filled) == 1 and not names.mentions(columns[index], names.ID)],
        ):
            if candidates:
                break
        plain = [index for index in candidates if self._folded[index] == "label" and not has_uploads]
        self._check_flags(chosen := plain or candidates, filled)
        return self._only(chosen, "labels", "--label-column")

    def _check_flags(self, chosen: list[int], filled: list[int]) -> None:
        """A slip or a row of totals keeps a column of 0 and 1, or of shares, from joining the others."""
        table, rows, columns = self._table, self._table.sample, self._table.columns
        joined = {index for index in filled if columns[index].endswith((FLAGS, SHARES))}
        parents = tuple(columns[index].removesuffix(SHARES) + "." for index in chosen)  # Such as `cats.`
        beside = [i for i in filled if i in chosen or i in joined or columns[i].startswith(parents)]
        beside = filled if parents in ((), ("shares.",)) else beside
        strays = {i: stray_rows(columns[i], [row[i] for row in rows]) for i in beside if beside[1:]}
        flags = {index: places for index, places in strays.items() if places is not None}
        may_be_labels = len(flags) > 1 and (flags.keys() >= set(chosen) or joined.intersection(chosen))
        for index in filter(flags.get, flags) if may_be_labels else ():
            cell, line = shown(rows[row := flags[index][0]][index]), table.lines and table.lines[row]
            skip = f", or pass --skip-row {line}" if line and not self._expected.several else ""
            raise UserError(
                f"Column {shown(columns[index])} of {table.name} has {cell} in "
                f"{f'line {line}' if line else f'row {row + 1}'}, among values from 0 to 1. If such columns "
                f"are labels, mend or delete that row{skip}. Or name one with --label-column."
            )

    def _check_first_row(self) -> None:
        for cell in filter(is_structure, chain(*self._table.sample[:1])):
            raise unreadable(self._table.name, cell, "texts")

    def plain(self, index: int) -> int:
        """An object among a JSON key's strings went into columns of its own, and left a blank."""
        name, rows = self._table.columns[index], self._table.sample
        inner = [(i, key) for i, key in enumerate(self._table.columns) if key.startswith(f"{name}.")]
        for row in rows if inner and "JSON" in self._table.form and any(r[index] for r in rows) else ():
            if not row[index] and (lost := {key[len(name) + 1 :]: row[i] for i, key in inner if row[i]}):
                raise unreadable(f"{shown(name)} in {self._table.name}", to_cell(lost), "one value")
        return index

    def _is_called(self, index: int, name: str | None) -> bool:
        return name is not None and self._table.named and self._folded[index] == names.fold(name) != ""

    def _is_not_text(self, index: int) -> bool:
        """Labels may be longer than short texts, but they repeat where the texts do not."""
        shape = self._profiles[index]
        annotations = all(_ANNOTATION.match(value) for value in shape.counts)
        if annotations or self._folded[index] in names.LABEL | names.OUR_OUTPUT | names.ID:
            return True
        varied = [other for other in self._profiles if other.repeated < 0.5 and other.volume]
        rivalled = any(other.volume >= _TEXT_SHARE * shape.volume for other in varied)
        alone = sum(other.repeated >= 0.5 for other in self._profiles) == 1 and not self._options.label_column
        labels = (alone and self._expected.labelled) or self._holds_the_classes(index)
        return shape.repeated >= 0.5 and (rivalled or (labels and any(not other.coded for other in varied)))

    def _holds_the_classes(self, index: int) -> bool:
        classes = {label_key(label) for label in self._expected.classes}
        counts = self._profiles[index].counts
        return 2 * sum(n for value, n in counts.items() if label_key(value) in classes) > counts.total()

    def _find(self, wanted: str, option: str) -> int:
        columns = self._table.columns
        if wanted in columns:
            return columns.index(wanted)
        if names.fold(wanted) and self._folded.count(names.fold(wanted)) == 1:
            return self._folded.index(names.fold(wanted))
        if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
            return int(wanted) - 1
        close = "".join(f" Did you mean {shown(name)}?" for name in get_close_matches(wanted, columns, n=1))
        remedy = f"Give {option} one of {listed(columns, 40)}, or a number from 1."
        raise UserError(f"{self._table.name} has no column {shown(wanted)}.{close} {remedy}")

    def _only(self, candidates: list[int], what: str, option: str) -> int:
        if len(candidates) == 1:
            return candidates[0]
        name, columns, rows = self._table.name, self._table.columns, self._table.sample
        if len(rows) == 1:  # A whole document, in a shape that no format has.
            self._check_first_row()
        if len(columns) == 1:
            remedy = "Export it as CSV with a column of them, or pass --separator or --format label-text."
            remedy = "Add a column of them." if {"JSON", "Parquet"} & set(self._table.form) else remedy
            raise UserError(f"{name} has one column, so no labels. {remedy}")
        if not candidates:
            remedy = f"If it has them, give {option} one of {listed(columns)}."
            raise UserError(f"No column of {name} looks like {what}. {remedy}")
        examples = {i: next((row[i] for row in rows if row[i].strip()), "") for i in candidates[:6]}
        choices = " or ".join(f"{shown(columns[i])} (such as {shown(c, 30)})" for i, c in examples.items())
        others = listed(each for index, each in enumerate(columns) if index not in examples)
        remedy = f"Choose with {option}." + (f" Its other columns: {others}." if others else "")
        if what == "labels" and all(self._profiles[index].numeric for index in candidates):
            votes = "If each has a class's votes, fill them with shares from 0 to 1 and pass --multi-label"
            remedy = f"{votes}. If one has the classes, name it with {option}."
        raise UserError(f"The {what} of {name} may be in {choices}.\n{remedy}")

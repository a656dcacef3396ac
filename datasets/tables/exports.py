"""Labels as labelling tools export them. A tool is known by its own keys, and offers the label columns."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import compress

from wordweft.datasets.tables import names
from wordweft.datasets.tables.labels import BITS, MISSING, label_key, names_in
from wordweft.datasets.tables.source import told_as_damage
from wordweft.datasets.tables.table import InputTable, to_cell

Cells = dict[str, Sequence[str]]

_STUDIO = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}


def _label_studio_tasks(columns: Cells) -> Cells:
    """A column for each question. Where annotators differ, the ground truth decides, or else most of them."""
    tasks = columns.get("annotations") or columns["completions"]
    found: dict[str, list[str]] = defaultdict(lambda: [""] * len(tasks))
    for row, task in enumerate(tasks):
        done = [a for a in json.loads(task or "[]") if not (a.get("was_cancelled") or a.get("skipped"))]
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for annotation in [each for each in done if each.get("ground_truth")] or done:
            for result in annotation["result"]:
                if (value := result.get("value")) and value.keys() <= {"choices", "taxonomy", "rating"}:
                    votes[result["from_name"]][to_cell(sorted(names_in(value)))] += 1
        for question, answers in votes.items():
            (best, count), *others = answers.most_common(2)
            found[question][row] = "" if others and others[0][1] == count else best
    return dict(found)


def _prodigy(columns: Cells) -> Cells | None:
    """A task asks whether its `label` is right, or lists the options that were chosen in `accept`."""
    answers = list(map(label_key, columns["answer"]))
    if 2 * sum(map(answers.count, ("accept", "reject", "ignore"))) <= sum(map(bool, answers)):
        return None
    if "accept" not in columns and len(set(columns["label"]) - {""}) == 1:
        return {"answer": [answer if answer in ("accept", "reject") else "" for answer in answers]}
    key = "accept" if "accept" in columns else "label"
    rows = zip(answers, columns[key], columns.get("label", columns[key]), strict=True)
    return {key: [(chosen or asked) if answer == "accept" else "" for answer, chosen, asked in rows]}


def _flags(columns: Cells) -> Cells:
    """Columns of 0 and 1, such as the keys of spaCy's `cats`, become one that lists each row's labels."""
    groups: dict[str, dict[str, list[bool | None]]] = defaultdict(dict)
    for name, cells in columns.items():
        is_other = names.fold(name) in names.LABEL | names.ID | names.OUR_OUTPUT
        values = (cell.strip().lower() for cell in cells)
        if not is_other and all(not value or value in BITS or MISSING.fullmatch(value) for value in values):
            keys = name.split(".")
            depth = next((n for n, key in enumerate(keys[:-1], 1) if names.fold(key) in names.LABEL), 0)
            if not all(bits := [BITS.get(cell.strip().lower()) for cell in cells]) or depth:
                groups[".".join(keys[:depth]) or "0/1 columns"][".".join(keys[depth:])] = bits
    for title, group in groups.items():
        if sum(map(any, group.values())) > 1:
            rows = [(list(compress(group, row)), set(row)) for row in zip(*group.values(), strict=True)]
            joined = ["" if bits == {None} else to_cell({"cats": labels}) for labels, bits in rows]
            parts = {*group, *(f"{title}.{key}" for key in group)}
            columns = {name: cells for name, cells in columns.items() if name not in parts} | {title: joined}
    return columns


_TOOLS: list[tuple[str, tuple[str, ...], Callable[[Cells], Cells | None]]] = [
    ("Label Studio", ("annotations|completions", r"data\..+"), _label_studio_tasks),
    ("Label Studio", ("annotation_id", "annotator"), lambda cs: {c: cs[c] for c in cs if c not in _STUDIO}),
    ("Prodigy", ("answer", "label|accept"), _prodigy),
    ("doccano", ("label", "Comments"), lambda cs: {"label": [c.replace("[]", "") for c in cs["label"]]}),
]


def is_suggestions(table: InputTable) -> bool:
    """`wordweft suggest` puts these after the pool's own columns, whichever tool those came from."""
    ours = ["prediction", "confidence", "label"]
    return [name for name in table.columns if name in ours] == ours


def offer_labels(table: InputTable) -> set[str]:
    """The columns that may hold the labels. Those that had to be worked out are put into the table."""
    if is_suggestions(table):
        return {"label"}
    columns: Cells = dict(zip(table.columns, zip(*table.sample, strict=True), strict=True))
    offered = None
    for tool, keys, read in _TOOLS:
        if offered is None and all(any(re.fullmatch(key, name) for name in columns) for key in keys):
            with told_as_damage(f"{table.name}, from {tool},"):
                offered = read(columns)
    if offered is None:
        offered = _flags(columns) if table.named else columns
    if any(cells is not columns.get(name) for name, cells in offered.items()):
        columns |= offered
        table.columns, table.sample = list(columns), list(map(list, zip(*columns.values(), strict=True)))
    return set(offered)

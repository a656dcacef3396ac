"""Labels as labelling tools export them. A tool is known by its own keys, and offers the label columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress
from typing import Any

from wordweft.datasets.tables import names
from wordweft.datasets.tables.labels import BITS, MISSING, label_key
from wordweft.datasets.tables.profiles import NUMBER
from wordweft.datasets.tables.structures import by_known_keys, is_structure, list_items, names_in, parsed
from wordweft.datasets.tables.table import InputTable, to_cell

Cells = dict[str, Sequence[str]]

SHARES = " from 0.5 up"
"""How the name of a column ends that was made from shares of votes."""
FLAGS = "0/1 columns"

SUGGESTION_COLUMNS = ("prediction", "confidence", "label")

_NOT_FLAGS = names.LABEL | names.ID | names.OUR_OUTPUT
_STUDIO = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_ARGILLA = r"_server_id|fields\..+|.+\.responses\.users|.+-suggestion-metadata.*"
_FRACTION = (
    r"0?[.,]\d+|[01](?:[.,]0*)?(?:e\+?0+)?|\d(?:[.,]\d+)?e-\d+|true|false|(?:100|\d\d?)(?:[.,]\d+)? ?%"
)
_SHARE = re.compile(rf"(?i)\s*+(?:({_FRACTION})|n/?a|{MISSING.pattern})?\s*")


def _majority(answers: Iterable[str]) -> str:
    """A tie is unlabelled."""
    (best, count), *others = Counter(filter(None, answers)).most_common(2) or [("", 0)]
    return "" if others and others[0][1] == count else best


def _answer(value: Any) -> str:
    """A cell whose labels are not split again, and whose order does not matter."""
    return to_cell(sorted(value, key=str) if isinstance(value, list) else [value])


def _label_studio_tasks(place: str, columns: Cells) -> Cells:
    """A column for each question. Where annotators differ, the ground truth decides, or else most of them."""
    tasks = columns.get("annotations") or columns["completions"]
    found: dict[str, list[str]] = defaultdict(lambda: [""] * len(tasks))
    for row, task in enumerate(tasks):
        votes = defaultdict(list)
        with by_known_keys(place, task):
            done = [a for a in parsed(task or "[]") if not (a.get("was_cancelled") or a.get("skipped"))]
            done = [each for each in done if each.get("ground_truth")] or done
            for result in (result for annotation in done for result in annotation["result"]):
                if (value := result.get("value")) and value.keys() <= {"choices", "taxonomy", "rating"}:
                    votes[result["from_name"]].append(_answer(names_in(value)))
        for question, answers in votes.items():
            found[question][row] = _majority(answers)
    return dict(found)


def _argilla(place: str, columns: Cells) -> Cells:
    """A question's responses are objects or, in a flattened export, bare values beside their statuses."""

    def agreed(cell: str, statuses: str) -> str:
        with by_known_keys(place, cell):
            listing = parsed(cell) if cell.startswith("[") else ()
            given = [each if isinstance(each, dict) else {"value": each} for each in listing]
            for response, status in zip(given, parsed(statuses) or (), strict=False):
                response["status"] = status
            values = (each["value"] for each in given if each.get("status") in (None, "submitted"))
            return _majority(_answer(value) for value in values if value is not None)

    stems = {name: name.removesuffix(".value") for name in columns}
    return {
        name: list(map(agreed, columns[name], columns.get(f"{stem}.status", [""] * len(columns[name]))))
        for name, stem in stems.items()
        if re.fullmatch(r"responses\..+|.+\.responses", name) or f"{stem}-suggestion" in columns
    }


def _prodigy(place: str, columns: Cells) -> Cells | None:
    """A task asks if its `label` is right, or has the chosen `options` in `accept`. A text has many."""
    answers, key = list(map(label_key, columns["answer"])), "accept" if "accept" in columns else "label"
    if 2 * sum(map(answers.count, ("accept", "reject", "ignore"))) <= sum(map(bool, answers)):
        return None
    if key == "label" and len(set(columns["label"]) - {""}) == 1:
        return {"answer": [answer if answer in ("accept", "reject") else "" for answer in answers]}
    texts: Sequence[Any] = columns.get("text") or columns.get("_input_hash") or range(len(answers))
    if not {"label", "options"} & columns.keys():  # Each answer is complete, so `label_cells` counts them.
        texts = range(len(answers))
    tasks = (columns.get(name, [""] * len(answers)) for name in ("label", "accept", "options"))
    leads: dict[Any, Counter[str]] = defaultdict(Counter)  # For each label, the yeses less the noes.
    for text, answer, asked, chosen, options in zip(texts, answers, *tasks, strict=True):
        with by_known_keys(place, chosen or asked):
            if chosen and answer == "accept":
                titles = {to_cell(o["id"]): o.get("text", o["id"]) for o in parsed(options) or ()}
                ids = [chosen] if (items := list_items(chosen)) is None else items
                for each in {*titles, *ids} or {""}:
                    (label,) = names_in(titles.get(each, each) if each.lstrip("-").isdecimal() else each)
                    leads[text][label] += 1 if each in ids else -1
            elif asked and not chosen and answer in ("accept", "reject"):
                for label in names_in(parsed(asked) if is_structure(asked) else asked):
                    leads[text][label] += 1 if answer == "accept" else -1
    labels = {label for lead in leads.values() for label in lead if label}

    def verdict(lead: Counter[str]) -> str:
        """No label applies only if each was turned down."""
        return _answer(list(+lead)) if +lead or "" in lead or (-lead).keys() == labels != set() else ""

    return {key: [verdict(leads[text]) for text in texts]}


def _doccano(_: str, columns: Cells) -> Cells:
    """Its CSV joins labels with `#`, so `C##Go` is two. An empty list is a text that nobody labelled."""
    parts = {cell: re.split("(?<=.)#(?=[^#])", cell) for cell in columns["label"] if cell[:1] not in "[{"}
    mended = {cell: to_cell(labels) for cell, labels in parts.items() if labels[1:]} | {"[]": ""}
    return {"label": [mended.get(cell, cell) for cell in columns["label"]]}


def _counts(columns: Cells) -> Cells:
    """An object of counted votes was spread over columns. None is the label, so they become one again."""
    objects: dict[str, Cells] = defaultdict(dict)
    for parent, _, key in (name.rpartition(".") for name in columns if "." in name):
        objects[parent][key] = columns[f"{parent}.{key}"]
    for parent, parts in objects.items():
        values, is_free = list(map(set, parts.values())), set(columns.get(parent, ())) <= {"", "{}"}
        # Unlike a year or a price, most classes get no vote somewhere.
        is_sparse = 2 * sum(bool(each & {"", "0"}) for each in values) > max(len(values), 2)
        are_counts = "".join(chain(*values)).isdecimal() and set(chain(*values)) - {"", "0", "1"}
        if is_free and is_sparse and are_counts and parts.keys().isdisjoint(names.LABEL | names.ID):
            rows = (zip(parts, row, strict=True) for row in zip(*parts.values(), strict=True))
            columns = {name: cells for name, cells in columns.items() if name.rpartition(".")[0] != parent}
            columns[parent] = [to_cell({key: parsed(count) for key, count in row if count}) for row in rows]
    return columns


def _flags(columns: Cells, multi_label: bool) -> Cells:
    """Columns of 0 and 1 or of shares, such as spaCy's `cats`, become one that lists each row's labels."""
    groups: dict[str, dict[str, list[float | None]]] = defaultdict(dict)
    for name, cells in columns.items():
        if names.fold(name) not in _NOT_FLAGS and all(map(_SHARE.fullmatch, cells)):
            keys = name.split(".")
            depth = next((n for n, key in enumerate(keys[:-1], 1) if names.fold(key) in names.LABEL), 0)
            if set(shares := list(map(_share, cells))) != {1} or depth:
                are_scores = not multi_label and set(shares) - {0, 1, None}  # A class may stand beside them.
                groups[".".join(keys[:depth]) or "shares" * bool(are_scores)][".".join(keys[depth:])] = shares
    for prefix, group in groups.items():
        partial = [name for name, shares in group.items() if set(shares) - {0, 1, None}]
        if len(partial) == 1 and not prefix:  # A weight or a score, beside the labels.
            del group[partial.pop()]
        if sum(map(any, group.values())) > 1:
            joined = [_cats(group, row) for row in zip(*group.values(), strict=True)]
            title = (prefix or "shares") + SHARES if partial else prefix or FLAGS
            parts = {*group, *(f"{prefix}.{key}" for key in group)}
            columns = {name: cells for name, cells in columns.items() if name not in parts} | {title: joined}
    return columns


def stray_rows(name: str, cells: Sequence[str]) -> list[int] | None:
    """The rows that keep a column from `_flags`, or None if it would not join the others without them."""
    if any(cell.startswith('{"cats"') for cell in cells):  # They are joined already.
        return []
    strays = [row for row, cell in enumerate(cells) if not _SHARE.fullmatch(cell)]
    shares = Counter(map(_share, filter(_SHARE.fullmatch, cells)))
    values, key = shares.total() - shares[None], names.fold(name)
    is_other = key in _NOT_FLAGS or key.rpartition(" ")[2] in names.TALLY or shares.keys() == {1}
    numbers = sum(bool(NUMBER.fullmatch(cells[row])) for row in strays)  # Many are counts, and no slips.
    return None if is_other or len(strays) > max(values - 1, 0) or numbers > 1 + values // 100 else strays


def _cats(labels: Iterable[str], shares: Sequence[float | None]) -> str:
    chosen = compress(labels, ((share or 0) >= 0.5 for share in shares))
    return "" if set(shares) == {None} else to_cell({"cats": list(chosen)})


def _share(cell: str) -> float | None:
    value = _SHARE.fullmatch(cell.lower())[1]  # type: ignore[index]
    return float(BITS.get(value, re.sub(" ?%", "e-2", value).replace(",", "."))) if value else None


_TOOLS: list[tuple[str, tuple[str, ...], Callable[[str, Cells], Cells | None]]] = [
    ("Label Studio", ("annotations|completions", r"data\..+"), _label_studio_tasks),
    ("Label Studio", ("annotation_id",), lambda _, cs: {c: cs[c] for c in cs if c not in _STUDIO}),
    ("Argilla", (r"(responses|suggestions)\..+|.+\.responses|.+[-.]suggestion", _ARGILLA), _argilla),
    ("Prodigy", ("answer", "label|accept"), _prodigy),
    ("doccano", ("label", "Comments"), _doccano),
]


def is_suggestions(table: InputTable) -> bool:
    """`wordweft suggest` puts these after the pool's own columns, whichever tool those came from."""
    return tuple(name for name in table.columns if name in SUGGESTION_COLUMNS) == SUGGESTION_COLUMNS


def offer_labels(table: InputTable, multi_label: bool) -> tuple[str, set[str]]:
    """The tool, and the columns that may hold the labels. Those that it works out are put into the table."""
    if is_suggestions(table):
        return "wordweft", {"label"}
    columns: Cells = dict(zip(table.columns, zip(*table.sample, strict=True), strict=True))
    for tool, keys, read in _TOOLS:
        is_known = all(any(re.fullmatch(key, name) for name in columns) for key in keys)
        if is_known and (offered := read(f"{table.name}, from {tool},", columns)) is not None:
            break
    else:
        tool, offered = "", _flags(_counts(columns), multi_label) if table.named else columns
    if any(cells is not columns.get(name) for name, cells in offered.items()):
        columns |= offered
        table.columns, table.sample = list(columns), list(map(list, zip(*columns.values(), strict=True)))
    return tool, set(offered)


def label_cells(table: InputTable, tool: str, text: tuple[int, ...], label: int) -> Sequence[str | None]:
    """Each row's label cell. Where a tool writes a row an answer, all but a text's first get None."""
    cells = [row[label] for row in table.sample]
    if any(cell[2:].startswith("choices") for cell in cells):  # Label Studio writes a single choice bare.
        cells = [cell if cell[:1] in "[{" else _answer(cell) for cell in cells]
    if tool == "Label Studio" and "annotation_id" in table.columns:
        done = table.columns.index("annotation_id")
        cells = [cell if row[done].strip() else "" for row, cell in zip(table.sample, cells, strict=True)]
    elif tool != "Prodigy":
        return cells
    keys, tasks = [*text, *(i for i, name in enumerate(table.columns) if name == "id")], defaultdict(list)
    for place, row in enumerate(table.sample):
        tasks[tuple(row[index] for index in keys)].append(place)
    agreed = {places[0]: _majority(cells[place] for place in places) for places in tasks.values()}
    return list(map(agreed.get, range(len(cells))))

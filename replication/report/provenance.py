"""What a table or a figure rests on, in words: seeds, split sizes, hardware and stand-ins."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from wordweft.datasets import catalogue
from wordweft.replication.engine.cells import Cell
from wordweft.replication.engine.estimates import cost, duration
from wordweft.replication.engine.records import Record, Records

_SPLITS = ("train", "validation", "test", "unlabeled")
_BACKENDS = {"tensorflow": "TensorFlow", "torch": "PyTorch"}


def provenance(
    cells: Sequence[Cell], records: Records, originals: Container[str] = ()
) -> dict[str, list[str]]:
    """Lines of text by heading."""
    found = [records[cell] for cell in cells if cell in records]
    neural = [records[cell] for cell in cells if cell in records and cell.tensorflow]
    stand_ins = dict.fromkeys(name for cell in cells for name in cell.stand_ins if name not in originals)
    facts = {
        "Runs": [_runs(found, len(cells))] if found else [],
        "Split sizes": _split_sizes(found),
        "Hardware": sorted({_hardware(record) for record in found}),
        "Back end": sorted({_BACKENDS[each.hardware.get("backend", "tensorflow")] for each in neural}),
        "Stand-ins": [_stand_in(name) for name in stand_ins],
    }
    return {heading: lines for heading, lines in facts.items() if lines}


def versions(records: Iterable[Record]) -> str:
    used = defaultdict(set)
    for record in records:
        for library, version in record.versions.items():
            used[library].add(version)
    return ", ".join(f"{library} {' and '.join(sorted(used[library]))}" for library in sorted(used))


def _runs(found: Sequence[Record], wanted: int) -> str:
    seeds = sorted({record.cell["seed"] for record in found})
    unbroken = len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1
    listed = f"{seeds[0]} to {seeds[-1]}" if unbroken else ", ".join(map(str, seeds))
    count = str(wanted) if len(found) == wanted else f"{len(found)} of {wanted}"
    spent = duration(sum(map(cost, found)))
    return f"{count}, with seed{'s' if len(seeds) > 1 else ''} {listed}; {spent} in all"


def _split_sizes(found: Sequence[Record]) -> list[str]:
    sizes: dict[str, dict[str, set[int]]] = {}
    for record in found:
        for split, rows in record.sizes.items():
            sizes.setdefault(record.cell["corpus"], {}).setdefault(split, set()).add(rows)
    lines = []
    for corpus, splits in sizes.items():
        names = [name for name in dict.fromkeys((*_SPLITS, *splits)) if name in splits]
        lines.append(f"{corpus}: " + ", ".join(f"{name} {_span(splits[name])}" for name in names))
    return lines


def _span(values: set[int]) -> str:
    if len(values) == 1:
        return f"{min(values):,}"
    return f"{min(values):,} {'or' if len(values) == 2 else 'to'} {max(values):,}"


def _hardware(record: Record) -> str:
    device, processor, threads = (record.hardware[name] for name in ("device", "processor", "threads"))
    host = f"{processor}, {threads} thread{'s' if threads > 1 else ''}"
    return f"CPU ({host})" if device == "CPU" else f"{device}, with {host}"


def _stand_in(name: str) -> str:
    resource = catalogue.entry(name)
    return f"{name} for {resource.stands_in_for} ({resource.title})"

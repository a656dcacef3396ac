"""Parquet files as tables. pyarrow is imported only when one is read."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial, reduce
from operator import getitem
from typing import Any

from wordweft.datasets.tables.source import ROW_BYTES, Source, told_as_damage
from wordweft.datasets.tables.table import InputTable, Row, take, to_cell


def read_parquet(source: Source) -> InputTable:
    from pyarrow import parquet

    name, whole = source.name, source.expected.whole
    opened = partial(parquet.ParquetFile, source.seekable(), buffer_size=1 << 20, pre_buffer=False)
    with told_as_damage(name):
        content = opened()
        header, count = [field.name for field in _flat(content.schema_arrow)], content.metadata.num_rows
        if not header:
            raise source.empty()
        groups = list(map(content.metadata.row_group, range(content.num_row_groups)))
        sizes = [group.total_byte_size for group in groups]
        source.check_size(max(sum(sizes), whole * count * (ROW_BYTES + 8 * len(header))))
        # Each row may repeat one value that is as large as its whole group, so few are unpacked at once.
        step = min(max(2**26 // max([1, *sizes]), count // 5_000, 1), 256)
        # pyarrow cannot read delta-encoded strings as a dictionary.
        chunks = (group.column(index) for group in groups for index in range(group.num_columns))
        delta = {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
        paths, size = [column.path for column in content.schema if column.path not in delta], 0
        for batch in opened(read_dictionary=paths).iter_batches(step, use_threads=False):
            source.check_size(size := size + sum(map(_unpacked_bytes, batch.columns)))

    def read() -> Iterator[Row]:
        classes = [_class_names(content.schema_arrow.metadata, column) for column in header]
        copies: dict[str, str] = {}
        with told_as_damage(name):
            for batch in content.iter_batches(step, use_threads=False):
                values = (c.to_pylist(maps_as_pydicts="lossy") for c in _flat(batch.columns))
                columns = [list(map(to_cell, column)) for column in map(_named, values, classes)]
                if whole:
                    columns = [[copies.setdefault(c, c) if len(c) > 999 else c for c in cs] for cs in columns]
                yield from map(list, zip(*columns, strict=True))

    return InputTable(name, header, take(rows := read()), rows, ["Parquet"])


def _flat(columns: Iterable[Any]) -> Iterator[Any]:
    """The fields of a struct are columns such as `meta.label`, as in JSON."""
    for column in columns:
        yield from _flat(column.flatten()) if str(column.type).startswith("struct") else [column]


def _unpacked_bytes(array: Any) -> int:
    """A text in a dictionary counts each time that it is used."""
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if array.type.num_fields:
        return sum(map(_unpacked_bytes, array.flatten() if types.is_struct(array.type) else [array.values]))
    return int(array.nbytes)


def _class_names(metadata: Any, column: str) -> dict[int, str | None]:
    """Hugging Face stores classes as numbers, with their names in the metadata and -1 for no label."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        feature = features.get(column) or reduce(getitem, column.split("."), features)
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return {-1: None, **dict(enumerate(feature["names"]))}
    return {}


def _named(value: Any, classes: dict[int, str | None]) -> Any:
    if classes and isinstance(value, list):
        return [_named(each, classes) for each in value]
    return classes.get(value, value) if isinstance(value, int) else value

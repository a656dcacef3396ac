"""What the tests of the file reader share: other tools' records, and two ways to read a file."""

import json

import pyarrow
from pyarrow import parquet
from tickets import LABELS, as_csv, saved

from wordweft.datasets.tables import ReadOptions, read_labelled, stream_rows

OLD, NEW = b"schemas.openxmlformats.org/", b"purl.oclc.org/ooxml/"
STRICT = {
    OLD + b"spreadsheetml/2006/main": NEW + b"spreadsheetml/main",
    OLD + b"officeDocument/2006/relationships": NEW + b"officeDocument/relationships",
}


CLASSES = ["account", "billing", "delivery", "urgent"]
ONE = [(label,) for label in LABELS]
TAGS = [(label, *["urgent"] * (n % 4 == 1)) for n, label in enumerate(LABELS)]


def choice(labels, question="topic"):
    return {"from_name": question, "to_name": "text", "type": "choices", "value": {"choices": list(labels)}}


def task(n, text, *annotations, key="annotations"):
    guess = [{"result": [choice(["wrong"])]}]
    upload = f"{n % 2}-tickets.csv"
    return {
        "id": n,
        key: list(annotations),
        "predictions": guess,
        "file_upload": upload,
        "data": {"text": text},
    }


def studio_row(n, text, topic):
    return {
        "annotation_id": n,
        "annotator": n % 2 + 1,
        "id": n,
        "lead_time": 2.5,
        "text": text,
        "topic": topic,
    }


def exported(folder, name, records):
    if name.endswith(".parquet"):
        parquet.write_table(pyarrow.Table.from_pylist(records), folder / name)
        return folder / name
    if name.endswith(".csv"):
        return saved(folder, as_csv([records[0], *(record.values() for record in records)]), name)
    return saved(
        folder, "\n".join(map(json.dumps, records)) if name[-1] == "l" else json.dumps(records), name
    )


def pairs(path, **options):
    data = read_labelled(path, ReadOptions(**options))
    return list(zip(data.texts, data.labels, strict=True))


def streamed(path, **options):
    with stream_rows(path, ReadOptions(**options)) as rows:
        return rows.table.columns, [row for batch, _ in rows.batches() for row in batch]

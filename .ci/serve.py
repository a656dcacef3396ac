"""The steps of `.ci/installs serve`: `train` with everything installed, then the light ones."""

import csv
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

import wordweft
from wordweft.datasets.catalogue import SAMPLE_FOLDER
from wordweft.models.registry import create

TESTS = Path(__file__).parents[1] / "tests"
LIGHT = ("weft", "linear", "induct-gcn", "induct-sgc", "induct-s2gc", "induct-tensorgcn")
TICKETS = SAMPLE_FOLDER / "tickets.csv"
with TICKETS.open(encoding="utf-8") as file:
    TEXTS, LABELS = zip(*((row["text"], row["label"]) for row in csv.DictReader(file)), strict=True)


def train() -> None:
    vectors = dict(zip(("parcel", "charged", "password", "refund"), np.eye(4), strict=True))
    encoder = runpy.run_path(str(TESTS / "tiny_encoder.py"))["write_encoder"](Path("encoder"), vectors)
    models = {name: create(name, **({"epochs": 3} if "induct" in name else {})) for name in LIGHT}
    for name, model in {**models, "weft-encoder": create("weft", encoder=encoder)}.items():
        model.fit(TEXTS, LABELS).save(name)
        np.save(name, model.predict_proba(TEXTS))


def predicts_as_it_did(name: str) -> None:
    np.testing.assert_allclose(wordweft.load(name).predict_proba(TEXTS), np.load(f"{name}.npy"), atol=1e-5)


def command(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([Path(sys.prefix, "bin/wordweft"), *arguments], capture_output=True, text=True)


def asks_for(packages: str, *arguments: str | Path) -> None:
    result = command(*arguments)
    assert result.returncode == 2 and "Traceback" not in result.stderr, result.stderr
    assert f"pip install -c constraints.txt {packages}`" in result.stderr, result.stderr


def light() -> None:
    assert wordweft.__file__.startswith(sys.prefix)
    for name in LIGHT:
        predicts_as_it_did(name)
    for arguments in (("weft", TICKETS, "--out", "out.xlsx"), ("induct-gcn", "out.xlsx", "--explain")):
        result = command("predict", *arguments)
        assert result.returncode == 0, result.stderr
    assert len(result.stdout.splitlines()) == len(TEXTS) + 1
    asks_for(".", "predict", TESTS / "fixtures/models/texting", TICKETS)
    asks_for("pyarrow", "predict", "weft", TESTS / "fixtures/inputs/class_names.parquet")
    asks_for("huggingface_hub onnxruntime tokenizers", "predict", "weft-encoder", TICKETS)
    try:
        create("induct-gcn").fit(TEXTS, LABELS)
    except wordweft.UserError as error:
        assert "pip install" in str(error), error
    else:
        sys.exit("A network was trained, so this environment is not the light one.")


if __name__ == "__main__":
    {"train": train, "light": light, "encoder": lambda: predicts_as_it_did("weft-encoder")}[sys.argv[1]]()

"""`gpu.py prepare`: the wheels, texts, word vectors and parses that the GPU's machine lacks."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import gpu_measures as measures
from equal_weights import first_steps
from gpu_host import PREFIXES

from wordweft.datasets import catalogue, download
from wordweft.datasets.corpora import load_corpus, sentences
from wordweft.models.parsing import parser as parsing
from wordweft.models.thesis import prefixes
from wordweft.models.thesis.cleaning import clean
from wordweft.models.thesis.prefix_parsing import parse_ahead
from wordweft.models.thesis.vectors import SentenceVectors, _Saved
from wordweft.models.vectors.store import load_vectors
from wordweft.replication.discovery import discover
from wordweft.replication.engine.records import with_needs
from wordweft.replication.thesis import experiments
from wordweft.workflows.device_checks import DEVICE_CHECKS

ROOT = Path(__file__).resolve().parents[1]
MOST_MEBIBYTES = 64
# What the measures import, less what PyTorch and PyTorch Geometric bring.
WHEELS = (
    *("keras", "absl-py", "h5py", "ml-dtypes", "namex", "optree", "packaging", "spektral==1.3.1"),
    *("rich", "markdown-it-py", "mdurl", "pygments", "platformdirs", "pandas", "python-dateutil", "six"),
    *("scikit-learn", "cloudpickle", "joblib", "narwhals", "threadpoolctl"),
)
PLATFORMS = ("manylinux_2_28", "manylinux_2_27", "manylinux_2_24", "manylinux_2_17", "manylinux2014")


def prepare(pack: Path, python: str) -> None:
    pack.mkdir(parents=True, exist_ok=True)
    for wheel in pack.glob("*.whl"):
        wheel.unlink()
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    target = [f"--python-version={python}", *(f"--platform={name}_x86_64" for name in PLATFORMS)]
    subprocess.run([*pip, *target, "-c", ROOT / "constraints.txt", "-d", pack, *WHEELS], check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        texts = pack_texts(folder)
        pack_vectors(folder / "vectors", texts)
        seconds = pack_parses(folder, texts)
        (folder / "paper.json").write_text(json.dumps(paper_scale() | {"parsing seconds": seconds}))
        shutil.make_archive(str(pack / "files"), "zip", folder)

    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    files = [*pack.iterdir(), *(ROOT / name for name in tracked)]
    size = sum(path.stat().st_size for path in files if path.is_file()) / 2**20
    print(f"Parsing all the thesis's prefixes would take {seconds / 3600:.0f} hours on one core.")
    print(f"{pack} is ready. With the checkout it takes {size:.1f} MiB.")
    if size > MOST_MEBIBYTES:
        sys.exit(f"That is over {MOST_MEBIBYTES} MiB. Delete the wheels that the GPU's machine has already.")


def pack_texts(folder: Path) -> list[list[str]]:
    """Returns the words of the thesis cell's texts."""
    for name in ("R8", "disaster"):
        for file, source in zip(catalogue.entry(name).files, download.locate(name), strict=True):
            target = folder / "data" / file.form_at(source).path
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    spread = filter(None, map(clean, islice(sentences("wikipedia-pages"), 0, None, 20)))
    (folder / "sentences.txt").write_text("\n".join(islice(spread, prefixes.SENTENCES_A_SHARD)), "utf-8")
    corpus = load_corpus("disaster")
    assert corpus.validation
    return [clean(text).split() for text in (*corpus.train.texts, *corpus.validation.texts)]


def pack_vectors(folder: Path, texts: list[list[str]]) -> None:
    """Only those of the cell's words, with the whole file's scale, so that its inputs are the record's."""
    source = load_vectors(measures.THESIS_CELL.resources[0])
    words = sorted({word for text in texts for word in text if word in source})
    folder.mkdir()
    SentenceVectors(source.name, source.scale, _Saved(words, source.matrix[source.rows(words)])).write(folder)


def pack_parses(folder: Path, texts: list[list[str]]) -> float:
    """Fill a cache under the name of a pipeline without weights. Returns the seconds for all prefixes."""
    real = parsing.find_parser().folder
    pipeline = parsing._load(real)
    (folder / "pipeline").mkdir()
    for name in ("config.cfg", "meta.json"):
        shutil.copy(real / name, folder / "pipeline")
    variables = {"WORDWEFT_PARSER": folder / "pipeline", "WORDWEFT_CACHE": folder / "cache"}
    with (
        patch.dict(os.environ, {name: str(path) for name, path in variables.items()}, LOKY_MAX_CPU_COUNT="1"),
        patch.object(parsing, "_load", lambda folder: pipeline),
    ):
        for name in DEVICE_CHECKS:
            if "arma" in name or "tensorgcn" in name:
                first_steps(name)
        parsing.find_parser().heads(texts)
        shards = list(prefixes.shards(*measures.wikipedia(folder)))
        count, started = sum(map(len, shards)), time.process_time()
        parse_ahead(parsing.find_parser(), shards, count)
        return (time.process_time() - started) / count * PREFIXES


def paper_scale() -> dict[str, object]:
    """The work of `--scale paper`, in the units of the speeds that are measured."""
    cells = with_needs(cell for target in discover() for cell in target.cells("paper"))
    timed = experiments.classifier("disaster", "Word2Vec", "ARMAConv+Bi-LSTMs", "paper")
    classifiers = sum(cell.seconds for cell in cells if cell.task == timed.task)
    return {
        "embedder steps": [cell.params["steps"] for cell in cells if cell.has_artifact],
        "classifier sentences": classifiers / timed.seconds * timed.params["epochs"] * len(measures.tweets()),
        "other seconds": sum(cell.seconds for cell in cells if not cell.has_artifact) - classifiers,
    }

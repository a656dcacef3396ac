"""Test accuracy after doubling the limited set with the rows of `wordweft suggest`, against random rows.

    python benchmarks/suggest.py [--corpora R8,R52,Ohsumed,20NG,MR,emotion] [--draws 3]

Each draw is a random limited set, of 300 rows for emotion. In each of five rounds the default model is
trained, `suggest` reads the whole training split, and the corpus's own labels are filled in.
"Saved" is the share of the added labels that `suggest` did not need to reach the random rows' accuracy.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wordweft import WordweftWarning
from wordweft.datasets.catalogue import resolve
from wordweft.datasets.corpora import Corpus, limited, load_corpus
from wordweft.workflows.suggestion import suggest
from wordweft.workflows.training import train

ROUNDS, EMOTION_ROWS = 5, 300


def one_draw(corpus: Corpus, draw: int, folder: Path) -> tuple[int, float, list[float]]:
    """The rows to start from, the accuracy with as many random ones added, and that after each round."""
    first, rest = limited(corpus, draw)
    size = EMOTION_ROWS if corpus.name == "emotion" else len(first)
    rows = pd.DataFrame({"text": first.texts + rest.texts, "label": first.labels + rest.labels})
    for name, part in {"pool": rows, "first": rows[:size], "random": rows[size : 2 * size]}.items():
        part.to_csv(folder / f"{name}.csv", index=False)

    def accuracy(files: list[Path]) -> float:
        assert corpus.test is not None
        return 100 * train(files, folder / "model").score(corpus.test.texts, corpus.test.labels)

    files = [folder / "first.csv"]
    random, curve = accuracy([*files, folder / "random.csv"]), [accuracy(files)]
    for number, part in enumerate(np.array_split(range(size), ROUNDS)):
        files.append(folder / f"round-{number}.csv")
        count = suggest(folder / "model", folder / "pool.csv", files[-1], count=len(part))
        assert count == len(part)
        listed = pd.read_csv(files[-1], dtype=str, na_filter=False)
        listed.assign(label=listed.input_label).to_csv(files[-1], index=False)
        curve.append(accuracy(files))
    return size, random, curve


def saved(curve: NDArray[np.float64], random: float) -> float:
    """From where the curve last rises through `random`, with a straight line between two rounds."""
    if curve[-1] < random:
        return 0.0
    behind = np.flatnonzero(curve < random)
    if not len(behind):
        return 1.0
    last = behind[-1]
    return 1 - (last + (random - curve[last]) / (curve[last + 1] - curve[last])) / ROUNDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpora", default="R8,R52,Ohsumed,20NG,MR,emotion")
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", WordweftWarning)  # Of rare classes, and of the pool's own label column.
    gains = []
    for name in options.corpora.split(","):
        corpus = load_corpus(resolve(name, "cpu"))
        with tempfile.TemporaryDirectory() as folder:
            draws = [one_draw(corpus, draw, Path(folder)) for draw in range(1, options.draws + 1)]
        (size, *_), random, curves = map(np.array, zip(*draws, strict=True))
        curve, each = curves.mean(axis=0), curves[:, -1] - random
        gains.append(each.mean())
        share = saved(curve, random.mean())
        print(
            f"{corpus.name}: {size} labels {curve[0]:.1f}; doubled at random {random.mean():.1f}, "
            f"by suggest {curve[-1]:.1f}; gain {each.mean():+.1f} ({each.min():+.1f} to {each.max():+.1f}); "
            f"saved {share * size:.0f} labels ({share:.0%})",
            flush=True,
        )
    print(f"Mean gain: {np.mean(gains):+.2f} points. Least: {min(gains):+.2f}.")


if __name__ == "__main__":
    main()

"""The GloVe subset. gensim's whole file is not at hand, so these tests generate one in its format."""

import gzip
import hashlib
import random
from dataclasses import replace

import numpy as np
import pytest
from requirements import missing

from wordweft import UserError, WordweftWarning
from wordweft.datasets import catalogue, download
from wordweft.datasets.subsets import Subset
from wordweft.models.vectors.store import default_vectors, load_vectors

ROWS = {"the": [0.5, -1.25], "n't": [2.0, 3.0], "café": [0.1, 1e-05], "king": [4.0, 5.0]}


@pytest.fixture
def whole_file(tmp_path, monkeypatch):
    """Puts these rows where the download of glove-wiki-gigaword-100 goes."""

    def write(rows, **changes):
        lines = [f"{word} {' '.join(map(str, row))}\n" for word, row in rows.items()]
        content = gzip.compress(f"{len(rows)} {len(rows['the'])}\n{''.join(lines)}".encode(), 1)
        monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("WORDWEFT_DATA", raising=False)
        download.downloads_folder().mkdir(parents=True, exist_ok=True)
        (download.downloads_folder() / "glove-wiki-gigaword-100.gz").write_bytes(content)
        for name in ("glove-subset", "glove-100"):
            real = catalogue.entry(name)
            file = replace(real.files[0], checksum=f"md5:{hashlib.md5(content).hexdigest()}")
            monkeypatch.setitem(
                catalogue.CATALOGUE, name, replace(real, files=(file,), **(changes if real.subset else {}))
            )

    return write


@pytest.fixture
def subset(tmp_path):
    (tmp_path / "words.gz").write_bytes(gzip.compress("café\nthe\n".encode()))
    values = np.array([0.1, 1e-05, 0.5, -1.25], "<f4")
    return Subset(tmp_path / "words.gz", hashlib.sha256(values.tobytes()).hexdigest())


def test_one_download_gives_the_listed_rows_and_the_whole_table(whole_file, subset):
    whole_file(ROWS, subset=subset)
    cut = load_vectors("glove-subset")
    assert cut.words == ["café", "the"] and cut.matrix[1].tolist() == [0.5, -1.25]
    assert load_vectors("glove-100").words == list(ROWS)
    with pytest.warns(WordweftWarning, match="stand-in 'glove-100'"):
        assert "n't" in load_vectors(default_vectors("glove"))


@pytest.mark.parametrize("rows", [ROWS | {"the": [0.5, -1.26]}, {"the": ROWS["the"]}])
def test_other_values_or_a_missing_word_are_refused(whole_file, subset, rows):
    whole_file(rows, subset=subset)
    with pytest.raises(UserError, match=r"of the 2 words .* wrong checksum"):
        load_vectors("glove-subset")


def test_the_committed_list_and_checksum_give_the_vectors_of_the_records():
    if not download.is_local("glove-subset"):
        missing("glove-subset is not on this machine")
    ours = load_vectors("glove-subset")
    words, matrix = [*ours.words, "n't", "a"], np.vstack([ours.matrix, np.ones((2, 100), np.float32)])
    order = random.Random(0).sample(range(len(words)), len(words))
    cut = catalogue.entry("glove-subset").subset.cut([words[row] for row in order], matrix[order])
    assert len(cut[0]) == 78_697 and cut[0] == ours.words and np.array_equal(cut[1], ours.matrix)

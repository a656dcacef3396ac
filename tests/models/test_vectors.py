import gzip
import hashlib
import io
import math
import os
import pickle
import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from requirements import missing

from wordweft import UserError, WordweftWarning
from wordweft.datasets import catalogue, integrity
from wordweft.datasets.catalogue import SAMPLE_FOLDER, File, Resource
from wordweft.models.vectors import store as module
from wordweft.models.vectors.files import read_vectors
from wordweft.models.vectors.store import default_vectors, load_vectors, unknown_vector

WORDS = ["bank", "Bank", "London", "NASA", "café", "1990"]
MATRIX = np.arange(-9, 9, dtype=np.float32).reshape(6, 3) / 4


def header(words, matrix):
    return f"{len(words)} {matrix.shape[1]}\n".encode()


def glove(words=WORDS, matrix=MATRIX):
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, matrix, strict=True))
    return "".join(f"{line}\n" for line in lines).encode()


def text(words=WORDS, matrix=MATRIX):
    return header(words, matrix) + glove(words, matrix)


def binary(words=WORDS, matrix=MATRIX, end=b""):
    records = (word.encode() + b" " + row.tobytes() + end for word, row in zip(words, matrix, strict=True))
    return header(words, matrix) + b"".join(records)


def keyed_vectors():
    try:
        from gensim.models import KeyedVectors
    except ImportError:
        missing("gensim is not installed")
    return KeyedVectors


@pytest.fixture
def write(tmp_path):
    def write(content, name="vectors.txt"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


FORMATS = {
    "binary": binary(),
    "binary with newlines": binary(end=b"\n"),
    "text": text(),
    "fastText's trailing spaces": text().replace(b"\n", b" \n"),
    "GloVe": glove(),
    "GloVe saved on Windows": b"\xef\xbb\xbf" + glove().replace(b"\n", b"\r\n") + b"\r\n",
}


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin.gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_every_format_is_read_whatever_its_name(write, content, pack, name):
    vectors = load_vectors(write(pack(content), name))
    assert (vectors.name, vectors.width, vectors.words) == (name, 3, WORDS)
    assert vectors.lookup(WORDS).dtype == np.float32
    np.testing.assert_array_equal(vectors.lookup(WORDS), MATRIX)


@given(
    arrays(np.float32, (3, 8), elements=st.floats(-9, 9, width=32)), st.sampled_from([binary, text, glove])
)
def test_any_values_survive(tmp_path, matrix, encode):
    (tmp_path / "vectors").write_bytes(encode(WORDS[:3], matrix))
    np.testing.assert_array_equal(read_vectors(tmp_path / "vectors")[1], matrix)


def test_a_binary_vector_may_start_with_a_newline(write):
    matrix = MATRIX.copy()
    matrix[0, 0] = np.frombuffer(b"\n\x00\x80\x3f", np.float32)[0]
    np.testing.assert_array_equal(read_vectors(write(binary(matrix=matrix)))[1], matrix)


def test_gloves_words_with_spaces_are_kept(write):
    words = ["the", ". . .", "at name@example.com"]
    assert load_vectors(write(glove(words, MATRIX[:3]))).words == words


@pytest.mark.parametrize("encode", [binary, text])
def test_the_first_of_a_repeated_word_wins(write, encode):
    vectors = load_vectors(write(encode(["a", "b", "a", "c"], MATRIX[:4])))
    assert vectors.words == ["a", "b", "c"]
    np.testing.assert_array_equal(vectors.lookup("abc"), MATRIX[[0, 1, 3]])


@pytest.mark.parametrize("content", [binary(), gzip.compress(binary()), gzip.compress(glove()), text()[:-4]])
def test_a_file_cut_anywhere_is_refused_by_name(write, content):
    for size in range(len(content)):
        with pytest.raises(UserError, match=r"cut\.vec is truncated"):
            read_vectors(write(content[:size], "cut.vec"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (glove() + b"last 0.5", "line 7 is not a word and 3 numbers"),
        (glove() + b"wide 1 2 3 4\n", "line 7 is not a word and 3 numbers"),
        (glove() + b"bad 1 nan 3\n", "not finite"),
        (text() + b"extra 1 2 3\n", "promises 6 words and it has 7"),
        (binary() + binary()[4:], "promises 6 words and it has more"),
        (b"text,label\nhello there,a\n", "not a word-vector file"),
        (text().replace(b"\n", b"\r"), "carriage returns alone"),
        (glove().replace(b"\n", b"\r"), "carriage returns alone"),
        (glove().decode().encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04rest", "zip archive"),
        (pickle.dumps(WORDS), "save_word2vec_format"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(write, content, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "cache"))
    with pytest.raises(UserError, match=cause):
        load_vectors(write(content))
    assert all(path.suffix == ".lock" for path in (tmp_path / "cache/vectors").iterdir())


@pytest.mark.parametrize("wanted", ["word2vek", "R8", ".", None])
def test_what_is_neither_a_name_nor_a_file_lists_the_names(wanted):
    with pytest.raises(UserError, match="word2vec, glove"):
        load_vectors(wanted)


def test_another_case_is_tried_only_after_the_word_itself(write):
    vectors = load_vectors(write(text()))
    assert vectors.rows(["bank", "Bank", "london", "nasa", "CAFÉ", "paris", ""]).tolist() == [
        0,
        1,
        2,
        3,
        4,
        -1,
        -1,
    ]
    assert "london" in vectors
    assert "paris" not in vectors
    assert vectors.coverage(["bank", "bank", "london", "paris"]) == 0.75
    assert vectors.lookup([]).shape == (0, 3)


def test_an_unknown_words_vector_never_changes():
    # SHAKE128 of the empty string starts 7f 9c 2b a4 (FIPS 202's example).
    expected = [((draw + 0.5) / 65536 - 0.5) * math.sqrt(12) * 0.5 for draw in (0x9C7F, 0xA42B)]
    np.testing.assert_allclose(unknown_vector("", 2, 0.5), expected, rtol=1e-6)


def test_unknown_words_differ_and_are_scaled_like_the_known(write):
    vectors = load_vectors(write(text()))
    assert vectors.scale == pytest.approx(np.sqrt(np.mean(MATRIX**2)), rel=1e-3)
    unknown = vectors.lookup([f"word{number}\ud800" for number in range(1000)])
    assert len(np.unique(unknown, axis=0)) == 1000
    assert unknown.std() == pytest.approx(vectors.scale, rel=0.03)
    np.testing.assert_array_equal(unknown[7], unknown_vector("word7\ud800", 3, vectors.scale))


def test_gensim_and_other_processes_get_the_mapped_matrix(write):
    vectors = load_vectors(write(binary()))
    assert keyed_vectors() is type(vectors.keyed)
    assert isinstance(vectors.keyed.vectors.base, np.memmap)
    assert vectors.keyed.most_similar("bank", topn=1)[0][0] == "Bank"
    assert isinstance(pickle.loads(pickle.dumps(vectors)).matrix.base, np.memmap)


def test_a_file_is_converted_once_until_it_changes(write, monkeypatch):
    reads = []
    monkeypatch.setattr(module, "read_vectors", lambda path, _: reads.append(path) or read_vectors(path))
    path = write(text())
    with ThreadPoolExecutor(4) as pool:
        assert [len(vectors) for vectors in pool.map(load_vectors, [path] * 4)] == [6] * 4
    assert len(reads) == 1
    os.utime(write(text(matrix=MATRIX[::-1])), (1, 1))
    np.testing.assert_array_equal(load_vectors(path).matrix, MATRIX[::-1])


DAMAGE = {
    "cut": lambda content: content[:-5],
    "emptied": lambda content: b"",
    "one bit": lambda content: content[:-3] + bytes([content[-3] ^ 1]) + content[-2:],
}


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_conversion_is_made_again(write, damage, large, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "cache"))
    if large:
        monkeypatch.setattr(integrity, "_REMEMBER_ABOVE_BYTES", 0)
    path = write(text())
    pickled = pickle.dumps(load_vectors(path))
    parts = {part: part.read_bytes() for part in (tmp_path / "cache/vectors").glob("v*/*")}
    assert len(parts) == 6
    for part, content in parts.items():
        for reopen in (lambda: load_vectors(path), lambda: pickle.loads(pickled)):
            load_vectors(path)
            part.write_bytes(damage(content))
            os.utime(part, (1, 1))  # The clock may not have ticked since it was verified.
            np.testing.assert_array_equal(reopen().lookup(WORDS), MATRIX)
            assert part.read_bytes() == content


def test_a_pickle_outlives_the_cache(write, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "cache"))
    pickled = pickle.dumps([load_vectors(write(text())), load_vectors("sample-vectors")])
    shutil.rmtree(tmp_path / "cache")
    assert [vectors.width for vectors in pickle.loads(pickled)] == [3, 16]


def test_only_gensims_view_needs_gensim(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    vectors = load_vectors(write(binary()))
    assert vectors.words == WORDS
    with pytest.raises(ImportError, match="gensim"):
        _ = vectors.keyed


def test_a_binary_file_that_gensim_wrote_is_read_across_buffers(tmp_path):
    keyed = keyed_vectors()(300)
    words = [f"wörd{number}" for number in range(2000)]
    keyed.add_vectors(words, np.random.default_rng(0).normal(size=(2000, 300)))
    keyed.save_word2vec_format(tmp_path / "vectors.bin", binary=True)
    found, matrix = read_vectors(tmp_path / "vectors.bin")
    assert found == words
    np.testing.assert_array_equal(matrix, keyed.vectors)


def test_a_catalogue_entry_is_read_from_its_archive_or_from_another_form(tmp_path, monkeypatch):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr("toy/README", "Not vectors.")
        files.writestr("toy/toy.txt", text())
    forms = {"toy.zip": archive.getvalue(), "toy.bin.gz": gzip.compress(binary())}
    zipped, other = (File(name, f"sha256:{hashlib.sha256(body).hexdigest()}") for name, body in forms.items())
    file = replace(zipped, member="toy/toy.txt", equivalents=(other,))
    monkeypatch.setitem(catalogue.CATALOGUE, "toy", Resource("toy", "Toy", "vectors", (file,), "", ""))
    for name, body in forms.items():
        folder = tmp_path / f"with-{name}"
        folder.mkdir()
        (folder / name).write_bytes(body)
        for variable in ("WORDWEFT_DATA", "WORDWEFT_CACHE"):
            monkeypatch.setenv(variable, str(folder))
        np.testing.assert_array_equal(load_vectors("toy").lookup(WORDS), MATRIX)


def test_a_stand_in_replaces_a_default_but_never_what_a_user_named(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDWEFT_DATA", str(tmp_path))
    checksum = f"sha256:{hashlib.sha256((SAMPLE_FOLDER / 'vectors.txt').read_bytes()).hexdigest()}"
    small = Resource("glove-subset", "Small", "vectors", (File("small", checksum),), "", "", "glove")
    monkeypatch.setitem(catalogue.CATALOGUE, "glove-subset", small)
    with pytest.raises(UserError, match="'glove' needs"):
        load_vectors("glove")
    shutil.copy(SAMPLE_FOLDER / "vectors.txt", tmp_path / "small")
    with pytest.warns(WordweftWarning, match="stand-in 'glove-subset'"):
        assert default_vectors("glove") == "glove-subset"
    with pytest.raises(UserError, match=r"(?s)'glove' needs.*stand-in that is here: glove-subset"):
        load_vectors("glove")

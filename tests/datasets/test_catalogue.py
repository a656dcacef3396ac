import re
from pathlib import Path

import pytest

from wordweft import UserError
from wordweft.datasets.catalogue import CATALOGUE, entry, public_substitute, resolve
from wordweft.datasets.download import locate


@pytest.mark.parametrize("resource", CATALOGUE.values(), ids=CATALOGUE)
def test_an_entry_is_fully_declared(resource):
    assert resource.title and resource.licence and resource.citation
    assert resource.bundled or resource.downloadable or resource.how_to_get
    for file in resource.files:
        assert bool(file.size) == bool(file.address)
        assert file.accepted or file.kaggle or resource.bundled  # Kaggle publishes no checksums.
        for checksum in file.accepted:
            assert re.fullmatch(r"sha256:[0-9a-f]{64}|git-blob:[0-9a-f]{40}|md5:[0-9a-f]{32}", checksum)
        assert file.url is None or re.fullmatch(rf"https://\S+/{re.escape(Path(file.path).name)}", file.url)
    assert f"`{resource.name}`" in (Path(__file__).parents[2] / "docs/data.md").read_text()


@pytest.mark.parametrize(
    ("original", "smoke", "cpu"),
    [
        ("R8", "sample", "R8"),
        ("20NG", "sample", "20NG-textgcn"),
        ("R8A", "sample", "R8A-generated"),
        ("imdb", "sample", "imdb-sample"),
        ("wikipedia", "sample-sentences", "wikipedia-pages"),
        ("word2vec", "sample-vectors", "word2vec-sample"),
        ("glove", "sample-vectors", "glove-subset"),
        ("wordnet", "sample-synonyms", "wordnet"),
    ],
)
def test_each_scale_has_its_data(original, smoke, cpu):
    assert [resolve(original, scale) for scale in ("smoke", "cpu", "paper")] == [smoke, cpu, original]


def test_everything_can_be_downloaded_or_has_a_substitute_that_can():
    private = [each for each in CATALOGUE.values() if not (each.bundled or each.downloadable)]
    assert {each.name: public_substitute(each.name) for each in private} == {
        "glove-subset": "glove-100",
        "wikipedia-sample": "wikipedia-pages",
    }
    for each in private:
        substitute = entry(public_substitute(each.name), each.kind)
        assert substitute.downloadable and substitute.stands_in_for == each.stands_in_for
    assert public_substitute("word2vec-sample") is None


def test_no_address_is_on_a_branch_that_can_move():
    urls = [file.url for each in CATALOGUE.values() for file in each.files if file.url]
    assert [url for url in urls if not re.search(r"/[0-9a-f]{40}/|/releases/download/", url)] == []


def test_the_word2vec_sample_keeps_the_key_of_the_committed_records():
    key = "sha256:effbc00d40e0d4682d120bcb27ce37429486328de66854edcfb10ca4a1d299de"
    assert entry("word2vec-sample").checksums == (key,)


def test_paper_scale_refuses_a_stand_in():
    with pytest.raises(UserError, match="wordweft fetch imdb"):
        resolve("imdb-sample", "paper")


def test_an_unknown_name_lists_those_of_its_kind():
    with pytest.raises(UserError, match="Did you mean 'Ohsumed'") as error:
        entry("ohsumed", "corpus")
    assert "glove" not in str(error.value)


@pytest.mark.parametrize(("name", "remedy"), [("glove-subset", "fetch glove-100"), ("imdb", "kaggle.com")])
def test_a_file_with_no_address_says_what_to_do(name, remedy, monkeypatch):
    monkeypatch.delenv("WORDWEFT_DATA", raising=False)
    with pytest.raises(UserError, match=remedy):
        locate(name)

"""Every corpus, vector file and thesaurus that wordweft can name: source, checksum, licence and citation.

Checksums are part of the keys of run records. Changing one makes every cell that used the file run again.
"""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from wordweft.datasets.page_checksums import PAGE_CHECKSUMS
from wordweft.datasets.subsets import Subset
from wordweft.errors import UserError, unknown_name
from wordweft.files import sha256

Kind = Literal["corpus", "sentences", "vectors", "synonyms", "encoder"]

SAMPLE_FOLDER = Path(__file__).parent / "sample"


@dataclass(frozen=True)
class File:
    path: str
    """Relative to `WORDWEFT_DATA`, and to the cache's `data` folder."""
    checksum: str | None = None
    """`sha256:`, `md5:` or `git-blob:`, then the digest. None where the publisher gives none."""
    url: str | None = None
    other_packaging: str | None = None
    """The checksum of a file with the same contents in another wrapping, which is accepted too."""
    size: int = 0
    """About how many bytes a download is."""
    unpacked: int = 0
    """About how many more it takes on disk, once it is unpacked or converted."""
    kaggle: tuple[str, str] | None = None
    """A Kaggle data set, and this file's path in it."""
    member: str | None = None
    """The file to read, where this one is a zip archive."""
    equivalents: tuple["File", ...] = ()
    """Files of other names with the same contents. Any of them that is at hand saves the download."""

    @property
    def forms(self) -> tuple["File", ...]:
        return (self, *self.equivalents)

    def form_at(self, path: Path) -> "File":
        """The form that a located file is."""
        return next(form for form in self.forms if Path(form.path).name == path.name)

    @property
    def accepted(self) -> list[str]:
        """The checksums of all its forms. Readers tell a form by its contents, so names need not agree."""
        return [each for form in self.forms for each in (form.checksum, form.other_packaging) if each]

    @property
    def address(self) -> str | None:
        """Where a person can get it."""
        return f"https://www.kaggle.com/datasets/{self.kaggle[0]}" if self.kaggle else self.url


@dataclass(frozen=True)
class Resource:
    name: str
    title: str
    kind: Kind
    files: tuple[File, ...]
    licence: str
    citation: str
    stands_in_for: str | None = None
    bundled: bool = False
    identity: tuple[str, ...] = ()
    """What stands for the contents in the keys of run records, where the files' checksums do not."""
    subset: Subset | None = None
    """For vectors that are only some rows of their file."""

    @property
    def checksums(self) -> tuple[str, ...]:
        if self.identity:
            return self.identity
        if self.bundled:
            return tuple(f"sha256:{sha256(SAMPLE_FOLDER / file.path)}" for file in self.files)
        return tuple(file.checksum or f"unpublished:{file.path}" for file in self.files)


def _github(source: str, path: str, checksum: str, size: int, other: str | None = None) -> File:
    return File(path, checksum, f"https://raw.githubusercontent.com/{source}/{Path(path).name}", other, size)


def _gensim(name: str, checksum: str, size: int, words: int, width: int) -> File:
    # The checksums and sizes are those of gensim-data's own list.json.
    url = f"https://github.com/RaRe-Technologies/gensim-data/releases/download/{name}/{name}.gz"
    return File(f"{name}.gz", checksum, url, size=size, unpacked=_converted_bytes(words, width))


def _converted_bytes(words: int, width: int) -> int:
    return words * (4 * width + 40)  # The vector, and the word with its place in the index.


def _stand_in(original: Resource, name: str, title: str, *files: File, **changes: Any) -> Resource:
    return replace(original, name=name, title=title, files=files, stands_in_for=original.name, **changes)


def _sample(name: str, title: str, kind: Kind, *paths: str) -> Resource:
    credit = "Model-written and model-labelled for wordweft"
    return Resource(name, title, kind, tuple(map(File, paths)), "MIT", credit, bundled=True)


_AUTHORS = "usydnlp/InductTGCN/99e7fb06dbaffad607b6b631ffb03ca324a39150/data"
_TEXTGCN = "yao8839836/text_gcn/962223652e9bb164ac2d83cd09fc7b8845ce860b/data"
_EMOTION = "niuzaisheng/AttExplainer/1d5fefda7fc548884cf1f99727bb5db81b68c2e3/data/emotion"
_FILMS = "Bharadwajm143/bharadwaj/22cab6d8b66a64a2d1fa5acc8f6cc81ba5b3e524"
_NLTK = "nltk/nltk_data/96f9b3252457a2b97e52aec64c3dfceeb5c312d5/packages"
_PAGES = "JohanMadsen/02807_Project/acb54d6bfce26289b151b0b1a91ed74acbaf6774/AA"
_NO_LICENCE = "No licence stated; do not redistribute"

_R8 = Resource(
    "R8",
    "R8: Reuters newswire, 8 topics",
    "corpus",
    (
        _github(
            _AUTHORS,
            "R8.csv",
            "sha256:7a11f1e543866d0be6a906c66ad495b49f0da5586dcf2ef951168857f864c738",
            4_624_248,
        ),
    ),
    "Copyright Reuters Ltd.; for research only",
    "Lewis (1997), Reuters-21578, Distribution 1.0",
)
_R52 = replace(
    _R8,
    name="R52",
    title="R52: Reuters newswire, 52 topics",
    files=(
        _github(
            _AUTHORS,
            "R52.csv",
            "sha256:045eb0b93e32ea587619161455b7b4240d33a25096f1077784bf69e60e5d7c42",
            5_892_381,
        ),
    ),
)
_R8A = replace(
    _R8,
    name="R8A",
    title="R8 with its test set augmented by the paper's authors",
    files=(_github(_AUTHORS, "R8A.csv", "git-blob:bfeaa4e951391d0c65376b473ae510b0eaec619a", 10_000_000),),
    citation=f"{_R8.citation}; Wang, Han and Poon (2022), InducT-GCN, ICPR, pp. 1243-1249",
)
_OHSUMED = Resource(
    "Ohsumed",
    "Ohsumed: MEDLINE abstracts, 23 disease classes",
    "corpus",
    (
        _github(
            _AUTHORS,
            "OH.csv",
            "sha256:54f83b8083f5c0a08fec120fd909338948dd5858bdf4e28670142d783b9262db",
            7_286_491,
        ),
    ),
    _NO_LICENCE,
    "Hersh, Buckley, Leone and Hickam (1994), OHSUMED",
)
_NEWSGROUPS = Resource(
    "20NG",
    "20 Newsgroups",
    "corpus",
    (_github(_AUTHORS, "20NGnew.csv", "git-blob:6b92ebeef58e546d7ae2ab6a8f622c7bb3c3353d", 30_000_000),),
    _NO_LICENCE,
    "Lang (1995), NewsWeeder: Learning to Filter Netnews",
)
_MR = Resource(
    "MR",
    "MR: one-sentence movie reviews, 2 classes",
    "corpus",
    (
        _github(
            _AUTHORS,
            "MR.csv",
            "sha256:e11b0222b4ed69beefc78dbd52033889eb10dabf0f9cd4da2088d7f8abc9dd0d",
            1_363_171,
        ),
    ),
    _NO_LICENCE,
    "Pang and Lee (2005), Seeing Stars",
)
_EMOTIONS = Resource(
    "emotion",
    "Emotion: tweets, 6 emotions",
    "corpus",
    # The copy that can be downloaded has a header line. The same file without it is accepted too.
    (
        _github(
            _EMOTION,
            "emotion/train.txt",
            "sha256:29d6a6986e391f1882d17089d53bedff82443e1e6bb6ab2427c0aafd5e261910",
            1_658_632,
            other="sha256:3ab03d945a6cb783d818ccd06dafd52d2ed8b4f62f0f85a09d7d11870865b190",
        ),
        _github(
            _EMOTION,
            "emotion/val.txt",
            "sha256:54ca705d677f12b1273bf012ec47d2fdfcf974995d7ab71c4af0965f092e69d3",
            204_256,
            other="sha256:34faaa31962fe63cdf5dbf6c132ef8ab166c640254ab991af78f3aea375e79ef",
        ),
        _github(
            _EMOTION,
            "emotion/test.txt",
            "sha256:4187b1cfb1e46f2d75541d937feb6aba69365c706ec17e45c26d1db33a8783f0",
            206_776,
            other="sha256:60f531690d20127339e7f054edc299a82c627b5ec0dd5d552d53d544e0cfcc17",
        ),
    ),
    "For education and research only",
    "Saravia, Liu, Huang, Wu and Chen (2018), CARER",
)
_DISASTER = Resource(
    "disaster",
    "Disaster tweets, 2 classes",
    "corpus",
    (
        _github(
            "J-Dymond/COMP6208/a9c1070316454dd08c5f95c0de6e72a7b3a3016b",
            "disaster/train.csv",
            "sha256:61111c6dc31eaffa34d1e1fa62e2395325c9bc3b38bba1941a5f1ed9b3fa60df",
            987_712,
        ),
    ),
    "The rules of the Kaggle competition nlp-getting-started",
    "Kaggle, Natural Language Processing with Disaster Tweets",
)
_IMDB = Resource(
    "imdb",
    "IMDB film descriptions, 27 genres: the first 10,000",
    "corpus",
    (
        File(
            "imdb/train_data.txt",
            size=45_000_000,
            unpacked=140_000_000,
            kaggle=(
                "hijest/genre-classification-dataset-imdb/versions/1",
                "Genre Classification Dataset/train_data.txt",
            ),
        ),
    ),
    "IMDb's terms; do not redistribute",
    "Radmirkaz (2021), Genre Classification Dataset IMDb",
)
_WIKIPEDIA = Resource(
    "wikipedia",
    "7.8 million English Wikipedia sentences",
    "sentences",
    (
        File(
            "wikisent2.txt",
            size=330_000_000,
            unpacked=1_600_000_000,
            kaggle=("mikeortman/wikipedia-sentences", "wikisent2.txt"),
        ),
    ),
    "CC BY-SA, as Wikipedia's text is",
    "Wikipedia's contributors; Kaggle mikeortman/wikipedia-sentences",
)
_WORD2VEC = Resource(
    "word2vec",
    "Word2Vec, Google News: 3 million words, 300 wide",
    "vectors",
    (
        _gensim(
            "word2vec-google-news-300", "md5:a5e5354d40acb95f9ec66d5977d140ef", 1_743_563_840, 3_000_000, 300
        ),
    ),
    _NO_LICENCE,
    "Mikolov, Sutskever, Chen, Corrado and Dean (2013)",
)
_GLOVE = Resource(
    "glove",
    "GloVe 6B: 400,000 words, 300 wide",
    "vectors",
    (_gensim("glove-wiki-gigaword-300", "md5:29e9329ac2241937d55b852e8284e89b", 394_362_229, 400_000, 300),),
    "Open Data Commons PDDL",
    "Pennington, Socher and Manning (2014), GloVe",
)
_WORDNET = Resource(
    "wordnet",
    "WordNet 3.0, as NLTK packages it",
    "synonyms",
    (
        _github(
            f"{_NLTK}/corpora",
            "nltk_data/corpora/wordnet.zip",
            "sha256:cbda5ea6eef7f36a97a43d4a75f85e07fccbb4f23657d27b4ccbc93e2646ab59",
            10_775_600,
            other="sha256:00c75182dd1723905b84c72bb44c792e8c78578e615d1f1c410910de2bef81ac",
        ),
    ),
    "WordNet 3.0 licence, Princeton University",
    "Miller (1995), WordNet: A Lexical Database for English",
)

_MINILM_ONNX = "Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9"
_MINILM = "sentence-transformers/all-MiniLM-L6-v2/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_ENCODER = Resource(
    "all-MiniLM-L6-v2",
    "The sentence encoder all-MiniLM-L6-v2, in ONNX form",
    "encoder",
    tuple(
        File(
            f"all-MiniLM-L6-v2/{path}",
            f"sha256:{checksum}",
            f"https://huggingface.co/{source}/{path}",
            size=size,
        )
        for source, path, checksum, size in (
            (
                _MINILM_ONNX,
                "onnx/model.onnx",
                "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
                90_400_000,
            ),
            (
                _MINILM_ONNX,
                "tokenizer.json",
                "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
                712_000,
            ),
            (
                _MINILM_ONNX,
                "config.json",
                "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7",
                1_000,
            ),
            (
                _MINILM,
                "modules.json",
                "84e40c8e006c9b1d6c122e02cba9b02458120b5fb0c87b746c41e0207cf642cf",
                1_000,
            ),
            (
                _MINILM,
                "sentence_bert_config.json",
                "fc1993fde0a95c24ec6c022539d41cf6e2f7c9721e5415d6fb6897472a9cd4b7",
                1_000,
            ),
            (
                _MINILM,
                "1_Pooling/config.json",
                "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23",
                1_000,
            ),
        )
    ),
    "Apache 2.0",
    "Reimers and Gurevych (2019), Sentence-BERT; Wang et al. (2020), MiniLM",
)

# The same words and values as NLTK's text file, in word2vec's binary format. Run records know them by this.
_WORD2VEC_SAMPLE_AS_BINARY = "sha256:effbc00d40e0d4682d120bcb27ce37429486328de66854edcfb10ca4a1d299de"
# Likewise for the GloVe subset, once it is cut from `_GLOVE_100`.
_GLOVE_SUBSET_AS_BINARY = "sha256:55960e4c2ba1c359b54c55fc760e6a6b58b6f0854393325c4cc6363df5a3a097"
_GLOVE_100 = _gensim(
    "glove-wiki-gigaword-100", "md5:40ec481866001177b8cd4cb0df92924f", 134_300_434, 400_000, 100
)
_SENTENCE_SPLITTING = 1  # Raise it when a change to `wikipedia_pages.py` alters the sentences.

_STAND_INS = (
    _stand_in(
        _NEWSGROUPS,
        "20NG-textgcn",
        "20 Newsgroups as cleaned for TextGCN",
        _github(
            f"{_TEXTGCN}/corpus",
            "20ng_textgcn/20ng.clean.txt",
            "sha256:0d10bddcfa2a814d37e07ba3ed9e2637c9a51ea9c54cfb70059b764d7a8bff12",
            23_630_611,
        ),
        _github(
            _TEXTGCN,
            "20ng_textgcn/20ng.txt",
            "sha256:5ec2cc32d698f77f64abe8f9d6e2578b623d85a837d9f04b8387dfee7da83839",
            1_669_061,
        ),
    ),
    _stand_in(_R8A, "R8A-generated", "R8 with its test set augmented by wordweft", *_R8.files),
    _stand_in(
        _IMDB,
        "imdb-sample",
        "5,780 of the IMDB film descriptions",
        _github(
            _FILMS,
            "imdb_sample/train_data.txt",
            "sha256:849dc500b150b156176837c8bdfb5d7b42d54e0f2ade02eb92d88842a49cd8de",
            1_405_775,
        ),
        _github(
            _FILMS,
            "imdb_sample/test_data_solution.txt",
            "sha256:dc085ea5a136d673a775932391918821aadec44c52c8eed7334256a2e3fd80ae",
            2_395_165,
        ),
    ),
    _stand_in(
        _WIKIPEDIA,
        "wikipedia-pages",
        "2,930 Wikipedia articles, split into sentences by wordweft",
        *(
            _github(_PAGES, f"wikipedia_pages/wiki_{number:02}", f"sha256:{checksum}", 1_028_000)
            for number, checksum in enumerate(PAGE_CHECKSUMS)
        ),
        identity=(
            f"sha256:{hashlib.sha256(''.join(PAGE_CHECKSUMS).encode()).hexdigest()}",
            f"splitting:{_SENTENCE_SPLITTING}",
        ),
        citation="Wikipedia's contributors",
    ),
    _stand_in(
        _WORD2VEC,
        "word2vec-sample",
        "NLTK's sample of the Google News vectors: 43,981 words, 300 wide",
        File(
            "nltk_data/models/word2vec_sample.zip",
            "md5:d1d1a23377f9ab4c12d77c7a078318ac",
            f"https://raw.githubusercontent.com/{_NLTK}/models/word2vec_sample.zip",
            size=49_396_025,
            unpacked=_converted_bytes(43_981, 300),
            member="word2vec_sample/pruned.word2vec.txt",
            equivalents=(
                File(
                    "nltk_data/models/word2vec_sample/pruned.word2vec.txt",
                    "sha256:4403cec2c88240cfc6365b04809a242b5023bae314fbc4ed8784adddd4990a94",
                ),
                File("word2vec_sample.bin.gz", _WORD2VEC_SAMPLE_AS_BINARY),
            ),
        ),
        identity=(_WORD2VEC_SAMPLE_AS_BINARY,),
    ),
    _stand_in(
        _GLOVE,
        "glove-subset",
        "78,697 words of GloVe 6B, 100 wide",
        replace(_GLOVE_100, equivalents=(File("glove_6B_100d_subset.bin.gz", _GLOVE_SUBSET_AS_BINARY),)),
        identity=(_GLOVE_SUBSET_AS_BINARY,),
        subset=Subset(
            Path(__file__).with_name("glove_subset_words.txt.gz"),
            "46d54eb0bfcbdf2d0b9eed9fc905d82edc715b39f48757ebdb1b574f3b2298ab",
        ),
    ),
    _stand_in(_GLOVE, "glove-100", "GloVe 6B: all 400,000 words, 100 wide", _GLOVE_100),
)
_SAMPLES = (
    _sample("sample", "Support tickets, 4 classes", "corpus", "tickets.csv", "validation.csv", "test.csv"),
    _sample("sample-sentences", "The sentences of the training tickets", "sentences", "tickets.csv"),
    _sample("sample-vectors", "Word vectors from the training tickets, 16 wide", "vectors", "vectors.txt"),
    _sample("sample-synonyms", "Synonyms for words of the tickets", "synonyms", "synonyms.txt"),
)

CATALOGUE = {
    resource.name: resource
    for resource in (
        *(_R8, _R52, _OHSUMED, _NEWSGROUPS, _MR, _R8A),
        *(_EMOTIONS, _DISASTER, _IMDB, _WIKIPEDIA, _WORD2VEC, _GLOVE, _WORDNET, _ENCODER),
        *_STAND_INS,
        *_SAMPLES,
    )
}


def entry(name: str, kind: Kind | None = None) -> Resource:
    """The resource of this name, which must be of `kind` if one is given."""
    names = [each.name for each in CATALOGUE.values() if kind in (None, each.kind)]
    if name not in names:
        raise unknown_name("corpus" if kind == "corpus" else f"{kind or 'data'} entry", name, names)
    return CATALOGUE[name]


def stand_ins(name: str) -> list[Resource]:
    """All that can replace this original. The committed results rest on the first."""
    return [each for each in CATALOGUE.values() if each.stands_in_for == name]


def resolve(name: str, scale: str) -> str:
    """The name to use for an original at a scale: a bundled sample, its stand-in, or itself."""
    resource = entry(name)
    if scale == "smoke":
        return next((sample.name for sample in _SAMPLES if sample.kind == resource.kind), name)
    if scale == "cpu":
        return next(iter(stand_ins(name)), resource).name
    if scale != "paper":
        raise unknown_name("scale", scale, ("smoke", "cpu", "paper"))
    if original := resource.stands_in_for:
        raise UserError(
            f"--scale paper refuses the stand-in {name!r}. Use {original!r}: `wordweft fetch {original}`."
        )
    return name

"""The thesis's sentence graphs (section 3.2) as the inputs of a Keras or Spektral model of one's own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from wordweft.errors import UserError, unknown_name
from wordweft.models.base import Texts, check_texts, draw_seed
from wordweft.models.parameters import check_params
from wordweft.models.parsing.parser import find_parser
from wordweft.models.thesis.batches import MAX_WORDS, Encoded, length_buckets
from wordweft.models.thesis.graph import EDGES, needs_parse, relation_names
from wordweft.models.thesis.reader import Place, SentenceReader, first_words
from wordweft.models.thesis.vectors import SentenceVectors
from wordweft.models.vectors.store import default_vectors, load_vectors

if TYPE_CHECKING:
    from spektral.data import Dataset


class SentenceGraphBuilder:
    """Turns each text into the graph that `SentenceClassifier` reads. It learns nothing, and has no `fit`.

    A graph is `x`, with a row for each cleaned word that holds its scaled vector, and the adjacency `a`.
    `a` has been through Spektral's GCN filter, so it is normalised and has self-loops. With typed edges it
    instead holds the arcs' types as integers, for `RGCNConv(channels, len(builder.relations))`.

    Args:
        vectors: A name or a file of static word vectors; by default `word2vec`, or else its stand-in.
        edges: `both`, `adjacent`, `dependency`, `none` or `typed`.
        parser: A spaCy pipeline's name or folder; by default `WORDWEFT_PARSER`, or else `en_core_web_sm`.
            Only dependency and typed edges need one.
        max_words: A longer text is cut here, with a warning.
    """

    def __init__(
        self,
        vectors: Place | None = None,
        *,
        edges: str = "both",
        parser: Place | None = None,
        max_words: int = MAX_WORDS,
    ) -> None:
        self.vectors = vectors
        self.edges = edges
        self.parser = parser
        self.max_words = max_words

    @property
    def width(self) -> int:
        """The number of columns of `x`."""
        return load_vectors(self._vectors()).width

    @property
    def relations(self) -> list[str]:
        """The names of the types of arc, from type 1 on: what the sender is to the receiver."""
        return relation_names(find_parser(self.parser).labels)

    def words(self, texts: Texts) -> list[list[str]]:
        """Each text's cleaned words, one for each row of its `x`. A text with none has one row of zeros."""
        check_params({"max_words": self.max_words})
        return first_words(check_texts(texts), self.max_words)

    def batches(
        self,
        texts: Texts,
        targets: ArrayLike | None = None,
        batch_size: int = 32,
        *,
        shuffle: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> Any:
        """Batches of `((x, a), y)` for `fit` and `evaluate`, or of `((x, a),)` for `predict`.

        They are a `tf.data.Dataset` on TensorFlow, and a `keras.utils.PyDataset` on the other back ends.
        `x` is (texts, words, width) and `a` is (texts, words, words). Both are padded with zeros, which
        `keras.layers.Masking` turns into a mask. The texts keep their order, unless `shuffle` is set for
        training: then each pass has new batches, of texts of nearly one length.
        """
        check_params({"batch_size": batch_size})
        rng = np.random.default_rng(draw_seed(random_state))
        encoded, y = self._encode(texts, targets)

        def plan() -> Sequence[Any]:
            if shuffle:
                return length_buckets(encoded.lengths, batch_size, rng)
            return np.split(np.arange(len(encoded)), range(batch_size, len(encoded), batch_size))

        def make(rows: NDArray[np.intp]) -> tuple[Any, ...]:
            batch = encoded.batch(rows)
            return (batch["vectors"], batch["adjacency"]), *(() if y is None else (y[rows],))

        from wordweft.models.layers.feeding import from_batches

        return from_batches(plan, make, adjacency=1)

    def dataset(self, texts: Texts, targets: ArrayLike | None = None) -> "Dataset":
        """A Spektral `Dataset` with a `Graph` for each text, in order. Each `a` is a SciPy matrix."""
        encoded, y = self._encode(texts, targets)
        assert encoded.graph is not None

        from spektral.data import Dataset, Graph

        class Sentences(Dataset):
            def read(self) -> list[Graph]:
                return graphs

        graphs = []
        for row, (start, length) in enumerate(zip(encoded.starts, encoded.lengths, strict=True)):
            nodes = slice(start, start + length)
            x, a = encoded.static[encoded.word_ids[nodes]], sparse.csr_matrix(encoded.graph[nodes, nodes])
            graphs.append(Graph(x=x, a=a, y=None if y is None else y[row]))
        return Sentences()

    def _vectors(self) -> Place:
        return default_vectors("word2vec") if self.vectors is None else self.vectors

    def _encode(self, texts: Texts, targets: ArrayLike | None) -> tuple[Encoded, NDArray[Any] | None]:
        if self.edges not in EDGES:
            raise unknown_name("choice of edges", str(self.edges), EDGES)
        words = self.words(texts)
        if not words:
            raise UserError("texts is empty. Give at least one text.")
        y = None if targets is None else _checked_targets(targets, len(words))
        parser = find_parser(self.parser) if needs_parse(self.edges) else None
        vectors = SentenceVectors.select(self._vectors(), (word for text in words for word in text))
        reader = SentenceReader.of(vectors, self.edges, parser)
        reader.check(words)
        return reader.encode(words), y


def _checked_targets(targets: ArrayLike, count: int) -> NDArray[Any]:
    try:
        y = np.asarray(targets)
    except ValueError:  # Rows of different lengths.
        y = np.array(None)
    if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
        raise UserError(
            "targets is not an array of finite numbers. Number the labels first, for instance with "
            "`classes, targets = numpy.unique(labels, return_inverse=True)`."
        )
    if y.shape[:1] != (count,):
        raise UserError(f"targets has shape {y.shape}, for {count} texts. Give one target a text.")
    return y

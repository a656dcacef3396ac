"""InducT-GCN's graph from raw texts: for the estimators, and for a model of one's own."""

from dataclasses import dataclass
from typing import Any, Self

from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from wordweft.models.base import Texts, check_texts
from wordweft.models.copies import copy_groups
from wordweft.models.induct.graph import build_graph, normalize, tf_idf
from wordweft.models.induct.tokens import Vocabulary, warn_if_mostly_discarded
from wordweft.models.parameters import MAX_VOCABULARY, check_params


@dataclass(eq=False, repr=False, kw_only=True)
class CorpusGraphBuilder(BaseEstimator):
    """One graph over a corpus (InducT-GCN, section 4.2). It needs no Keras.

    The nodes are the texts, in the order given, and then the words. The matrices are SciPy CSR arrays.

    Args:
        window_size: Words co-occur within windows of this many.
        min_count: Rarer words are dropped.
        min_texts: So are words that fewer texts have. 1 is the paper's rule.
        group_copies: Near-copies count as one text.
        max_vocabulary: A larger vocabulary is refused.
        max_memory_gb: A graph that would need more is refused. The default is the machine's memory.

    Attributes:
        features_: Nodes by words. A text's row is its TF-IDF over its length, and a word's is one-hot.
        adjacency_: Nodes by nodes, with self-loops and already normalised, so not for `GCNConv.preprocess`.
        vocabulary_: A mapping from each word to its column, in the order of the word nodes.
        idf_: Each word's inverse document frequency.
        documents_: `documents_[i]` is the columns of text i's words, in order.
        groups_: For each text, the first row among its near-copies.
    """

    window_size: int = 20
    min_count: int = 2
    min_texts: int = 2
    group_copies: bool = True
    max_vocabulary: int = MAX_VOCABULARY
    max_memory_gb: float | None = None

    def fit(self, texts: Texts, labels: Any = None) -> Self:
        """The graph does not depend on `labels`."""
        check_params(self.get_params())
        rows = check_texts(texts)
        groups = copy_groups(rows, self.group_copies)
        vocabulary, documents = Vocabulary.learn_and_encode(
            rows, self.min_count, self.max_vocabulary, self.min_texts, groups
        )
        graph = build_graph(documents, self.window_size, self.max_memory_gb)
        self.adjacency_, self.features_ = normalize(graph.adjacency), graph.features
        self.vocabulary_, self.idf_, self.documents_, self.groups_ = vocabulary, graph.idf, documents, groups
        return self

    def transform(self, texts: Texts) -> tuple[sparse.csr_array, sparse.csr_array]:
        """New texts' `(features, edges)`, the inputs of `InductiveGCN`. Each is texts by words."""
        check_is_fitted(self)
        rows = check_texts(texts)
        warn_if_mostly_discarded(rows)
        edges, features = tf_idf(self.vocabulary_.encode(rows), self.idf_)
        return features, edges

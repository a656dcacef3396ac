"""One graph over a corpus (InducT-GCN, section 4.2).

Nodes are the documents and then the words. Words are joined by positive PMI, documents are joined to
their words by TF-IDF, and every node is joined to itself.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.models.induct.co_occurrence import count_windows
from wordweft.models.induct.tokens import Documents


@dataclass(frozen=True)
class CorpusGraph:
    adjacency: sparse.csr_array
    """Equation 4, before normalising."""
    features: sparse.csr_array
    """The input vectors of every node, as in Figure 1: equation 2 for a document, and one-hot for a word."""
    idf: NDArray[np.float32]


def normalize(matrix: sparse.csr_array) -> sparse.csr_array:
    """D^-1/2 A D^-1/2. The self-loops are already in, so Spektral's `gcn_filter` would double them."""
    scale = (matrix.sum(axis=1, dtype=np.float64) ** -0.5).astype(np.float32)
    weights = matrix.data * (np.repeat(scale, np.diff(matrix.indptr)) * scale[matrix.indices])
    return sparse.csr_array((weights, matrix.indices, matrix.indptr), shape=matrix.shape)


def edges_of(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Undo `normalize`, and drop the self-loops. Each had the weight 1, so it tells its node's degree."""
    scale = sparse.diags_array(adjacency.diagonal() ** -0.5)
    return sparse.csr_array(scale @ (adjacency - sparse.diags_array(adjacency.diagonal())) @ scale)


def with_vectors(features: sparse.csr_array, vectors: NDArray[np.float32] | None) -> sparse.csr_array:
    """The features, and beside them an encoder's vectors of the documents. The words, below, get zeros."""
    if vectors is None:
        return features
    beside = sparse.csr_array(vectors)
    beside.resize(features.shape[0], vectors.shape[1])
    return sparse.hstack([features, beside], format="csr")


def identity(size: int) -> sparse.csr_array:
    return sparse.eye_array(size, dtype=np.float32, format="csr")


def build_graph(
    documents: Documents, window_size: int = 20, max_memory_gb: float | None = None
) -> CorpusGraph:
    """`max_memory_gb` defaults to the machine's memory. A graph that would pass it is refused early."""
    counts = documents.counts()
    document_frequency = np.bincount(counts.indices, minlength=documents.vocabulary_size)
    idf = np.log(len(documents) / np.maximum(document_frequency, 1)).astype(np.float32)
    edges, features = _weighted(counts, documents.lengths, idf)
    adjacency = join(edges, positive_pmi(documents, window_size, max_memory_gb))
    return CorpusGraph(adjacency, sparse.vstack([features, identity(len(idf))], format="csr"), idf)


def join(edges: sparse.csr_array, word_edges: sparse.csr_array) -> sparse.csr_array:
    """Equation 4, from the documents' edges to the words and the words' edges to each other."""
    documents, words = edges.shape
    blocks = [[identity(documents), edges], [edges.T.tocsr(), word_edges + identity(words)]]
    adjacency = sparse.block_array(blocks, format="csr", dtype=np.float32)
    adjacency.eliminate_zeros()
    adjacency.sort_indices()
    return adjacency


def tf_idf(documents: Documents, idf: NDArray[np.float32]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Each document's edges to the words (count x idf), and its features (the same over its length)."""
    return _weighted(documents.counts(), documents.lengths, idf)


def _weighted(
    counts: sparse.csr_array, lengths: NDArray[np.int64], idf: NDArray[np.float32]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    edges = sparse.csr_array((counts.data * idf[counts.indices], counts.indices, counts.indptr), counts.shape)
    features = edges.copy()
    features.data /= np.repeat(lengths, np.diff(edges.indptr)).astype(np.float32)
    return edges, features


def positive_pmi(
    documents: Documents, window_size: int, max_memory_gb: float | None = None
) -> sparse.csr_array:
    """Equation 3 between different words, where it is above zero."""
    windows, alone, together = count_windows(documents, window_size, max_memory_gb)
    # Whole numbers, exact in float64, so that a PMI of exactly zero is never taken for an edge.
    ratio = np.repeat(alone, np.diff(together.indptr))
    ratio *= alone[together.indices]
    np.divide(together.data * float(windows), ratio, out=ratio)
    weights = np.log(np.maximum(ratio, 1, out=ratio), out=ratio).astype(np.float32)
    pmi = sparse.csr_array((weights, together.indices, together.indptr), together.shape)
    pmi.eliminate_zeros()
    return pmi

"""The thesis's sentence graph (section 3.2, Figure 3.1), which has a node for each word.

Its edges are undirected, and of two kinds: between adjacent words, and from each word to its head in the
dependency parse. `join` makes both. `typed_graphs` keeps their directions and labels.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.errors import UserError
from wordweft.models.parsing.parser import Parser, Words

Preprocess = Callable[[NDArray[Any]], Any]

EDGES = ("both", "adjacent", "dependency", "none", "typed")


def needs_parse(edges: str) -> bool:
    return edges in ("both", "dependency", "typed")


def node_counts(texts: Sequence[Words]) -> NDArray[np.int64]:
    """An empty text gets one blank node: cuDNN refuses a row that is all padding."""
    return np.array([len(words) or 1 for words in texts], np.int64)


def adjacency(texts: Sequence[Words], edges: str, parser: Parser | None) -> sparse.csr_array:
    """The undirected 0/1 graphs of all the texts, as the blocks of one matrix."""
    heads = None
    if needs_parse(edges):
        if parser is None:
            raise ValueError(f"Edges {edges!r} need a parser.")
        heads = np.concatenate([each if len(each) else np.zeros(1, np.int32) for each in parser.heads(texts)])
    return join(node_counts(texts), edges, heads)


def join(counts: NDArray[np.int64], edges: str, heads: NDArray[np.integer[Any]] | None) -> sparse.csr_array:
    """`adjacency` for texts of so many nodes. `heads` has each node's head, as a position in its text."""
    nodes = np.arange(counts.sum())
    first_node = np.repeat(np.cumsum(counts) - counts, counts)
    pairs = [np.zeros((2, 0), np.int64)]
    if edges in ("both", "adjacent"):
        later = nodes[nodes != first_node]
        pairs.append(np.stack([later - 1, later]))
    if heads is not None:
        head_nodes = heads + first_node
        pairs.append(np.stack([nodes, head_nodes])[:, nodes != head_nodes])
    sources, targets = np.concatenate(pairs, axis=1)
    # The diagonal is stored, as zeros, because the filter adds to it and SciPy inserts entries slowly.
    weights = np.repeat(np.array([1, 0], np.float32), [2 * len(sources), len(nodes)])
    ends = np.concatenate([sources, targets, nodes]), np.concatenate([targets, sources, nodes])
    matrix = sparse.csr_array((weights, ends), shape=(len(nodes), len(nodes)))
    np.minimum(matrix.data, 1, out=matrix.data)  # An arc between neighbours is still one edge.
    return matrix


def filtered(graphs: sparse.csr_array) -> sparse.csr_array:
    """Spektral's GCN filter, which adds self-loops and normalises symmetrically."""
    from spektral.utils import gcn_filter

    return sparse.csr_array(gcn_filter(graphs), dtype=np.float32)


def filtered_batch(heads: NDArray[np.integer[Any]], mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """What `filtered` makes of both kinds of edge, to the last bit, as the dense graphs of a padded batch."""
    length, real = mask.shape[1], mask.ravel()
    offsets = (heads - np.arange(length, dtype=np.int32)).ravel()
    words = np.flatnonzero((np.abs(offsets) > 1) & real)  # Any other arc is an edge already.
    offsets = offsets[words]
    degrees = np.bincount(np.concatenate([words, words + offsets]), minlength=mask.size).reshape(mask.shape)
    degrees[:, 1:] += 1
    degrees[:, :-1] += mask[:, 1:]
    scales = np.power(np.arange(1, length + 2, dtype=np.float32), -0.5).take(degrees) * mask
    graphs = np.zeros((len(mask), length * length), np.float32)
    graphs[:, :: length + 1] = scales * scales
    graphs[:, 1 :: length + 1] = graphs[:, length :: length + 1] = scales[:, 1:] * scales[:, :-1]
    diagonal, flat, scales = words * length + words % length, graphs.ravel(), scales.ravel()
    flat[diagonal + offsets] = flat[diagonal + offsets * length] = scales[words] * scales[words + offsets]
    return graphs.reshape(-1, length, length)


def sentence_graphs(
    texts: Sequence[Words],
    edges: str,
    parser: Parser | None,
    labels: Sequence[str] = (),
    preprocess: Preprocess | None = None,
) -> sparse.csr_array:
    """The graphs as a model reads them. Typed edges need the `labels`, and are not filtered."""
    typed = edges == "typed"
    graphs = typed_graphs(texts, parser, labels) if typed and parser else adjacency(texts, edges, parser)
    if preprocess:
        return preprocessed(graphs, node_counts(texts), preprocess)
    return graphs if typed else filtered(graphs)


def preprocessed(
    graphs: sparse.csr_array, counts: NDArray[np.int64], preprocess: Preprocess
) -> sparse.csr_array:
    """Each text's graph through a layer's `preprocess`, alone, so that no text affects another."""
    blocks = []
    for count, end in zip(counts, np.cumsum(counts), strict=True):
        block = preprocess(graphs[end - count : end, end - count : end].toarray())
        if np.shape(block) != (count, count):
            raise UserError(
                f"The convolution's `preprocess` turned a matrix of shape ({count}, {count}) into one of "
                f"{np.shape(block)}. Make it keep the shape."
            )
        blocks.append(sparse.coo_array(block))
        if graphs.dtype.kind == "i" and (blocks[-1].data % 1).any():
            raise UserError(
                "Typed edges are whole numbers that stand for types, and the convolution's `preprocess` "
                "makes fractions of them. Use a layer that reads types, or set edges to 'both'."
            )
    return sparse.csr_array(sparse.block_diag(blocks), dtype=graphs.dtype)


def relation_names(labels: Sequence[str]) -> list[str]:
    """What the sender of an arc is to its receiver. An arc's type is its position here, counted from 1."""
    return ["previous", "next", *(f"{label}{end}" for label in labels for end in ("", " head"))]


def typed_graphs(texts: Sequence[Words], parser: Parser, labels: Sequence[str]) -> sparse.csr_array:
    """The directed graphs of all the texts as `RGCNConv` reads them, as the blocks of one matrix."""
    counts, types = node_counts(texts), {name: type_ for type_, name in enumerate(relation_names(labels), 1)}
    starts, size = np.cumsum(counts) - counts, int(counts.sum())
    arcs = (
        (start + head, start + word, types[f"{label} head"] - 1)
        for start, text in zip(starts.tolist(), parser.arcs(texts), strict=True)
        for word, (head, label) in enumerate(text)
        if head != word and f"{label} head" in types
    )
    heads, words, kinds = np.fromiter(arcs, (np.int32, 3)).T
    later = np.setdiff1d(np.arange(size), starts)
    # Neighbours are joined already, so an arc of the parse is their second.
    place = np.where(abs(heads - words) == 1, len(types) + 1, 1)
    values = np.concatenate([np.repeat([1, 2], len(later)), kinds * place, (kinds + 1) * place])
    ends = np.concatenate([later, later - 1, heads, words]), np.concatenate([later - 1, later, words, heads])
    return sparse.csr_array((values, ends), shape=(size, size), dtype=np.int32)

"""PyTorch Geometric's side of `epoch.py`. Prints the seconds of each epoch, for each of its sparse paths."""

import json
import sys
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from scipy import sparse
from torch_geometric.nn import GCNConv

# Gathering one message an edge takes 800 bytes an edge at this width, and is far behind on larger graphs
# on a CPU.
MOST_EDGES_TO_GATHER = 1_000_000


def csr(path: Path) -> torch.Tensor:
    matrix = sparse.load_npz(path)
    return torch.sparse_csr_tensor(
        matrix.indptr.astype("int64"), matrix.indices.astype("int64"), matrix.data, matrix.shape
    )


def time_epochs(
    features: torch.Tensor, graph: tuple[torch.Tensor, ...], folder: Path, epochs: int
) -> list[float]:
    labels = np.load(folder / "labels.npz")
    rows = np.delete(np.arange(len(labels["targets"])), labels["validation"])
    targets, validation, train = (
        torch.tensor(array, device=features.device)
        for array in (labels["targets"], labels["validation"], rows)
    )
    first = GCNConv(features.shape[1], 200, normalize=False)
    first.lin = torch.nn.Sequential(first.lin, torch.nn.Dropout(0.5))
    dropout, second = torch.nn.Dropout(0.5), GCNConv(200, int(targets.max()) + 1, normalize=False)
    model = torch.nn.ModuleList([first, dropout, second]).to(features.device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02, fused=True)

    def loss(rows: torch.Tensor) -> torch.Tensor:
        logits = second(dropout(first(features, *graph).relu()), *graph)
        return torch.nn.functional.cross_entropy(logits[rows], targets[rows])

    seconds = []
    for _ in range(1 + epochs):
        started = perf_counter()
        model.train()
        optimizer.zero_grad()
        loss(train).backward()
        optimizer.step()
        model.eval()
        with torch.no_grad():
            loss(validation).item()
        seconds.append(perf_counter() - started)
    return seconds[1:]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    on_gpu, folder, epochs = sys.argv[1] == "gpu", Path(sys.argv[2]), int(sys.argv[3])
    features, adjacency = csr(folder / "features.npz"), csr(folder / "adjacency.npz")
    if on_gpu:
        features, adjacency = features.cuda(), adjacency.cuda()
    paths = {"CSR": (adjacency,)}
    if on_gpu or adjacency.values().numel() <= MOST_EDGES_TO_GATHER:
        edges = adjacency.to_sparse_coo().coalesce()
        paths |= {"edge list": (edges.indices(), edges.values())}
    print(json.dumps({name: time_epochs(features, graph, folder, epochs) for name, graph in paths.items()}))

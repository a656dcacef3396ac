"""Beyond the thesis: whether an embedder's training adds anything, or only its random layers."""

from wordweft.replication.engine.targets import ResultTable, main
from wordweft.replication.thesis.experiments import CONTROLLED, UNTRAINED, accuracy_grid

ROWS = ("Word2Vec", UNTRAINED, CONTROLLED)

TARGET = ResultTable(
    "thesis/control",
    "An untrained embedder as a control",
    "Best validation accuracy on emotion, in percent, over three seeds. The untrained embedder has the "
    "weights that the trained one started from. The other two rows are those of Table 4.1.",
    lambda scale: accuracy_grid("emotion", "best_accuracy", scale, embeddings=ROWS),
)

if __name__ == "__main__":
    main(TARGET)

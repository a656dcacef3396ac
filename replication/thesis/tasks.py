"""What a worker does for the cells that train: the embedders, the classifiers and the yardstick."""

import random
import time
import warnings
from typing import Any

import numpy as np

from wordweft.datasets.corpora import Corpus, Split, load_corpus, sentences
from wordweft.errors import WordweftWarning
from wordweft.files import cache_folder
from wordweft.models.linear import LinearClassifier
from wordweft.models.thesis.classifier import SentenceClassifier
from wordweft.models.thesis.embedder import ContextualEmbedder
from wordweft.models.thesis.graph import needs_parse
from wordweft.replication.engine.cells import Cell, Outcome
from wordweft.replication.engine.significance import packed
from wordweft.replication.papers_rules import as_published
from wordweft.replication.pipeline import pipeline_folder
from wordweft.replication.thesis import weights


def train_embedder(cell: Cell) -> tuple[Outcome, bytes]:
    fixed = {"structure", "random_state", "checkpoint"}
    cell.refuse_unused("sentences", *(ContextualEmbedder().get_params().keys() - fixed))
    settings = dict(cell.params)
    size, pipeline = settings.pop("sentences"), settings.pop("parser")
    texts = list(sentences(cell.corpus))
    if size:
        texts = random.Random(cell.seed).sample(texts, min(size, len(texts)))  # The file is sorted.
    checkpoint = cache_folder() / "artifacts" / f"{cell.key}.checkpoint.npz"
    parser = pipeline_folder(pipeline) if "arma" in cell.model else None

    started = time.process_time()
    model = ContextualEmbedder(
        cell.model, parser=parser, checkpoint=checkpoint, random_state=cell.seed, **settings
    )
    with warnings.catch_warnings():
        # Its remedy is for a user's own texts. Wikipedia has a few sentences that long.
        warnings.filterwarnings("ignore", ".* of the texts are so long", WordweftWarning)
        as_published(model).fit(texts)
    seconds = time.process_time() - started
    artifact = weights.pack(model)
    checkpoint.unlink(missing_ok=True)  # With no steps, there is none.

    outcome = Outcome(
        {
            "perplexity": model.perplexity_ or float("nan"),
            "unigram_perplexity": model.unigram_perplexity_ or float("nan"),
            "steps": model.steps,
            "sentences": model.sizes_["train"],
            "prefixes": model.sizes_["prefixes"],
            "vocabulary": len(model.vocabulary_),
        },
        sizes={"train": model.sizes_["train"], "validation": model.sizes_["held_out"]},
        history={"loss_by_100_steps": model.history_["loss"]},
        timings={"training_processor_seconds": seconds},
        details=_about(model),
    )
    return outcome, artifact


def classify(cell: Cell) -> Outcome:
    # The cell's needs and resources choose the input, and only the graph structures have edges.
    fixed = {"structure", "random_state", "vectors", "embedder", "cache_embeddings"}
    fixed |= set() if "arma" in cell.model else {"convolution", "edges", "parser"}
    cell.refuse_unused("split", *(SentenceClassifier().get_params().keys() - fixed))
    corpus, validation = _corpus(cell)
    settings = {name: value for name, value in cell.params.items() if name != "split"}
    pipeline = settings.pop("parser", None)
    if pipeline and needs_parse(settings.get("edges", "both")):
        settings["parser"] = pipeline_folder(pipeline)
    if cell.needs:
        settings |= {"embedder": weights.unpack(cell.needs[0]), "cache_embeddings": True}
    elif "encoder" in settings:
        settings["cache_embeddings"] = True
    else:
        settings["vectors"] = cell.resources[0]

    started = time.process_time()
    model = as_published(SentenceClassifier(cell.model, random_state=cell.seed, **settings))
    model.fit(corpus.train.texts, corpus.train.labels, validation=(validation.texts, validation.labels))
    seconds = time.process_time() - started

    accuracies = model.history_["validation_accuracy"]
    metrics = {
        "best_accuracy": max(accuracies),
        "last_accuracy": accuracies[-1],
        "best_epoch": model.best_epoch_,
    }
    if corpus.test:
        metrics["test_accuracy"] = model.score(corpus.test.texts, corpus.test.labels)
    # Which rows were right lets the claims compare two runs row by row.
    right = model.predict(validation.texts) == np.array(validation.labels)
    details = {**_about(model), "validation_right": packed(right)}
    return Outcome(metrics, _sizes(corpus), model.history_, {"training_processor_seconds": seconds}, details)


def yardstick(cell: Cell) -> Outcome:
    cell.refuse_unused()
    corpus, validation = _corpus(cell)
    model = as_published(LinearClassifier(random_state=cell.seed))
    model.fit(corpus.train.texts, corpus.train.labels)
    metrics = {"validation_accuracy": model.score(validation.texts, validation.labels)}
    if corpus.test:
        metrics["test_accuracy"] = model.score(corpus.test.texts, corpus.test.labels)
    return Outcome(metrics, _sizes(corpus))


def _corpus(cell: Cell) -> tuple[Corpus, Split]:
    corpus = load_corpus(cell.corpus)
    if corpus.validation is None:
        raise ValueError(f"{cell.corpus} has no validation set")
    if not (split := cell.params.get("split")):
        return corpus, corpus.validation
    # The corpus's own validation set is the last fifth of its shuffled rows. Split 1 is the fifth before it.
    rows = Split(corpus.train.texts + corpus.validation.texts, corpus.train.labels + corpus.validation.labels)
    held = range(len(rows) * (4 - split) // 5, len(rows) * (5 - split) // 5)
    train, validation = rows.take(row for row in range(len(rows)) if row not in held), rows.take(held)
    return Corpus(corpus.name, train, validation), validation


def _sizes(corpus: Corpus) -> dict[str, int]:
    splits = {"train": corpus.train, "validation": corpus.validation, "test": corpus.test}
    return {name: len(split) for name, split in splits.items() if split}


def _about(model: SentenceClassifier | ContextualEmbedder) -> dict[str, Any]:
    return {
        "parameters": model.model_.count_params(),
        "vector_coverage": round(model.coverage_, 4),
        "spacy_pipeline": model.reader_.pipeline and " ".join(model.reader_.pipeline),
    }

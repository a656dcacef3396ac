"""What the classifier and the embedder share: where their pipeline is, and which words they may keep."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from wordweft.models.base import TextEstimator
from wordweft.models.copies import Groups
from wordweft.models.parsing.parser import Words
from wordweft.models.parsing.trust import Untrusted
from wordweft.models.thesis.reader import Place, SentenceReader
from wordweft.models.vectors.store import default_vectors


class SentenceEstimator(TextEstimator):
    predicts_with_keras = True
    vectors: Place | None
    parser: Place | None
    min_texts: int
    reader_: SentenceReader[Any]

    def set_params(self, **params: Any) -> Self:
        """On a fitted or loaded model, `parser` also says where the pipeline that it was trained with is."""
        super().set_params(**params)
        if "parser" in params and hasattr(self, "reader_"):
            self._point_to(self.parser)
        return self

    def _static_vectors(self) -> Place:
        return default_vectors("word2vec") if self.vectors is None else self.vectors

    def _shared_words(self, texts: Iterable[Words], groups: Groups) -> set[str]:
        """Those that at least `min_texts` groups of near-copies have. No other is stored."""
        having: dict[str, set[int]] = defaultdict(set)
        for words, group in zip(texts, groups.tolist(), strict=True):
            for word in words:
                if len(having[word]) < self.min_texts:
                    having[word].add(group)
        return {word for word, some in having.items() if len(some) >= self.min_texts}

    def _point_to(self, parser: Place | None) -> None:
        self.reader_ = self.reader_.pointed_to(parser)

    def _distrust_parser(self, folder: Path) -> None:
        """`parser` came with the model in `folder`, so the user did not choose it, even for a later `fit`."""
        self.parser = Untrusted.of(self.parser, folder) if self.parser else None
        if hasattr(self, "reader_"):
            self.reader_ = replace(self.reader_, parser_place=self.parser)

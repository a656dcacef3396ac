"""The words that `weft` and `linear` may keep. One that only a single text has would give that text away."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from wordweft.errors import warn
from wordweft.models.copies import Groups, texts_having
from wordweft.models.scores.calibration import Rows


@dataclass(frozen=True)
class SharedWords:
    terms: sparse.csr_matrix
    """One row a text, with the labelled ones first, and one column a word."""
    groups: Groups
    min_texts: int

    def kept(self, held_out: Rows | None = None) -> NDArray[np.bool_]:
        """Whether enough texts have each word. Held-out rows lend a fold's model none, as new texts will."""
        if held_out is None:
            return texts_having(self.terms, self.groups) >= self.min_texts
        rows = np.delete(np.arange(len(self.groups)), held_out)
        return texts_having(self.terms[rows], self.groups[rows]) >= self.min_texts

    def warn_if_few(self, labelled: int) -> None:
        terms = self.terms[:labelled]
        worded = np.count_nonzero(terms.getnnz(axis=1))
        if (bare := worded - np.count_nonzero(terms @ self.kept())) >= worded / 2:
            warn(
                f"A model keeps only the words that {self.min_texts} texts have, counting near-copies once. "
                f"That leaves {bare:,} of the {labelled:,} labelled texts with no word. Add texts or, if the "
                "model will not be shared, keep every word: --set min_texts=1 (min_texts=1 in Python)."
            )

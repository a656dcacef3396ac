"""A classifier's `encoder` parameters, and the encoder that they name."""

import os
from dataclasses import dataclass, replace
from typing import Any

from wordweft.errors import UserError
from wordweft.models.encoder.files import find_encoder
from wordweft.models.encoder.model import SentenceEncoder


class _SavedName(str):
    """The encoder's name in a manifest. It is never looked up: a refit or a clone uses the saved copy."""

    saved: SentenceEncoder


@dataclass(eq=False, repr=False, kw_only=True)
class EncoderSettings:
    encoder: str | os.PathLike[str] | SentenceEncoder | None = None
    encoder_pooling: str | None = None
    encoder_max_tokens: int | None = None

    def _find_encoder(self) -> SentenceEncoder | None:
        options: dict[str, Any] = {"pooling": self.encoder_pooling, "max_tokens": self.encoder_max_tokens}
        given = {name: value for name, value in options.items() if value is not None}
        encoder = self.encoder.saved if isinstance(self.encoder, _SavedName) else self.encoder
        if isinstance(encoder, SentenceEncoder):
            return replace(encoder, **given) if given else encoder
        if encoder is None and given:
            raise UserError(
                f"encoder_{min(given)} is set, but there is no encoder. Give one, with --encoder."
            )
        return None if encoder is None else find_encoder(encoder, **given)

    def _use_saved(self, encoder: SentenceEncoder | None) -> None:
        """After loading, `encoder` stands for the copy in the model's folder, and for nothing elsewhere."""
        name, self.encoder = self.encoder, None
        if encoder:
            self.encoder = _SavedName(name or "saved")
            self.encoder.saved = encoder

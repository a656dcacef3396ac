"""What to install when our code imports a package that is not there, as on a server with a light install."""

import sys
from types import FrameType

from wordweft.errors import UserError

_USUAL = ("cloudpickle", "confection", "jinja2", "keras", "nltk", "pandas", "spacy", "spektral", "tensorflow")
_ENCODER = ("huggingface_hub", "onnxruntime", "tokenizers")
INSTALL = {
    **dict.fromkeys(_USUAL, "."),
    **dict.fromkeys(_ENCODER, " ".join(_ENCODER)),
    **{name: name for name in ("gensim", "kagglehub", "matplotlib", "pyarrow")},
    **{name: f'".[{name}]"' for name in ("ray", "torch")},
}
"""What pip is asked for, by the name of each import that requirements-serve.txt does not bring."""


class MissingPackage(UserError, ModuleNotFoundError):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name

    def __str__(self) -> str:
        return (
            f"This needs {self.name}, which is not installed. "
            f"In a checkout, run `pip install -c constraints.txt {INSTALL[str(self.name)]}`."
        )


class LastFinder:
    """Last in `sys.meta_path`, so Python asks it only about an import that is about to fail.

    It speaks only for wordweft's own `import` statements. Other code, and `find_spec`, notice nothing.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
            frame = frame.f_back
        if name in INSTALL and frame and str(frame.f_globals.get("__name__")).startswith("wordweft."):
            raise MissingPackage(name)

"""Run a page's Python blocks in order, in the current folder: python run_examples.py PAGE.md...

A block that is marked `python tensorflow` or `python torch` runs only on that back end.
"""

import os
import re
import sys
import textwrap
from pathlib import Path

FENCE = re.compile(r"^ *```(.*)\n((?s:.*?))^ *```$", re.MULTILINE)


def blocks(page, *languages):
    """The fenced blocks in these languages, each padded so that a traceback gives the page's line."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, fence.start(2)) + textwrap.dedent(fence[2])
        for fence in FENCE.finditer(text)
        if fence[1].strip() in languages
    ]


if __name__ == "__main__":
    backend = os.environ.get("KERAS_BACKEND", "tensorflow")
    for page in map(Path, sys.argv[1:]):
        examples = blocks(page, "python", f"python {backend}") or sys.exit(f"{page} has no Python examples.")
        namespace = {"__name__": "__main__"}
        for example in examples:
            exec(compile(example, str(page), "exec"), namespace)

"""A table as a LaTeX float, laid out like the paper's, for `\\input` with booktabs and graphicx."""

import re
import unicodedata

from wordweft.replication.report.contents import Item
from wordweft.replication.report.scores import Score

_MARKS = {
    "matches": "=",
    "higher": r"\bigtriangleup",
    "lower": r"\bigtriangledown",
    "not comparable": r"\circ",
}
_STAND_IN, _INCOMPLETE = r"\dagger", r"\ast"
_MATHEMATICS = {
    **{"±": r"\pm", "×": r"\times", "−": "-", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "→": r"\to"},
    **{"†": r"^\dagger", "‡": r"^\ddagger"},
    **{"²": "^2", "³": "^3", "<": "<", ">": ">", "|": "|", "\\": r"\backslash", "~": r"\sim"},
}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # After \\ they would be read as its options.
    **{character: f"${command}$" for character, command in _MATHEMATICS.items()},
    **{"^": r"\^{}", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\ldots{}"},
    "-": "-{}",
}
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"'}


def escaped(text: str) -> str:
    """Text that any pdfLaTeX prints as it reads, with no package."""
    quoted = re.sub(r'"([^"]*)"', r"“\1”", " ".join(text.split()))
    # Only a hyphen before another needs keeping apart, or --scale would become a dash.
    return re.sub(r"-\{\}(?!-)", "-", "".join(map(_character, quoted)))


def _character(character: str) -> str:
    if character in _ESCAPES or (character.isascii() and character.isprintable()):
        return _ESCAPES.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def as_latex(item: Item) -> str:
    compared = any(score.theirs for score in item.scores)
    rows = [[""] * (1 + compared) + [escaped(column.replace("_", " ")) for column in item.columns]]
    for name, scores in item.grid.items():
        quoted = not any(score and score.entry.cells for score in scores)
        if not quoted:
            rows.append([escaped(name), *["ours"] * compared, *map(_ours, scores)])
        if any(score and score.theirs for score in scores):
            theirs = (escaped(score.theirs) if score and score.theirs else "--" for score in scores)
            rows.append([escaped(name), "quoted", *theirs] if quoted else ["", "published", *theirs])
        if compared:
            rows.append([])
    caption, label = escaped(item.target.title), item.target.name.replace("/", "-")
    return f"% {item.command}\n{table(rows[:-1] if compared else rows, caption, label, _legend(item))}"


def table(rows: list[list[str]], caption: str, label: str, legend: str = "") -> str:
    """A ruled table that shrinks if it is wider than the text. Texts are LaTeX, and an empty row is a gap."""
    header, *body = (" & ".join(row) + r" \\" if row else r"\addlinespace" for row in rows)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\label{{tab:{label}}}",
        r"\medskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        *([r"\par\smallskip", rf"\parbox{{\linewidth}}{{\footnotesize {legend}}}"] if legend else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _marks(score: Score) -> list[str]:
    verdict = [_MARKS[score.verdict]] if score.verdict in _MARKS and score.theirs else []
    return verdict + [_STAND_IN] * bool(score.stand_ins) + [_INCOMPLETE] * score.incomplete


def _ours(score: Score | None) -> str:
    if score is None or score.mean is None:
        return "not run" if score else "--"
    marks = " ".join(_marks(score))
    return escaped(score.ours) + (f"$^{{{marks}}}$" if marks else "")


def _bands(item: Item) -> str:
    """The narrowest and the widest band of a match. Counts have none."""
    found = [each for each in item.scores if each.verdict == "matches" and each.reason.startswith("within")]
    found.sort(key=lambda each: each.band)
    ends = dict.fromkeys(each.number(each.band) for each in found[:1] + found[-1:])
    return f", within {' to '.join(ends)}" if ends else ""


def _legend(item: Item) -> str:
    meanings = {
        **{mark: verdict for verdict, mark in _MARKS.items()},
        _MARKS["matches"]: f"matches{_bands(item)}",
        _STAND_IN: "rests on a stand-in: " + "; ".join(item.facts.get("Stand-ins", ())),
        _INCOMPLETE: "incomplete: some of its seeds have not been run",
    }
    used = {mark for score in item.scores if score.runs for mark in _marks(score)}
    key = [f"$^{{{mark}}}$~{escaped(meaning)}." for mark, meaning in meanings.items() if mark in used]
    return " ".join([escaped(item.target.description), *key])

"""The bytes of a file, a pipe or stdin, unpacked within a limit, and the text in them."""

import codecs
import os
import re
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, islice, pairwise
from pathlib import Path
from stat import S_ISREG
from typing import IO

from xopen import xopen

from wordweft.datasets.tables.options import Expected, ReadOptions, each_column
from wordweft.datasets.tables.table import past_limit, shown
from wordweft.display import printable
from wordweft.errors import UserError

BLOCK_BYTES = 1 << 18
STDIN = Path("-")
ZIP = b"PK\x03\x04"
ROW_BYTES = 200  # About what a row takes in memory, beside its text.

_PACKED_SUFFIXES = {".gz", ".bz2", ".xz", ".zst", ".zip"}
_ENCODING_SAMPLE_BLOCKS = 32
_LONG_ASCII = re.compile(rb"(?<![ -~])([ -~]{80})[ -~]+([ -~]{80})")
# With these among its choices, chardet reads a lone curly apostrophe or pound sign as a letter of theirs.
_EXCLUDED_ENCODINGS = """utf-7 hz hp-roman8 koi8-t mac-iceland mac-latin2 mac-turkish iso8859-1 iso8859-3
    iso8859-4 iso8859-10 iso8859-14 cp273 cp424 cp500 cp775 cp856 cp860 cp861 cp863 cp864 cp865 cp869
    cp875 cp1006 cp1026 cp1140"""


class NotTextError(UserError):
    """A folder of texts skips such files."""


def not_text(name: str, what: str = "in a format such as ARFF, YAML or SQL") -> UserError:
    return NotTextError(f"{name} is {what}, not a table. Export it as CSV, .xlsx, JSON Lines or Parquet.")


@contextmanager
def told_as_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # Libraries meet a damaged file with errors of every class.
        cause = shown(str(error), 80)
        raise UserError(f"{name} is damaged or cut short ({cause}). Copy or export it again.") from error


def _detected(name: str, data: bytes) -> str:
    import chardet

    most = _ENCODING_SAMPLE_BLOCKS * BLOCK_BYTES - 1  # A longer sample tells chardet that the file goes on.
    found = chardet.detect(data, max_bytes=most, exclude_encodings=_EXCLUDED_ENCODINGS.split())
    if found["encoding"] is None:
        raise not_text(name, f"a binary file ({found['mime_type']}) or text that needs --encoding")
    return codecs.lookup(found["encoding"]).name.replace("ascii", "utf-8")


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line


def _unmixed(name: str, blocks: Iterator[bytes], page: str) -> Iterator[bytes]:
    """No detector takes damaged or mixed UTF-8 for UTF-8, and a code page would garble its accents."""
    from ftfy.badness import is_bad

    done, first, last, runs, counts = 0, dict[bool, int](), None, 0, Counter[bool]()
    for block, later in pairwise(chain(blocks, [b""])):
        text = block.decode(errors="replace")  # ftfy does not know every code page that chardet may name.
        mostly = len(text) - len(text.encode("ascii", "ignore")) > 2 * text.count("\ufffd")
        for number, line in enumerate(block.split(b"\n"), done + 1):
            if not line.isascii() and (not _is_utf8(line) or mostly or is_bad(line.decode(page, "replace"))):
                first.setdefault(valid := _is_utf8(line), number)
                counts[valid], runs, last = counts[valid] + 1, runs + (valid != last), valid
        # Lines that are valid by chance are few, and scattered. Joined files are long runs, or only two.
        is_mixed = counts[True] > min(counts[False] / 2, 2 * runs) or (runs == 2 and not later)
        if counts[False] and (mostly or is_mixed):
            other = f", and line {first[True]:,} is" if True in first else ""
            remedy = "Mend the damage, or save each part as UTF-8. If it is one code page, use --encoding."
            raise UserError(f"Line {first[False]:,} of {name} is not valid UTF-8{other}. {remedy}")
        done += block.count(b"\n")
        yield block


def decode(name: str, blocks: Iterator[bytes], options: ReadOptions) -> tuple[str, Iterator[str]]:
    """The encoding's title, and the text of `blocks` in pieces. chardet is shown their first 8 MB."""
    sample = b"".join(head := list(islice(blocks, _ENCODING_SAMPLE_BLOCKS)))
    encoding = options.encoding or _detected(name, sample)
    if options.encoding or encoding.startswith("utf") or sample.isascii():
        blocks = chain(iter(head), blocks)
    else:  # chardet scores code pages on 16 kB, so it gets a few words and the lines that differ.
        telling = b"\n".join(line for line in sample.splitlines() if not _is_utf8(line)) or sample
        start = re.split(rb"[^\s -~]", sample[:100])[0]
        encoding = _detected(name, b"\n".join([start, _LONG_ASCII.sub(rb"\1\2", telling), b""]))
        blocks = _unmixed(name, chain([sample], blocks), encoding)
    title = re.sub(r"^CP(?=125\d)", "Windows-", codecs.lookup(encoding).name.upper())

    def pieces(line: int = 1) -> Iterator[str]:
        try:
            for index, text in enumerate(codecs.iterdecode(blocks, encoding)):
                if not index and text.startswith(("%PDF-", "{\\rtf")):
                    raise not_text(name, "a PDF or rich-text document")
                line += text.count("\n")
                yield text.lstrip("\ufeff").replace("\n\ufeff", "\n")  # Joined files each bring their mark.
        except UnicodeError as error:
            line += getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n")
            remedy = "Name the right encoding with --encoding, or save the file as UTF-8."
            raise UserError(f"Line {line:,} of {name} is not valid {title}. {remedy}") from None

    return title, pieces()


class Source:
    """A file that is being read, with what the user and the caller have said about it."""

    def __init__(self, path: Path, options: ReadOptions, expected: Expected, stack: ExitStack) -> None:
        self.path, self.options, self.expected, self.stack = path, options, expected, stack
        self.name = "standard input" if path == STDIN else printable(str(path))
        self.suffix = (Path(path.stem) if path.suffix.lower() in _PACKED_SUFFIXES else path).suffix.lower()
        told = (options.text_column, options.label_column, expected.text_column, expected.label_column)
        self.column_hints = {name for columns in told for name in each_column(columns) if not name.isdigit()}
        self.packing: str | None = None
        self.repeatable = path != STDIN and path.is_file()
        self._first_state = self._state()
        self._unread = stack.enter_context(closing(self._read()))
        self.is_folder = path != STDIN and path.is_dir()
        self.head = b"" if self.is_folder else next(self._unread, b"")
        if self.packing and self.repeatable:
            for _ in self._unread:  # Unpacking is quick, so damage and excess are told before any work.
                pass

    def blocks(self) -> Iterator[bytes]:
        """The content from its start. Only a `repeatable` source gives it more than once."""
        if self.repeatable:
            return self.stack.enter_context(closing(self._read()))
        return chain([self.head], self._unread)

    def seekable(self) -> IO[bytes]:
        if self.repeatable and not self.packing:
            return self.stack.enter_context(self.path.open("rb"))
        copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.writelines(self.blocks())
        copy.seek(0)
        return copy

    def empty(self) -> UserError:
        return UserError(f"{self.name} is empty. Export it again, or name another file.")

    def check_size(self, size: float, cause: str = "") -> None:
        if size > (limit := self.options.max_unpacked_mb) * 1_000_000:
            raise past_limit(f"{self.name} unpacks to more than {limit:,} MB{cause}", "--max-unpacked-mb")

    def too_long(self, line: int) -> UserError:
        cause = f"Line {line:,} of {self.name} is longer than {self.options.max_line_length:,} characters"
        return past_limit(cause, "--max-line-length")

    def check_unchanged(self) -> None:
        if self._state() != self._first_state:
            raise UserError(f"{self.name} changed while it was read. Run again when it is complete.")

    def _state(self) -> tuple[int, int, int] | None:
        with suppress(OSError, ValueError, AttributeError):  # There is no such file, or stdin is none.
            status = os.fstat(sys.stdin.fileno()) if self.path == STDIN else self.path.stat()
            return (status.st_ino, status.st_size, status.st_mtime_ns) if S_ISREG(status.st_mode) else None
        return None

    def _read(self) -> Generator[bytes, None, None]:
        with ExitStack() as opened, told_as_damage(self.name):
            content, size = self._unpacked(self._open(opened), opened), 0
            while block := content.read(BLOCK_BYTES) + content.readline(BLOCK_BYTES):
                if self.packing:
                    size += len(block) + (ROW_BYTES * block.count(b"\n") if self.expected.whole else 0)
                    self.check_size(size)
                self.check_unchanged()
                yield block
            self.check_unchanged()

    def _open(self, opened: ExitStack) -> IO[bytes]:
        if self.path == STDIN:
            if sys.stdin is None:
                raise UserError("Standard input is closed. Name a file, or pipe one in.")
            return sys.stdin.buffer
        try:  # Without a name xopen goes by the content. A browser may unpack a file and leave it its `.gz`.
            return opened.enter_context(os.fdopen(os.open(self.path, os.O_RDONLY), "rb"))
        except (FileNotFoundError, NotADirectoryError):
            raise UserError(f"There is no file {self.name}. Check its name and folder.") from None
        except OSError as error:
            raise UserError(f"Cannot read {self.name}: {error.strerror}. Check its permissions.") from None

    def _unpacked(self, file: IO[bytes], opened: ExitStack) -> IO[bytes]:
        if (content := xopen(file, "rb", threads=0)) is not file:
            self.packing = "compressed"
            return opened.enter_context(content)
        if not self.repeatable or not file.peek(len(ZIP)).startswith(ZIP):  # type: ignore[attr-defined]
            return file
        archive = opened.enter_context(zipfile.ZipFile(self.path))
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if {"[Content_Types].xml", "mimetype"} & set(names):  # An office document is a zip file too.
            return file
        if len(names) != 1:
            raise UserError(f"{self.name} is an archive of {len(names):,} files. Unpack it first.")
        self.packing, self.suffix = "zip", Path(names[0]).suffix.lower()
        return opened.enter_context(archive.open(names[0]))

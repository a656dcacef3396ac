"""The `wordweft` command: results on stdout, everything else on stderr, and exit 2 for a user's mistake.

A command's module imports heavy libraries inside its function, so that `--help` answers at once.
"""

import errno
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from wordweft import __version__
from wordweft.cli import options
from wordweft.display import printable
from wordweft.errors import UserError, WordweftWarning
from wordweft.files import cache_folder, clear_abandoned
from wordweft.progress import show_progress

FAILED, MISTAKE, INTERRUPTED = 1, 2, 130

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["--help", "-h"]})

_ON_FILES = ("train", "predict", "evaluate", "compare", "audit", "suggest", "embed", "draw")
for _name in (*_ON_FILES, "fetch", "doctor", "replicate", "verify", "report", "benchmark"):
    app.command()(getattr(import_module(f"wordweft.cli.{_name}"), _name))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"wordweft {__version__}")
        raise typer.Exit


@app.callback()
def wordweft(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Classify text with graph neural networks, and replicate the papers behind them."""


def run(arguments: Sequence[str]) -> int:
    """Run one command line in this process and return its exit code."""
    try:
        with _one_line_warnings(), _notes_on_stderr(), show_progress():
            code = _invoke(arguments)
        sys.stdout.flush()
        return code
    except UserError as error:
        return _stop(f"Error: {error}", MISTAKE)
    except KeyboardInterrupt:
        return _stop("Interrupted.", INTERRUPTED)
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python flushes once more at exit, and must not complain.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except MemoryError:
        return _stop("Error: Out of memory. Use fewer rows or a smaller model.", FAILED)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EACCES, errno.EROFS, errno.ENAMETOOLONG):
            raise
        place = f": {error.filename}" if error.filename else ""
        code = FAILED if error.errno == errno.ENOSPC else MISTAKE
        return _stop(f"Error: {error.strerror}{place}. Choose another place.", code)


def main() -> NoReturn:
    # As an exception, a polite kill lets half-written files be removed, like Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label in another script must not crash a console.
        sys.stdout.reconfigure(errors="backslashreplace")
    clear_abandoned(cache_folder())
    sys.exit(run(sys.argv[1:]))


def _invoke(arguments: Sequence[str]) -> int:
    command: Any = typer.main.get_command(app)
    try:
        with command.make_context("wordweft", list(arguments) or ["--help"]) as context:
            if arguments and (chosen := command.commands.get(arguments[0])):
                options.check_repeats(chosen, arguments[1:], context)
            command.invoke(context)
    except typer.Exit as request:
        return request.exit_code
    except Exception as error:
        # Typer does not export the class of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        path = getattr(getattr(error, "ctx", None), "command_path", "wordweft")
        raise UserError(f"{_one_line(error.format_message())}\nSee `{path} --help`.") from error
    return 0


@contextmanager
def _one_line_warnings() -> Iterator[None]:
    said: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        line = f"Warning: {_one_line(str(message))}"
        if line not in said:
            said.add(line)
            _say(line)

    with warnings.catch_warnings():
        warnings.simplefilter("always", WordweftWarning)
        if not sys.warnoptions:  # What libraries say to their callers is not for our users to act on.
            warnings.simplefilter("ignore", FutureWarning)
        warnings.showwarning = show
        yield


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("wordweft"), _Notes()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def _one_line(message: str) -> str:
    return " ".join(line.strip() for line in message.splitlines())


def _say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def _stop(message: str, code: int) -> int:
    _say(message)
    return code

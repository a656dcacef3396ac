"""Getting one file from a web server or from Kaggle, with retries that resume a broken transfer."""

import logging
import os
import shutil
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from wordweft.progress import progress

T = TypeVar("T")

_CONNECT_SECONDS, _READ_SECONDS = 10, 60
_CHUNK_BYTES = 1 << 16
# It waits 0, 1, 2 and 4 s, or as long as the server asks, up to a minute.
_RETRY = Retry(4, backoff_factor=0.5, status_forcelist=(408, 429, 500, 502, 503, 504), retry_after_max=60)
# These have used up their retries. They get one try a file, or having no network would cost minutes.
_silent_hosts: set[str] = set()


class Failed(Exception):
    """The file did not arrive. The message ends a sentence, as in "example.org answered 404"."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def host_of(url: str) -> str:
    """Without any password that the address holds."""
    return urlsplit(url).netloc.rpartition("@")[2]


def from_url(url: str, target: Path, description: str) -> None:
    """Download to `target`, after whatever it already holds."""
    _retrying(partial(_continue, url, target, description), host_of(url), target)


def from_kaggle(data_set: str, member: str, target: Path) -> None:
    """Download a public data set through kagglehub, which needs no account, and keep one of its files."""
    staging = target.with_name(f"{target.name}.kaggle")
    with _kagglehub_cache(staging), _time_limit(), redirect_stdout(sys.stderr):  # It chats on stdout.
        import kagglehub
        from kagglehub.exceptions import BackendError, DataCorruptionError

        logging.getLogger("kagglehub").setLevel(logging.WARNING)
        try:
            folder = _retrying(partial(kagglehub.dataset_download, data_set), "Kaggle", staging)
        except (BackendError, DataCorruptionError, ValueError, zipfile.BadZipFile, tarfile.TarError) as error:
            shutil.rmtree(staging, ignore_errors=True)
            raise Failed(f"kagglehub failed ({str(error).strip().splitlines()[0][:200]})") from error
    try:
        if not Path(folder, member).is_file():
            raise Failed(f"Kaggle's data set has no {member}")
        shutil.copyfile(Path(folder, member), target)  # In a hosted notebook, the folder is read-only.
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _time_limit() -> Iterator[None]:
    """kagglehub makes its API's requests with no time limit, and has no way to set one."""
    send = HTTPAdapter.send

    def limited(*arguments: Any, **options: Any) -> requests.Response:
        options["timeout"] = (_CONNECT_SECONDS, _READ_SECONDS)
        return send(*arguments, **options)

    HTTPAdapter.send = limited  # type: ignore[method-assign]
    try:
        yield
    finally:
        HTTPAdapter.send = send  # type: ignore[method-assign]


@contextmanager
def _kagglehub_cache(folder: Path) -> Iterator[None]:
    # kagglehub resumes only in its own cache: it refuses an `output_dir` that holds part of a download.
    before = os.environ.get("KAGGLEHUB_CACHE")
    os.environ["KAGGLEHUB_CACHE"] = str(folder)
    try:
        yield
    finally:
        del os.environ["KAGGLEHUB_CACHE"]
        if before is not None:
            os.environ["KAGGLEHUB_CACHE"] = before


def _continue(url: str, target: Path, description: str) -> None:
    held = _bytes_in(target)
    # A range counts the bytes as they are sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
    with requests.get(url, headers=headers, stream=True, timeout=(_CONNECT_SECONDS, _READ_SECONDS)) as answer:
        if held and answer.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # Nothing is left to send.
        answer.raise_for_status()
        resumed = answer.status_code == HTTPStatus.PARTIAL_CONTENT
        left = int(answer.headers.get("Content-Length", 0))
        with (
            target.open("ab" if resumed else "wb") as file,
            progress(f"{description} (kB)", left // 1000 or None) as advance,
        ):
            for chunk in answer.iter_content(_CHUNK_BYTES):
                advance(file.write(chunk) / 1000)


def _retrying(attempt: Callable[[], T], host: str, kept: Path) -> T:
    """Try until `_RETRY` gives up. An attempt that got further than any before it is not counted."""
    retry, furthest = _RETRY.new(total=0) if host in _silent_hosts else _RETRY, _bytes_in(kept)
    _silent_hosts.discard(host)
    while True:
        try:
            return attempt()
        except requests.RequestException as error:
            answer = error.response
            status = None if answer is None else answer.status_code
            failure = Failed(f"{host} {_what_happened(error, status)}", status)
            lasting = isinstance(error, ValueError | requests.exceptions.SSLError)
            if lasting or (status and not retry.is_retry("GET", status)):
                raise failure from error
            if (held := _bytes_in(kept)) > furthest:
                retry, furthest = _RETRY, held
            try:
                retry = retry.increment("GET", error=error)
                retry.sleep(None if answer is None else answer.raw)
            except HTTPError:
                if status is None:
                    _silent_hosts.add(host)
                raise failure from error


def _what_happened(error: requests.RequestException, status: int | None) -> str:
    if status:
        return f"answered {status}"
    if isinstance(error, requests.exceptions.SSLError):
        return "could not be reached securely (behind a proxy, set REQUESTS_CA_BUNDLE)"
    return "could not be reached or broke off"


def _bytes_in(path: Path) -> int:
    return sum(each.stat().st_size for each in (path, *path.rglob("*")) if each.is_file())

"""Whether a file is what its checksum says, without reading a large one every time."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from wordweft.files import cache_folder

_REMEMBER_ABOVE_BYTES = 20_000_000


def fingerprint(path: Path) -> str:
    """A name for a file as it is now, which changes when the file does, without reading it."""
    status = path.stat()
    identity = (str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]


def intact(path: Path, accepted: Sequence[str]) -> bool:
    """Whether the file has one of these checksums, if any is given."""
    algorithms = dict.fromkeys(checksum.partition(":")[0] for checksum in accepted)
    return not accepted or any(f"{name}:{_digest(path, name)}" in accepted for name in algorithms)


def verified(path: Path, accepted: Sequence[str]) -> bool:
    """Like `intact`, but a large file is read again only once it has been written to, moved or replaced."""
    if not accepted or path.stat().st_size <= _REMEMBER_ABOVE_BYTES:
        return intact(path, accepted)
    expected = hashlib.sha256(ascii(list(accepted)).encode()).hexdigest()[:32]
    stamp = cache_folder() / "verified" / f"{fingerprint(path)}-{expected}"
    if stamp.exists():
        return True
    if not intact(path, accepted):
        return False
    with suppress(OSError):  # A read-only cache only costs time.
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()
    return True


def _digest(path: Path, algorithm: str) -> str:
    prefix = b""
    if algorithm == "git-blob":
        algorithm, prefix = "sha1", b"blob %d\0" % path.stat().st_size
    digest = hashlib.new(algorithm, prefix, usedforsecurity=False)
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: digest).hexdigest()

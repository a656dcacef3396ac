"""Finding a catalogue entry's files: on this machine, or else by a verified download."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from wordweft.datasets.catalogue import SAMPLE_FOLDER, File, Resource, entry, stand_ins
from wordweft.datasets.integrity import intact, verified
from wordweft.errors import UserError, warn
from wordweft.files import cache_folder

_LARGE_BYTES = 20_000_000
_MOST_LISTED = 5
_announced: set[Path] = set()


class Unavailable(UserError):
    """A file is not on this machine and could not be downloaded."""


def offline() -> bool:
    """Whether `WORDWEFT_OFFLINE` forbids downloads."""
    return os.environ.get("WORDWEFT_OFFLINE", "").lower() not in ("", "0", "false", "no")


def mirror() -> str | None:
    """`WORDWEFT_MIRROR`: a web server laid out like `WORDWEFT_DATA`, asked in place of the publishers."""
    address = os.environ.get("WORDWEFT_MIRROR", "").strip().rstrip("/")
    if address and not address.lower().startswith(("http://", "https://")):
        raise UserError(
            f"WORDWEFT_MIRROR is {address!r}, but it must start with http:// or https://. "
            "For a folder, set WORDWEFT_DATA."
        )
    return address or None


def data_folder() -> Path | None:
    """`WORDWEFT_DATA`, which is only ever read."""
    folder = os.environ.get("WORDWEFT_DATA")
    return Path(folder).expanduser() if folder else None


def downloads_folder() -> Path:
    """`WORDWEFT_DOWNLOADS`, or else a part of the cache."""
    return Path(os.environ.get("WORDWEFT_DOWNLOADS") or cache_folder() / "data").expanduser()


def is_local(name: str) -> bool:
    """Whether all of an entry's files are on this machine. `locate` also verifies them."""
    resource = entry(name)
    return resource.bundled or all(_local(file) for file in resource.files)


def readable_size(size: float) -> str:
    if size >= 999.5e6:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 999.5e3 else f"{size / 1e3:.0f} kB"


def announce(names: Iterable[str]) -> int:
    """Say on stderr how much of these entries has to be downloaded, and check that the disk has room for it.

    Returns:
        About how many bytes will be fetched. Files that are here do not count, and offline none does.
    """
    wanted = {name: absent for name in names if (absent := _to_fetch(entry(name)))}
    files = {file.path: file for absent in wanted.values() for file in absent}.values()
    if not files:
        return 0
    size = sum(max(file.size - _held(file), 0) for file in files)
    room = size + sum(file.unpacked for file in files)
    folder = downloads_folder().absolute()
    free = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
    listed = ", ".join(wanted)
    if room > free:
        raise UserError(
            f"Fetching {listed} needs about {readable_size(room)} in {folder}, "
            f"and {readable_size(free)} is free.\n"
            "Make room, or set WORDWEFT_CACHE to a folder on a larger disk."
        )
    targets = {folder / file.path for file in files}
    if not targets <= _announced:
        _announced.update(targets)
        print(
            f"Downloading about {readable_size(size)} ({listed}) to {folder}. "
            f"It needs about {readable_size(room)} of the {readable_size(free)} free.",
            file=sys.stderr,
            flush=True,
        )
    return size


def locate(name: str) -> list[Path]:
    """The verified paths of an entry's files, in the catalogue's order. Missing ones are downloaded.

    Raises:
        Unavailable: A file cannot be had. The message says how to supply it.
    """
    resource = entry(name)
    if resource.bundled:
        return [SAMPLE_FOLDER / file.path for file in resource.files]
    if sum(file.size for file in _to_fetch(resource)) >= _LARGE_BYTES:
        announce([name])
    return [_located(resource, file) for file in resource.files]


def _located(resource: Resource, file: File) -> Path:
    path = _local(file)
    if path is None:
        return _download(resource, file)
    if _verified(path, file):
        return path
    if not offline() and path in _paths(downloads_folder(), file):
        warn(f"{path} is damaged, so it is downloaded again.")
        return _download(resource, file)
    raise UserError(
        f"{path} has the wrong checksum for {resource.name!r}: it is damaged, or another version.\n"
        f"Delete it to have it downloaded again. Expected {' or '.join(file.accepted)}."
    )


def _paths(folder: Path, file: File) -> list[Path]:
    return [folder / form.path for form in file.forms]


def _local(file: File) -> Path | None:
    for folder in filter(None, (data_folder(), downloads_folder())):
        for path in _paths(folder, file):
            if path.is_file():
                return path
    # These folders are other programs' too, so another version there is no mistake of the user's.
    return next((path for path in _nltk_paths(file) if path.is_file() and _verified(path, file)), None)


def _nltk_paths(file: File) -> Iterator[Path]:
    for root in filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep)):
        for form in file.forms:
            if form.path.startswith("nltk_data/"):
                yield Path(root, form.path.removeprefix("nltk_data/")).expanduser()


def _verified(path: Path, file: File) -> bool:
    try:
        return verified(path, file.accepted)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error


def _to_fetch(resource: Resource) -> list[File]:
    return [] if resource.bundled or offline() else [file for file in resource.files if not _local(file)]


def _partial(file: File) -> Path:
    """Where a download grows. The name is fixed, so that the next run resumes it."""
    target = downloads_folder() / file.path
    return target.with_name(f".{target.name}.partial")


def _held(file: File) -> int:
    return _partial(file).stat().st_size if _partial(file).is_file() else 0


def _unavailable(resource: Resource, file: File, cause: str) -> Unavailable:
    if file.kaggle:
        source = f"Sign in at {file.address}, download and unpack it, and put {file.kaggle[1]!r}"
    else:
        source = f"Get it from {file.url} and put it"
    # Not in the cache, which may be deleted at any time.
    own = data_folder()
    place = own / file.path if own else f"{file.path} in a folder of your own, named in WORDWEFT_DATA"
    message = (
        f"{resource.name!r} needs {file.path}, which is not on this machine{cause}.\n{source} at {place}."
    )
    others = [
        f"{each.path} from {each.address}" for each in resource.files if each != file and not _local(each)
    ]
    if others:
        listed = others if len(others) <= _MOST_LISTED else [others[0], "and so on, up to", others[-1]]
        message += "\n  ".join(["\nIt also needs these, in the same way:", *listed])
    for stand_in in stand_ins(resource.name):
        if is_local(stand_in.name):
            return Unavailable(
                f"{message}\nThe stand-in {stand_in.name!r} is here: --scale cpu uses it, "
                "but --scale paper refuses stand-ins."
            )
    return Unavailable(message)


def _download(resource: Resource, file: File) -> Path:
    if offline():
        raise _unavailable(resource, file, ", and WORDWEFT_OFFLINE forbids a download")
    from wordweft.datasets.transfer import Failed

    target = downloads_folder() / file.path
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(f".{target.name}.lock")):
            paths = _paths(downloads_folder(), file)
            for path in paths:
                if path.is_file() and _verified(path, file):
                    return path  # Another process fetched it while this one waited.
            fetched = _fetch_any_form(file)
            for damaged in set(paths) - {fetched}:
                damaged.unlink(missing_ok=True)
            return fetched
    except Failed as failure:
        kept = " (what did arrive is kept, and the next run resumes)" if _held(file) else ""
        raise _unavailable(resource, file, f", and {failure}{kept}") from failure
    except OSError as error:
        raise UserError(
            f"Cannot write {target}: {error.strerror}. Set WORDWEFT_CACHE to a writable folder with room."
        ) from error


def _fetch_any_form(file: File) -> Path:
    """A mirror holds whichever form its owner has."""
    from wordweft.datasets.transfer import Failed

    *earlier, last = file.forms if mirror() else (file,)
    for form in earlier:
        try:
            return _fetch(form, file.accepted)
        except Failed as failure:
            if failure.status not in (403, 404):  # Object stores say 403 for what they lack.
                raise
    return _fetch(last, file.accepted)


def _fetch(file: File, accepted: list[str]) -> Path:
    from wordweft.datasets import transfer

    partial = _partial(file)
    partial.parent.mkdir(parents=True, exist_ok=True)
    url = f"{mirror()}/{quote(file.path)}" if mirror() else file.url
    if url is None:
        assert file.kaggle
        transfer.from_kaggle(*file.kaggle, partial)
    else:
        inherited = _held(file)
        transfer.from_url(url, partial, f"Downloading {file.path}")
        if not intact(partial, accepted):
            partial.unlink()
            if inherited:  # The fault may be in what an earlier run left.
                return _fetch(file, accepted)
            raise transfer.Failed(
                f"what {transfer.host_of(url)} sent has the wrong checksum, and was discarded"
            )
    with partial.open("rb+") as written:
        os.fsync(written.fileno())
    return partial.replace(downloads_folder() / file.path)

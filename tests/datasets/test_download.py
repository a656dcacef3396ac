"""Downloads are tried only against a server that the test starts on the loopback interface."""

import hashlib
import io
import json
import os
import random
import re
import shutil
import socket
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from wordweft import UserError, WordweftWarning, progress
from wordweft.datasets import catalogue, download, integrity, transfer
from wordweft.datasets.catalogue import File, Resource
from wordweft.datasets.download import locate

BODY = b"hello\n"
SHA256 = "sha256:5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"
MD5 = "md5:b1946ac92492d2347c6235b4d2611184"
GIT_BLOB = "git-blob:ce013625030ba8dba906f756967f9e9ca394464a"  # echo hello | git hash-object --stdin


LARGE = random.Random(0).randbytes(5 << 19)


def checksum_of(body):
    return f"sha256:{hashlib.sha256(body).hexdigest()}"


class Handler(BaseHTTPRequestHandler):
    """Serves `files`, with ranges. A request first uses up one of `faults`: a status, or ("cut", bytes)."""

    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.honours_ranges else 0
        server.starts.append(start)
        fault = server.faults.pop(0) if server.faults else ("cut", 0 if self.path == "/cut" else None)
        body = server.files.get(self.path)
        if isinstance(fault, int):
            return self.answer(fault, **server.fault_headers)
        if body is None or start >= len(body):
            return self.answer(404 if body is None else 416)
        ranges = {"Accept-Ranges": "bytes"} if server.honours_ranges else {}
        return self.answer(206 if start else 200, body[start:], fault[1], **ranges)

    def do_POST(self):
        """Kaggle's API, which names the newest version and then redirects to the archive."""
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(
            (request["ownerSlug"], request["datasetSlug"], self.headers["Authorization"])
        )
        if self.server.stalls:
            self.server.stalls -= 1
            return self.server.ended.wait(60)
        if self.server.refusal:
            return self.answer(self.server.refusal)
        if self.path.endswith("/GetDataset"):
            return self.answer(200, b'{"currentVersionNumber": 3}', **{"Content-Type": "application/json"})
        return self.answer(302, Location=f"{self.server.url}/archive.zip")

    def answer(self, status, body=b"", cut=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body[:cut])
        if cut is not None and self.server.hangs:
            self.server.ended.wait(60)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files = {"/good": BODY, "/other": b"other\n", "/cut": BODY, "/large": LARGE}
        server.asked, server.starts, server.faults, server.calls = [], [], [], []
        server.stalls, server.hangs, server.ended = 0, False, threading.Event()
        server.honours_ranges, server.refusal, server.fault_headers = True, None, {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.ended.set()
        server.shutdown()


@pytest.fixture
def waits(monkeypatch):
    """The seconds that would have been slept between tries."""
    seconds = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=seconds.append, time=time.time))
    return seconds


@pytest.fixture
def declare(monkeypatch, tmp_path, waits):
    """Allow downloads, with a catalogue that holds only what the test declares."""
    monkeypatch.setattr(catalogue, "CATALOGUE", {})
    monkeypatch.setattr(transfer, "_silent_hosts", set())
    monkeypatch.delenv("WORDWEFT_OFFLINE")
    for variable in ("NLTK_DATA", "WORDWEFT_MIRROR"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("WORDWEFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("WORDWEFT_DATA", str(tmp_path / "data"))
    (tmp_path / "data").mkdir()

    def declare(url=None, checksum=SHA256, path="file.txt", name="toy", other=None, **more):
        about = {field: more.pop(field) for field in ("stands_in_for",) if field in more}
        files = (File(path, checksum, url, other, **more),)
        catalogue.CATALOGUE[name] = Resource(name, "Toy", "corpus", files, "MIT", "None", **about)
        return tmp_path / "cache" / "data" / path

    return declare


def visible_files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]


@pytest.mark.parametrize("checksum", [SHA256, MD5, GIT_BLOB])
def test_a_file_is_downloaded_once_into_the_cache(declare, server, tmp_path, checksum):
    target = declare(f"{server.url}/good", checksum, "folder/file.txt")
    assert locate("toy") == locate("toy") == [target]
    assert target.read_bytes() == BODY
    assert server.asked == ["/good"]
    assert not list((tmp_path / "data").iterdir())


def test_the_data_folder_comes_before_the_cache(declare, server, tmp_path):
    target = declare(f"{server.url}/good")
    target.parent.mkdir(parents=True)
    for path in (target, tmp_path / "data/file.txt"):
        path.write_bytes(BODY)
    assert locate("toy") == [tmp_path / "data/file.txt"]
    assert not server.asked


@pytest.mark.parametrize("checksum", [SHA256, MD5, GIT_BLOB])
def test_a_download_with_the_wrong_checksum_is_discarded(declare, server, tmp_path, checksum):
    declare(f"{server.url}/other", checksum)
    with pytest.raises(UserError, match="wrong checksum"):
        locate("toy")
    assert not visible_files(tmp_path)


@pytest.mark.parametrize(("address", "cause"), [("cut", "broke off"), ("gone", "answered 404")])
def test_a_failed_download_says_which_file_goes_where(declare, server, tmp_path, address, cause):
    target = declare(f"{server.url}/{address}")
    with pytest.raises(download.Unavailable, match=cause) as error:
        locate("toy")
    assert str(tmp_path / "data" / target.name) in str(error.value)
    assert f"{server.url}/{address}" in str(error.value)
    assert len(str(error.value).splitlines()) == 2
    assert not target.exists()


def test_a_file_fetched_by_hand_is_never_sent_to_the_cache(declare, server, tmp_path, monkeypatch):
    declare(f"{server.url}/gone")
    monkeypatch.delenv("WORDWEFT_DATA")
    with pytest.raises(download.Unavailable, match="a folder of your own, named in WORDWEFT_DATA") as error:
        locate("toy")
    assert str(tmp_path / "cache") not in str(error.value)


@pytest.mark.parametrize(("count", "named"), [(2, "0"), (4, "023"), (9, "028")])
def test_the_error_names_the_other_files_that_are_absent(declare, tmp_path, monkeypatch, count, named):
    files = tuple(File(f"part{number}", SHA256, f"http://127.0.0.1/{number}") for number in range(count))
    catalogue.CATALOGUE["toy"] = Resource("toy", "Toy", "corpus", files, "MIT", "None")
    (tmp_path / "data" / "part1").write_bytes(BODY)
    monkeypatch.setenv("WORDWEFT_OFFLINE", "1")
    with pytest.raises(UserError) as raised:
        locate("toy")
    assert "".join(re.findall(r"http://127.0.0.1/(\d)", str(raised.value))) == named


def test_a_refused_connection_is_a_user_error(declare):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        declare(f"http://127.0.0.1:{silent.getsockname()[1]}/good")
        with pytest.raises(download.Unavailable, match="could not be reached"):
            locate("toy")


def test_offline_makes_no_request(declare, server, monkeypatch):
    declare(f"{server.url}/good")
    monkeypatch.setenv("WORDWEFT_OFFLINE", "1")
    with pytest.raises(download.Unavailable, match="WORDWEFT_OFFLINE"):
        locate("toy")
    assert not server.asked


def test_a_local_file_with_the_wrong_checksum_is_named_and_kept(declare, server, tmp_path):
    declare(f"{server.url}/good")
    path = tmp_path / "data/file.txt"
    path.write_bytes(b"edited")
    with pytest.raises(UserError, match="wrong checksum") as error:
        locate("toy")
    assert str(path) in str(error.value)
    assert path.read_bytes() == b"edited"


def test_other_packaging_is_accepted_without_changing_the_key(declare, tmp_path):
    declare(other=f"sha256:{hashlib.sha256(b'repacked').hexdigest()}")
    (tmp_path / "data/file.txt").write_bytes(b"repacked")
    assert locate("toy") == [tmp_path / "data/file.txt"]
    assert catalogue.entry("toy").checksums == (SHA256,)


def test_a_large_file_is_read_again_only_when_it_changes(declare, tmp_path, monkeypatch):
    declare()
    path = tmp_path / "data/file.txt"
    path.write_bytes(BODY)
    reads, matches = [], integrity._digest
    monkeypatch.setattr(integrity, "_REMEMBER_ABOVE_BYTES", 0)
    monkeypatch.setattr(integrity, "_digest", lambda *given: reads.append(given) or matches(*given))
    assert locate("toy") == locate("toy")
    assert len(reads) == 1
    path.write_bytes(b"jello\n")
    os.utime(path, (1, 1))
    with pytest.raises(UserError, match="wrong checksum"):
        locate("toy")


def test_workers_that_want_one_file_download_it_once(declare, server):
    target = declare(f"{server.url}/good")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(locate, ["toy"] * 4)) == [[target]] * 4
    assert server.asked == ["/good"]


def test_a_download_shows_its_progress(declare, server, monkeypatch, capsys):
    declare(f"{server.url}/large", checksum=None)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    with progress.show_progress():
        locate("toy")
    assert "file.txt (kB): 66 of 2,621" in capsys.readouterr().err


def test_an_unusable_cache_names_the_variable(declare, server, tmp_path):
    declare(f"{server.url}/good")
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(UserError, match="WORDWEFT_CACHE"):
        locate("toy")


def test_the_error_for_an_original_mentions_a_stand_in_that_is_here(declare, server, tmp_path):
    declare(f"{server.url}/absent")
    declare(name="toy-sample", path="sample.txt", stands_in_for="toy")
    with pytest.raises(UserError, match="answered 404") as error:
        locate("toy")
    assert "stand-in" not in str(error.value)
    (tmp_path / "data/sample.txt").write_bytes(BODY)
    with pytest.raises(UserError, match=r"'toy-sample' is here.*paper refuses stand-ins"):
        locate("toy")


def test_nltk_data_serves_only_the_declared_version(declare, tmp_path, monkeypatch):
    declare(path="nltk_data/corpora/toy.zip")
    for folder, body in (("old", b"another version"), ("new", BODY)):
        (tmp_path / folder / "corpora").mkdir(parents=True)
        (tmp_path / folder / "corpora/toy.zip").write_bytes(body)
    monkeypatch.setenv("NLTK_DATA", f"{tmp_path / 'old'}{os.pathsep}{tmp_path / 'new'}")
    assert locate("toy") == [tmp_path / "new/corpora/toy.zip"]


def test_a_busy_server_is_asked_again_after_growing_waits(declare, server, waits):
    target = declare(f"{server.url}/good")
    server.faults = [503, 500, 429, 502]
    assert locate("toy") == [target]
    assert waits == [1, 2, 4]  # The first retry is at once.


def test_retries_end_and_a_refusal_gets_none(declare, server):
    declare(f"{server.url}/good")
    server.faults = [503] * 5 + [403]
    with pytest.raises(download.Unavailable, match="answered 503"):
        locate("toy")
    assert len(server.asked) == 5
    with pytest.raises(download.Unavailable, match="answered 403"):
        locate("toy")
    assert len(server.asked) == 6


def test_the_wait_that_a_server_asks_for_is_kept_to_a_minute(declare, server, waits):
    declare(f"{server.url}/good")
    server.faults, server.fault_headers = [429], {"Retry-After": 3600}
    locate("toy")
    assert waits == [60]


def test_a_host_that_stayed_silent_is_not_waited_for_twice(declare, server):
    declare(f"{server.url}/cut")
    for asked in (5, 6):
        with pytest.raises(download.Unavailable):
            locate("toy")
        assert len(server.asked) == asked


def test_a_transfer_that_keeps_breaking_goes_on_from_where_it_was(declare, server):
    target = declare(f"{server.url}/large", checksum_of(LARGE))
    server.faults = [("cut", 1 << 18)] * 8
    assert locate("toy") == [target]
    assert server.starts == [step << 18 for step in range(9)]
    assert target.read_bytes() == LARGE


def test_a_server_without_ranges_sends_it_all_again(declare, server):
    target = declare(f"{server.url}/large", checksum_of(LARGE))
    server.faults, server.honours_ranges = [("cut", 1 << 18)], False
    assert locate("toy") == [target]
    assert len(server.asked) == 2


def test_the_next_run_resumes_what_this_one_could_not_finish(declare, server):
    target = declare(f"{server.url}/large", checksum_of(LARGE), size=len(LARGE))
    server.faults = [("cut", 1 << 20), 404]
    with pytest.raises(download.Unavailable, match="the next run resumes"):
        locate("toy")
    assert not download.is_local("toy")
    assert download.announce(["toy"]) == len(LARGE) - (1 << 20)
    assert locate("toy") == [target]
    assert server.starts == [0, 1 << 20, 1 << 20]


@pytest.mark.parametrize(("left", "starts"), [(BODY, [6]), (b"je", [2, 0]), (b"far too long", [12, 0])])
def test_whatever_a_killed_run_left_the_file_ends_right(declare, server, tmp_path, left, starts):
    target = declare(f"{server.url}/good")
    target.parent.mkdir(parents=True)
    target.with_name(".file.txt.partial").write_bytes(left)
    assert locate("toy")[0].read_bytes() == BODY
    assert (server.starts, visible_files(tmp_path)) == (starts, [target])


def test_a_download_that_was_damaged_later_is_fetched_again(declare, server, monkeypatch):
    target = declare(f"{server.url}/good")
    locate("toy")
    target.write_bytes(b"jello\n")
    with pytest.warns(WordweftWarning, match="downloaded again"):
        assert locate("toy")[0].read_bytes() == BODY
    target.write_bytes(b"jello\n")
    monkeypatch.setenv("WORDWEFT_OFFLINE", "1")
    with pytest.raises(UserError, match="wrong checksum"):
        locate("toy")


def test_the_total_is_announced_once_and_counts_each_missing_file_once(declare, server, tmp_path, capsys):
    url = f"{server.url}/good"
    declare(url, size=30_000_000, unpacked=5_000_000)
    declare(url, size=30_000_000, unpacked=5_000_000, name="twin")
    declare(url, path="second.txt", name="second", size=12_000_000)
    declare(url, path="here.txt", name="here", size=10**9)
    (tmp_path / "data/here.txt").write_bytes(BODY)
    assert download.announce(catalogue.CATALOGUE) == 42_000_000
    assert not server.asked
    locate("toy")
    (line,) = capsys.readouterr().err.splitlines()
    assert re.match(r"Downloading about 42 MB \(toy, twin, second\) to .* needs about 47 MB of the", line)


def test_a_large_download_announces_itself(declare, server, capsys):
    declare(f"{server.url}/good", size=30_000_000)
    locate("toy")
    assert "about 30 MB (toy)" in capsys.readouterr().err


def test_a_download_that_the_disk_cannot_hold_is_not_begun(declare, server, monkeypatch):
    declare(f"{server.url}/good", size=1_700_000_000, unpacked=3_700_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2 * 10**9))
    with pytest.raises(UserError, match=r"needs about 5\.4 GB .* 2\.0 GB is free.\n.*WORDWEFT_CACHE"):
        locate("toy")
    assert not server.asked
    monkeypatch.setenv("WORDWEFT_OFFLINE", "1")
    assert download.announce(["toy"]) == 0


def test_a_mirror_replaces_the_publisher_and_may_hold_another_form(declare, server, monkeypatch, tmp_path):
    unpacked = File("a folder/toy.txt", checksum_of(b"unpacked"))
    declare(f"{server.url}/good", path="toy.zip", equivalents=(unpacked,))
    monkeypatch.setenv("WORDWEFT_MIRROR", f"{server.url}/mirror/")
    with pytest.raises(download.Unavailable, match="answered 404"):
        locate("toy")
    server.files["/mirror/a%20folder/toy.txt"] = b"unpacked"
    assert locate("toy") == locate("toy") == [tmp_path / "cache/data/a folder/toy.txt"]
    assert server.asked == ["/mirror/toy.zip", "/mirror/a%20folder/toy.txt"] * 2


def test_a_mirror_is_checked_like_any_source(declare, server, monkeypatch):
    declare(path="other")
    monkeypatch.setenv("WORDWEFT_MIRROR", server.url.replace("//", "//me:secret@"))
    with pytest.raises(download.Unavailable, match="wrong checksum") as error:
        locate("toy")
    assert "secret" not in str(error.value)
    monkeypatch.setenv("WORDWEFT_MIRROR", "/a/folder")
    with pytest.raises(UserError, match="For a folder, set WORDWEFT_DATA"):
        locate("toy")


def test_nltk_data_may_hold_a_package_unpacked(declare, tmp_path, monkeypatch):
    unpacked = File("nltk_data/models/toy/toy.txt", checksum_of(b"unpacked"))
    declare(path="nltk_data/models/toy.zip", equivalents=(unpacked,))
    (tmp_path / "nltk/models/toy").mkdir(parents=True)
    (tmp_path / "nltk/models/toy/toy.txt").write_bytes(b"unpacked")
    monkeypatch.setenv("NLTK_DATA", str(tmp_path / "nltk"))
    assert locate("toy") == [tmp_path / "nltk/models/toy/toy.txt"]


@pytest.fixture
def kaggle(declare, server, monkeypatch, tmp_path):
    """A data set on the test's server, to which the real kagglehub is pointed, with no account."""
    from kagglesdk import kaggle_env

    for variable in [name for name in os.environ if name.startswith(("KAGGLE", "COLAB", "TBE_"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr("kagglehub.clients.get_kaggle_credentials", lambda: None)
    monkeypatch.setitem(kaggle_env._env_to_endpoint, kaggle_env.KaggleEnv.PROD, server.url)
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("A Folder/train.txt", LARGE)
        files.writestr("A Folder/test.txt", BODY)
    server.files["/archive.zip"] = archive.getvalue()
    return declare(checksum=None, path="toy/train.txt", kaggle=("someone/toys", "A Folder/train.txt"))


def test_kaggle_needs_no_account_and_resumes(kaggle, server, tmp_path, capsys):
    server.faults = [("cut", 1 << 20)]
    assert locate("toy") == [kaggle]
    assert kaggle.read_bytes() == LARGE
    assert set(server.calls) == {("someone", "toys", None)}
    assert server.starts[-1] == 1 << 20
    assert visible_files(tmp_path) == [kaggle]
    assert capsys.readouterr().out == ""
    assert "KAGGLEHUB_CACHE" not in os.environ


def test_a_stalled_kaggle_download_times_out_and_is_tried_again(kaggle, server, monkeypatch):
    monkeypatch.setattr(transfer, "_READ_SECONDS", 0.3)
    server.stalls = 5  # The API takes the request and never answers.
    with pytest.raises(download.Unavailable, match="Kaggle could not be reached or broke off"):
        locate("toy")
    assert len(server.calls) == 5

    transfer._silent_hosts.clear()
    monkeypatch.setattr(transfer, "_READ_SECONDS", 1)
    server.stalls, server.hangs, server.faults = 1, True, [("cut", 1 << 20)]  # Then the archive stops midway.
    assert locate("toy")[0].read_bytes() == LARGE
    assert server.starts[-1] == 1 << 20


@pytest.mark.parametrize(
    ("refusal", "archive", "cause"),
    [
        (403, None, "Kaggle answered 403"),
        (None, b"<html>Sign in</html>", "kagglehub failed"),
        (None, b"PK\x05\x06" + bytes(18), "has no A Folder/train.txt"),
    ],
)
def test_when_kaggle_refuses_the_error_says_how_to_supply_the_file(kaggle, server, refusal, archive, cause):
    server.refusal, server.files["/archive.zip"] = refusal, archive
    with pytest.raises(download.Unavailable, match=cause) as error:
        locate("toy")
    _, remedy = str(error.value).splitlines()
    assert all(part in remedy for part in ("kaggle.com/datasets/someone/toys", "A Folder", "toy/train.txt"))
    assert not download.is_local("toy")

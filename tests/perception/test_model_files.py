import dataclasses
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pooch
import pytest

from stochnet import StochnetError
from stochnet.perception.model_files import YOLOX_NANO
from stochnet.perception.yolox import Detector

CONTENT = b"weights" * 1000


class Maker(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"/cut": CONTENT[:100], "/other": CONTENT.upper()}.get(self.path, CONTENT))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Maker) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def served(server, tmp_path, monkeypatch):
    """Makes a model file whose maker is the test's own server, and whose cache is empty."""
    monkeypatch.delenv("STOCHNET_MODELS")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / name)
    sha256 = hashlib.sha256(CONTENT).hexdigest()
    return lambda path: dataclasses.replace(
        YOLOX_NANO, url=f"http://127.0.0.1:{server.server_port}/{path}", sha256=sha256
    )


def test_a_file_is_fetched_once_and_again_if_it_is_damaged(served, server):
    file = served("model")
    assert file.path().read_bytes() == file.path().read_bytes() == CONTENT
    assert len(server.requests) == 1
    file.path().write_bytes(b"damaged")
    assert file.path().read_bytes() == CONTENT


@pytest.mark.parametrize(("path", "cause"), [("gone", "could not be fetched"), ("cut", ""), ("other", "wrong SHA-256")])
def test_a_failure_keeps_nothing_and_says_what_to_put_where(served, tmp_path, path, cause):
    file = served(path)
    with pytest.raises(StochnetError, match=f"yolox_nano.onnx .*{cause}") as failure:
        file.path()
    assert file.url in str(failure.value) and str(tmp_path / "stochnet") in str(failure.value)
    assert not list(tmp_path.glob("stochnet/*"))


def test_without_a_network_the_advice_works(served, server, tmp_path):
    file = served("model")
    server.shutdown()
    server.server_close()
    with pytest.raises(StochnetError, match="could not be fetched"):
        file.path()
    (tmp_path / "stochnet/yolox_nano.onnx").write_bytes(CONTENT)
    assert file.path().read_bytes() == CONTENT


def test_a_given_file_or_folder_is_used_and_nothing_is_fetched(served, server, tmp_path, monkeypatch):
    file, own = served("model"), tmp_path / "yolox_nano.onnx"
    monkeypatch.setenv("STOCHNET_MODELS", str(tmp_path))
    for given in (None, own):
        with pytest.raises(StochnetError, match=file.url):
            file.path(given)
    own.write_bytes(b"the user's own")
    assert file.path() == file.path(own) == own
    assert not server.requests


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_file_that_is_no_detector_is_refused(tmp_path, content):
    (tmp_path / "wrong.onnx").write_bytes(content)
    with pytest.raises(StochnetError, match="is not a YOLOX model"):
        Detector(tmp_path / "wrong.onnx")(np.zeros((32, 32, 3), np.uint8))

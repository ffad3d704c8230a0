import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from stochnet.core.errors import StochnetError
from stochnet.core.options import InputOptions
from stochnet.readers import read_source


class Folder:
    """A fresh working directory, with short ways to write files into it and read them."""

    def write(self, name, content):
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, path, **options):
        return read_source(Path(path), InputOptions.given(**options))

    def clip(self, path, **options):
        (clip,) = self.read(path, **options).clips
        return clip

    def table(self, content, name="tracks.csv", **options):
        return self.clip(self.write(name, content), **options)

    def ways_out(self, path, match=None, **options):
        """The options that a refusal offers, as a shell would pass them on."""
        with pytest.raises(StochnetError, match=match) as refusal:
            self.read(path, **options)
        offers = re.findall(r"(?m)^  If .*, use --(columns|format) (.*)$", str(refusal.value))
        return [{option: shlex.split(value)[0]} for option, value in offers]

    @staticmethod
    def centre(k, frame):
        """Where the tests' object k is in a frame."""
        return np.array([40 + 80 * k + frame, 60 + 50 * k + frame / 2])

    def assert_three_objects(self, clip, frames, first=0):
        """Row i of track k is at `centre(k, first + i)`."""
        assert [len(track.frames) for track in clip.tracks] == [frames] * 3
        for k, track in enumerate(clip.tracks):
            expected = [self.centre(k, first + frame) for frame in range(frames)]
            np.testing.assert_allclose(track.points[:, 0], expected, atol=1e-3)
            assert (np.diff(track.frames) == 1).all()


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder()

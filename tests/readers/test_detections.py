"""Files of bare detections, --classes, and pixels that become metres."""

import numpy as np
import pytest

import stochnet
from stochnet.core.errors import StochnetError

FRAMES = 30


def detections(here, row, header=""):
    rows = [row.format(f, *here.centre(k, f)) for f in range(FRAMES) for k in range(3)]
    return header + "\n".join(np.random.default_rng(0).permutation(rows)) + "\n"


@pytest.mark.parametrize(
    ("row", "header"),
    [
        ("{},,{},{},20,30", "frame,id,cx,cy,w,h\n"),
        ("{},{},{},20,30,0.31,car", "frame,cx,cy,w,h,confidence,class\n"),
        ("{},{},{}", "frame,x,y\n"),
    ],
)
def test_detections_are_tracked(here, row, header):
    dataset = here.read(here.write("found.csv", detections(here, row, header)))
    here.assert_three_objects(dataset.clips[0], FRAMES)
    assert "model-labelled" in " ".join(dataset.notes)


def test_a_stray_detection_is_dropped_and_counted(here):
    clip = here.table(detections(here, "{},-1,{},{},20,30,0.9,-1,-1,-1") + "9,-1,900,900,20,30,0.9,-1,-1,-1\n")
    assert (len(clip.tracks), clip.dropped) == (3, {"in no track": 1})


def test_one_repeated_row_is_not_taken_for_detections(here):
    path = here.write("one.csv", "frame,x,y\n" + "".join(f"{f},{f}.5,5.5\n" for f in [*range(20), 7]))
    assert here.ways_out(path, "several rows") == [{"columns": "id=none"}]


def test_sample_writes_the_tracks_that_it_made(here, cli):
    here.write("det.txt", detections(here, "{},-1,{},{},20,30,0.9,-1,-1,-1"))
    assert cli("sample", "det.txt", "--fps", 10).status == 0
    assert len(here.clip("forecasts/det/tracks.csv").tracks) == 3


CLASSES = "frame,id,x,y,class\n" + "".join(
    f"{f},1,{f},0,{'truck' if f < 3 else 'car'}\n{f},2,{f},9,Person\n" for f in range(10)
)


def test_classes_choose_among_a_files_tracks(here):
    clip = here.table(CLASSES, classes="person")
    assert ([track.id for track in clip.tracks], clip.dropped) == (["2"], {"other classes": 10})
    with pytest.raises(StochnetError, match="Choose from: Person, car"):
        here.table(CLASSES, classes="dog")


def test_a_forecast_has_the_class_that_led_at_its_frame(here):
    store = stochnet.prep(here.write("t.csv", CLASSES), fps=5)
    forecast = stochnet.load("tracks").sample(store, at=[5, 6])
    assert forecast.label.tolist() == ["truck", "Person", "car", "Person"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("header", ["frame,id,left,top,w,h", "frame,id,cx,cy,w,h"])
def test_a_homography_takes_the_foot_of_each_box_to_metres(here, sign, header):
    """A camera 2 m above the ground with a focal length of 500 px, whose horizon is at row 100."""
    np.savetxt("H.txt", sign * np.array([[2, 0, -640], [0, 0, 1000], [0, 1, -100]]))
    corner = np.array([20, 40]) if "left" in header else np.array([0, 20])
    feet = np.array([(420, 300), (320, 200), (320, 90)]) - corner
    rows = "".join(f"{f},1,{x},{y},40,40\n" for f, (x, y) in enumerate(feet))
    clip = here.table(f"{header}\n{rows}", homography="H.txt")
    np.testing.assert_allclose(clip.tracks[0].points[:, 0], [(1, 5), (0, 10)])
    assert (clip.units, clip.dropped, clip.tracks[0].boxes) == ("m", {"beyond the horizon": 1}, None)

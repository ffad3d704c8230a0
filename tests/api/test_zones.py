"""`--zones` and `--near` through the commands."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stochnet
from stochnet.core.events import Questions
from stochnet.drawing.alerts import ALARMED
from stochnet.drawing.overlay import Overlay

ROAD = [[300, 0], [400, 0], [400, 200], [300, 200]]


@pytest.fixture
def scene(cli):
    """One walker heads for the road, and one away from it."""
    rows = [
        (frame, id, 200 + way * 2 * frame, y)
        for frame in range(100)
        for id, way, y in (("to", 1, 90), ("away", -1, 99))
    ]
    pd.DataFrame(rows, columns=["frame", "id", "x", "y"]).to_csv("walk.csv", index=False)
    Path("zones.json").write_text(json.dumps({"=road": ROAD}), encoding="utf-16")


def test_sample_writes_events_and_clears_them_away(cli, scene):
    status, out, _ = cli(
        "sample", "walk.csv", "--fps", 10, "--at", "1,30,60", "--zones", "zones.json", "--near", 20, "-o", "a"
    )
    assert status == 0 and str(Path("a/events.csv")) in out
    events = pd.read_csv("a/events.csv")
    assert list(events) == ["source", "last_frame", "track", "event", "target", "probability", "seconds"]
    by_key = events.set_index(["last_frame", "track", "event"])
    soon = by_key.loc[30, "to", "enters"]
    assert soon.target == "'=road" and soon.probability > 0.9 and soon.seconds == pytest.approx(2, abs=0.3)
    assert by_key.loc[60, "to", "enters"].tolist()[-2:] == [1, 0]
    assert by_key.loc[1, "away", "near"].tolist()[1:] == ["to", 1, 0]
    assert (30, "away", "enters") not in by_key.index
    forecast = stochnet.Forecast.load("a/forecast.h5")
    assert forecast.chance_in(ROAD)[(forecast.frame == 30) & (forecast.track == "to")] == pytest.approx(
        soon.probability, 1e-5
    )
    written, table = pd.read_csv("a/forecast.csv"), forecast.to_dataframe()
    pd.testing.assert_frame_equal(
        written.drop(columns=["joint", "class"]), table.drop(columns=["joint", "class"]), check_dtype=False
    )

    assert cli("sample", "walk.csv", "--fps", 10, "-o", "a", "--overwrite").status == 0
    assert not Path("a/events.csv").exists()


def test_evaluate_scores_the_chances_beside_constant_velocity(cli, scene):
    asked = "--data", "walk.csv", "--fps", 10, "--split", "all", "--zones", "zones.json", "--near", 30, "--json"
    rows = {row["name"]: row["metrics"] for row in json.loads(cli("evaluate", "tracks", *asked).out)}
    assert rows["constant-velocity"]["zone_brier"] == rows["constant-velocity"]["near_brier"] == 0
    assert rows["tracks"]["zone_brier"] < 0.01 < 0.3 < rows["still"]["zone_brier"]
    assert rows["tracks"]["zone_calibration"][-1]["happened"] == 1


def test_the_overlay_turns_a_zone_red_before_it_is_entered(scene):
    model, reds = stochnet.load("tracks"), []
    for track in ("to", "away"):
        forecast = model.sample("walk.csv", at=30, fps=10)
        overlay = Overlay((960, 540), questions=Questions({"road": np.array(ROAD, float)}))
        picture = overlay.draw(np.zeros((540, 960, 3), np.uint8), 0, forecast.take(forecast.track == track))
        reds.append((picture[190, 400] == ALARMED).all())
        assert picture[150, 350].any() and not picture[300, 350].any()
    assert reds == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": [[0, 0], [1, 1]]}', "no area"),
        ('{"a": [0, 0, 5, 5]}', "list of corners"),
        ("[[0, 0], [1, 0], [1, 1]]", "a name for each polygon"),
        ('{"a": [], "a": []}', "two zones named 'a'"),
        ('{"a": [[0, 0], [1, 0], [1', "not valid JSON"),
    ],
)
def test_a_wrong_zones_file_is_refused(cli, scene, text, message):
    Path("zones.json").write_text(text)
    status, _, err = cli("sample", "walk.csv", "--fps", 10, "--zones", "zones.json")
    assert status == 2 and message in err and not Path("forecasts").exists()

import json
import random

import numpy as np
import pytest

from stochnet.core.errors import StochnetError
from stochnet.core.options import InputOptions
from stochnet.readers import read_source

MOT = "2,1,100,200,20,40,1,-1,-1,-1\n3,1,110,200,20,40,1,-1,-1,-1\n3,2,300,50,10,30,0,-1,-1,-1\n"
CORNERS = "1,1,100,200,120,240,-1\n2,1,110,205,130,245,-1\n2,2,300,50,310,80,-1\n"
DRONE = "".join(f'5 {frame} 10 {frame + 4} 30 {frame} {int(frame == 1)} 0 1 "Biker"\n' for frame in range(3))
OBSMAT = "".join(f"  {frame:.7e}  1.0000000e+00  8.5 0 3.5 1.6 0 0.1\n" for frame in (780, 786, 792))
XY = "0 1.0 10.5 13.5\n12 1.0 11.5 14.5\n24 1.0 ? ?\n"
TRAJNETPP = "".join(
    json.dumps(record) + "\n"
    for record in [
        {"scene": {"id": 0, "p": 7, "s": 0, "e": 10, "fps": 2.5}},
        {"track": {"f": 0, "p": 7, "x": 1.5, "y": 2}},
        {"track": {"f": 10, "p": 7, "x": 2.5, "y": 3}},
        {"track": {"f": 20, "p": 7, "x": 9, "y": 9, "prediction_number": 0, "scene_id": 0}},
    ]
)
BY_TIME = "Time (s);Track ID;X (m);Y (m)\n0,0;a;1,5;2\n0,1;a;2,5;3\n0,3;a;3,5;4\n0,2;b;0;0\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="tracks.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_source(tmp_path / name, InputOptions.given(**options))

    return read


def rows(dataset):
    (clip,) = dataset.clips
    return {t.id: np.column_stack([t.frames, t.points[:, 0]]).tolist() for t in clip.tracks}


def test_mot_boxes_are_centres_counted_from_frame_one_without_flagged_rows(read):
    dataset = read(MOT)
    (clip,) = dataset.clips
    assert rows(dataset) == {"1": [[2, 110, 220], [3, 120, 220]]}
    assert clip.tracks[0].boxes.tolist() == [[20, 40], [20, 40]]
    assert (dataset.format, clip.first_frame, clip.units, clip.fps) == ("mot", 1, "px", None)
    assert clip.dropped == {"flagged 0": 1}


def test_mot17_ground_truth_has_nine_columns(read):
    assert rows(read("1,1,100,200,20,40,1,1,0.5\n1,2,5,5,9,9,0,7,1\n")) == {"1": [[1, 110, 220]]}


def test_a_mot_file_with_a_frame_zero_counts_from_zero(read, caplog):
    assert read("0" + MOT[1:]).clips[0].first_frame == 0
    assert "frame 0" in caplog.text


def test_mot_with_a_header_is_the_same(read):
    dataset = read("frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + MOT)
    assert rows(dataset) == rows(read(MOT))
    assert (dataset.clips[0].first_frame, dataset.clips[0].units) == (1, "px")


def test_stray_detections_among_tracks_are_dropped(read):
    assert read(MOT + "4,-1,1,1,5,5,1,-1,-1,-1\n4,NaN,1,1,5,5,1,-1,-1,-1\n").clips[0].dropped["no id"] == 2


def test_corner_boxes_are_diagnosed_and_can_be_read_either_way(read):
    with pytest.raises(StochnetError, match="--format mot-corners"):
        read(CORNERS)
    assert rows(read(CORNERS, format="mot-corners"))["2"] == [[2, 305, 65]]
    assert rows(read(CORNERS, format="mot"))["2"] == [[2, 455, 90]]


def test_large_boxes_near_the_origin_are_not_taken_for_corners(read):
    assert rows(read("1,1,10,20,40,80,-1\n2,1,14,22,40,80,-1\n"))["1"][1] == [2, 34, 62]


def test_lost_drone_rows_leave_a_gap(read):
    dataset = read(DRONE)
    assert rows(dataset) == {"5": [[0, 2, 20], [2, 4, 20]]}
    assert (dataset.format, dataset.clips[0].fps, dataset.clips[0].dropped) == ("drone", 30, {"lost": 1})


def test_hidden_futures_are_dropped_and_the_step_comes_from_the_data(read):
    dataset = read(XY)
    (clip,) = dataset.clips
    assert rows(dataset) == {"1.0": [[0, 10.5, 13.5], [12, 11.5, 14.5]]}
    assert (clip.frame_step, clip.fps, clip.units, clip.dropped) == (12, None, "units", {"no position": 1})


def test_obsmat_has_y_in_its_fifth_column(read):
    dataset = read(OBSMAT)
    assert rows(dataset)["1"][0] == [780, 8.5, 3.5]
    assert (dataset.format, dataset.clips[0].fps, dataset.clips[0].units) == ("obsmat", 15, "m")


def test_trajnetpp_keeps_observations_and_drops_predictions(read):
    dataset = read(TRAJNETPP)
    assert rows(dataset) == {"7": [[0, 1.5, 2], [10, 2.5, 3]]}
    assert (dataset.clips[0].fps, dataset.clips[0].units, dataset.clips[0].dropped) == (25, "m", {"predicted": 1})


def test_ids_stay_as_typed_and_rows_are_sorted(read):
    found = rows(read("frame,id,x,y\n2,007,1,1\n1,=1+1,2,2\n1,7,3,3\n1,007,4,4\n1,NA,5,5\n1,[red],6,6\n1,10,7,7\n"))
    assert list(found) == ["007", "7", "10", "=1+1", "NA", "[red]"]
    assert found["007"] == [[1, 4, 4], [2, 1, 1]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("frame,id,x,y\n3,a,1.5,2\n", {}),
        ("Walkers, 2024\n Y ; X ;ID;Frame;note\n2;1,5;a;3;\n", {}),
        ("# frame id x (m) y (m)\n3 a 1.5 2\n", {}),
        ("trackId,frame_id,id,xCenter,yCenter,x,y\na,3,99,1.5,2,0,0\n", {}),
        ("frame,id,xmin,ymin,xmax,ymax,lost\n3,a,1,1,2,3,0\n4,a,1,1,2,3,1\n", {}),
        ("frame,id,x,y,w,h\n3,a,1,1,1,2\n", {"columns": "left=x,top=y"}),
        ("Bild,Tier,Ost,Nord\n3,a,1.5,2\n", {"columns": "frame=bild,id=Tier,x=Ost,y=Nord"}),
        ("frame,name,x,y\n3,a,1.5,2\n", {"columns": {"id": "name"}}),
        ("a 1.5 2 3 9\n", {"columns": "frame=4,id=1,x=2,y=3"}),
        ("A title of words\n3 a 1.5 2\n", {}),
        ("3 a 1.5 2 walker\n", {}),
    ],
)
def test_columns_are_found_by_name_or_as_given(read, text, options):
    assert rows(read(text, **options)) == {"a": [[3, 1.5, 2]]}


def test_what_was_understood_is_told(read):
    dataset = read(BY_TIME)
    assert rows(dataset) == {"a": [[0, 1.5, 2], [1, 2.5, 3], [3, 3.5, 4]], "b": [[2, 0, 0]]}
    assert (dataset.format, dataset.clips[0].fps, dataset.clips[0].units) == ("table", 10, "m")
    assert dataset.notes[0] == "Columns: time=Time (s), id=Track ID, x=X (m), y=Y (m)."


@pytest.mark.parametrize(
    ("name", "times", "frames", "fps"),
    [
        ("t", [round(frame / 30, 3) for frame in range(600, 900)], list(range(600, 900)), 30),
        ("t", [round(frame / 30, 2) for frame in range(300)], list(range(300)), 30),
        ("t", [round(frame * 1.001 / 30, 3) for frame in range(300)], list(range(300)), 30 / 1.001),
        ("timestamp_ms", [400, 800, 1600], [1, 2, 4], 2.5),
        ("timestamp", [1700000000000, 1700000000040, 1700000000080], [0, 1, 2], 25),
        ("time", ["00:59.5", "01:00.0", "01:00.5"], [119, 120, 121], 2),
        ("time", ["2024-01-31 23:59:59", "2024-02-01T00:00:00", "2024-02-01 00:00:01"], [0, 1, 2], 1),
    ],
)
def test_times_become_frames_and_a_rate(read, name, times, frames, fps):
    (clip,) = read(f"{name},id,x,y\n" + "".join(f"{time},a,1,2\n" for time in times)).clips
    assert clip.tracks[0].frames.tolist() == frames
    assert clip.fps == pytest.approx(fps)


def test_a_given_rate_numbers_the_frames(read):
    (clip,) = read(BY_TIME, fps=30).clips
    assert (clip.tracks[0].frames.tolist(), clip.fps) == ([0, 3, 9], 30)


def test_ind_has_metres_and_the_rate_of_its_recording(read, tmp_path):
    (tmp_path / "07_recordingMeta.csv").write_text("recordingId,locationId,frameRate\n7,1,25\n")
    dataset = read("recordingId,trackId,frame,xCenter,yCenter,width,length\n7,0,0,1.5,-2,0,0\n", "07_tracks.csv")
    assert rows(dataset) == {"0": [[0, 1.5, -2]]}
    assert (dataset.clips[0].name, dataset.clips[0].fps, dataset.clips[0].units) == ("07_tracks", 25, "m")


def test_recordings_in_one_table_are_clips_of_their_own(read):
    clips = read("video,frame,id,x,y\nb,1,1,1,1\na,1,1,2,2\na,1,2,3,3\n").clips
    assert [(clip.name, len(clip.tracks)) for clip in clips] == [("tracks/a", 2), ("tracks/b", 1)]


def test_a_table_without_ids_is_one_object(read):
    assert rows(read("frame,x,y\n1,2,3\n2,4,5\n")) == {"0": [[1, 2, 3], [2, 4, 5]]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("frame,id,x,y\n1,a,1,1\n2,a,1,1\n\n1,a,2,2\n", {}, "line 5: id a is in frame 1 twice, here and on line 2"),
        ("1 1 5 5\n2 1.0 5 5\n", {}, "line 2: the id 1.0 is also written 1"),
        ("1 10.5 20.5 3\n2 11.5 21.5 3\n", {}, "ids would be fractions"),
        ("1 1 1e30 5\n", {}, "line 1: the position is beyond"),
        ("1,1,5,5,-0.5,0.5\n", {"format": "mot"}, "line 1: the box has a negative size"),
        ("1 1 ? ?\n", {}, r"no usable rows \(1 no position\)"),
        ("1 1 2 3 4\n", {}, "5 unnamed columns"),
        ("frame,id,lat,lon\n1,a,1,1\n", {}, "Project them to metres"),
        ("frame,who,x,y\n1,a,1,1\n1,b,2,2\n", {}, "(?s)line 3: .* --columns id=NAME"),
        ("frame,id,x,y,X\n1,a,1,1,2\n", {}, "2 columns named"),
        ("frame,id,x,y\n1,a,1,5,2,5\n", {}, "line 2: the rows have 6 cells, but the header names 4"),
        ("time,id,x,y\n0,a,1,1\n40,a,1,1\n", {}, "time_ms"),
        ("time,id,x,y\n45293.41666,a,1,1\n45293.41667,a,1,1\n", {}, "time_days"),
        ("time,id,x,y\nsoon,a,1,1\n", {}, "line 2: .* is not a time"),
        (TRAJNETPP + '{"track": {"f": 30, "p": 7, "x": 1}}', {}, "line 5: the field 'y' is missing"),
        (TRAJNETPP[:-20], {}, "line 4: cut off, or not JSON"),
        (XY, {"format": "mot"}, "has 4 columns, and 'mot' needs 6"),
        (XY, {"format": "mott"}, "Did you mean 'mot'"),
        (XY, {"format": "xy", "columns": "x=3"}, "--columns cannot apply"),
        (XY, {"columns": "x=east"}, "takes numbers from 1 to 4"),
        (BY_TIME, {"columns": "x=east"}, "no column 'east'"),
        (BY_TIME, {"columns": "frames=a"}, "Did you mean 'frame'"),
        (BY_TIME, {"columns": "x=3,y=3"}, "two roles"),
        (BY_TIME, {"columns": "width=3"}, "cannot use width"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, text, options, message):
    with pytest.raises(StochnetError, match=message):
        read(text, **options)


def damaged(data, chance):
    at = chance.randrange(len(data))
    scraps = [b",", b";", b" ", b"\n", b"\r", b'"', b"-", b".", b"?", b"\0", b"\xff", b"e308", b"9" * 25, b"nan", b"{"]
    lines = data.splitlines(keepends=True)
    return chance.choice(
        [
            data[:at],
            data[:at] + data[at + chance.randrange(1, 9) :],
            data[:at] + chance.choice(scraps) + data[at:],
            data[:at] + chance.choice(scraps) + data[at + 1 :],
            b"".join(chance.choices(lines, k=len(lines))),
        ]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [MOT, DRONE, OBSMAT, XY, TRAJNETPP, BY_TIME], ids=lambda text: text[:8])
def test_damaged_files_give_sound_tracks_or_one_error(read, text):
    chance = random.Random(text)
    for _ in range(120):
        data = text.encode()
        for _ in range(chance.randint(1, 3)):
            data = damaged(data, chance) or b"\n"
        try:
            (clip,) = read(data).clips
        except StochnetError as error:
            assert "tracks.txt" in str(error)
            continue
        assert clip.tracks
        assert clip.fps is None or 0 < clip.fps < np.inf
        for track in clip.tracks:
            assert (np.diff(track.frames) > 0).all()
            assert np.isfinite(track.points).all()


@pytest.mark.parametrize(
    ("name", "format", "tracks", "count", "fps", "first"),
    [
        ("mot/sort_PETS09-S2L1_partial.txt", "mot", 48, 1245, None, [1, 671.65, 274.565]),
        ("eth_obsmat/obsmat.txt", "obsmat", 360, 8908, 15, [780, 8.4568443, 3.5880664]),
        ("trajnet2018/quad_1.txt", "xy", 20, 160, None, [0, 10.292, 13.907]),
        ("trajnetpp/biwi_hotel.ndjson", "trajnet++", 263, 4621, 25, [500, 1.08, -3.38]),
        ("sind/xian_Ped_smoothed_tracks.csv", "table", 16, 3419, 10 / 1.001, [76, -35.469494, 32.352375]),
    ],
)
def test_real_files_load(real_data, name, format, tracks, count, fps, first):
    dataset = read_source(real_data / "tracks/formats" / name, InputOptions())
    found = list(rows(dataset).values())
    assert (dataset.format, len(found), sum(map(len, found))) == (format, tracks, count)
    assert dataset.clips[0].fps == pytest.approx(fps)
    assert found[0][0] == pytest.approx(first)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mot/nonstandard_xyxy_PETS09-S2L1.txt", "mot-corners"),
        ("eth_obsmat/H.txt", "--homography"),
    ],
)
def test_real_files_that_are_no_tracks_are_refused(real_data, name, message):
    with pytest.raises(StochnetError, match=message):
        read_source(real_data / "tracks/formats" / name, InputOptions())

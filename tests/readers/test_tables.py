"""Generated tables in the layouts of other tools."""

import io
import json
import sys

import numpy as np
import pandas as pd
import pytest

from stochnet.core.errors import StochnetError
from stochnet.skeletons import BLAZEPOSE_33, COCO_17

FRAMES = 12


def rows(template, header=""):
    """Three objects. In the template f is the frame, k the object, and x and y its centre."""
    lines = [
        template.format(
            f=f, g=f + 1, k=k, j=k + 1, t=f / 25, x=x, y=y, l=x - 10, u=y - 20, r=x + 10, b=y + 20, n=3 * f + k
        )
        for f in range(FRAMES)
        for k in range(3)
        for x, y in [(40 + 80 * k + f, 60 + 50 * k + f / 2)]
    ]
    return "\n".join([header, *lines]).lstrip() + "\n"


def side_by_side(header, start, each):
    lines = [
        ",".join(
            [start.format(f=f, t=f / 25), *(each.format(x=40 + 80 * k + f, y=60 + 50 * k + f / 2) for k in range(3))]
        )
        for f in range(FRAMES)
    ]
    return "\n".join([header, *lines]) + "\n"


CLEAN = rows("{f},{k},{x},{y},car", "frame,id,x,y,class")
TRACKMATE = (
    "LABEL,ID,TRACK_ID,QUALITY,POSITION_X,POSITION_Y,POSITION_T,FRAME\nLabel,Spot ID,Track ID,Quality,X,Y,T,Frame"
)


@pytest.mark.parametrize(
    ("text", "format", "fps", "label"),
    [
        (CLEAN, "table", None, "car"),
        (rows("{g},{j},{l},{u},20,40,0.9,-1,-1,-1"), "mot", None, None),
        (rows("{g},{j},{l},{u},20,40,1,3,0.5"), "mot", None, "3"),
        (rows("{g} {j} {l} {u} 20 40 0 2 -1"), "mot", None, "2"),
        (rows("{g},{j},{l},{u},20,40,0.8,2,{k}"), "mot", None, "2"),
        (rows("{g},{j},{l},{u},20,40,1,4,0,1"), "mot", None, "4"),
        (rows("{g},{j},{l},{u},20,40,1,-4.15,7.3,0"), "mot", None, None),
        (rows("{f} {k} Car 0 0 -1.5 {l} {u} {r} {b} 1.5 1.6 3.9 0.5 1.7 12 -1.5"), "kitti", 10, "Car"),
        (rows("{f} {k} Van -1 -1 -10 {l} {u} {r} {b} -1 -1 -1 -1000 -1000 -1000 -10 0.9"), "kitti", 10, "Van"),
        (rows('{k} {l} {u} {r} {b} {f} 0 0 1 "Biker"'), "drone", 30, "Biker"),
        (rows("{f} {k} {x} {y} walker"), "xy", None, "walker"),
        (rows("{k}\t{f}\t{x}\t{y}\t1.7", "# framerate: 16 fps\n# id frame x/m y/m z/m"), "table", 16, None),
        (rows("{k}\t{f}\t{x}\t{y}\t0", "#framerate: 8.00\n#X,Y,Z: in metres\n#ID\tFR\tX\tY\tZ"), "table", 8, None),
        (rows("{f},{y},{x},{f},{k}", "frame,y,x,frame,particle"), "table", None, None),
        (rows("{n},{n},{y},{x},{f},{k}", ",id,y,x,frame,particle"), "table", None, None),
        (rows("ID{n},{n},{k},9,{x},{y},{f},{f}", f"{TRACKMATE}\n,,,,(pixel),(pixel),(min),"), "table", 1 / 60, None),
        (rows("ID{n},{n},{k},9,{x},{y},{f},{f}", f"{TRACKMATE}\n,,,,(pixel),(pixel),(frame),"), "table", None, None),
        (rows("{f},{k},{x},{y},{f}", "frame,id,x,y,sequence"), "table", None, None),
        (rows("{f},{k},{x},{y},zone{f}", "frame,id,x,y,location"), "table", None, None),
        (rows("{f},{k},{l},{u},20,40,1,2", "frame,id,x,y,width,height,xVelocity,laneId"), "table", None, None),
        (rows("{f},{k},{l},{u},{r},{b},0.9", "frame,id,x1,y1,x2,y2,conf"), "table", None, None),
        (rows("{f},{k},{l},{u},20,40", "frame,id,x1,y1,w,h"), "table", None, None),
        (rows("{f},{k},{x},{y},1,2", "frame,id,pos_x,pos_y,vel_x,vel_y"), "table", None, None),
        (rows("{f},{k},{x},{y},1,2", "frame,id,world_x,world_y,vel_x,vel_y"), "table", None, None),
        (rows("{f},{k},{x},{y},n{n}", "frame,id,x,y,node"), "table", None, None),
        (side_by_side("seconds,x1,y1,x2,y2,x3,y3", "{t}", "{x},{y}"), "table", 25, None),
        (side_by_side("time,x1,y1,x2,y2,x3,y3", "{t}", "{x},{y}"), "table", 25, None),
        (
            side_by_side("frame,fish_1_x,fish_1_y,fish_2_x,fish_2_y,fish_3_x,fish_3_y", "{f}", "{x},{y}"),
            "table",
            None,
            None,
        ),
        (
            side_by_side(",,Home,,Home,,,\n,,1,,2,,,\nFrame,Time [s],Player1,,Player2,,Player3,", "{f},{t}", "{x},{y}"),
            "table",
            25,
            None,
        ),
        (side_by_side(",Car 1,,Car 2,,Car 3,\nframe,x,y,x,y,x,y", "{f}", "{x},{y}"), "table", None, None),
    ],
    ids=lambda value: value[:45] if isinstance(value, str) else "",
)
def test_layouts_of_objects(here, text, format, fps, label):
    dataset = here.read(here.write("tracks.txt", text))
    (clip,) = dataset.clips
    here.assert_three_objects(clip, FRAMES)
    assert (dataset.format, clip.fps, clip.tracks[0].label) == (format, pytest.approx(fps), label)


@pytest.mark.parametrize(
    "text",
    [
        rows("{f} {k} {j} {x} {y}"),
        rows("{f} {k} 3 {x} {y} 37.5 4.2 1.8 1.5 0.46"),
        rows("{f} {k} {x} {y} 1.3 0.2"),
        rows("{f} {k} {x} {y} 13.5 90"),
        rows("{f},{k},{x},{y},20,40,0.9"),
        rows("{f},{k},{x},{y},0,1,0.5,0"),
        rows("{k} {f} {x} {y}"),
        rows("{k} {f} {x} {y} 1.76"),
        rows("{t} {k} {x} {y}"),
        rows("{x} {y} {f} {k}"),
        rows("{k},{f},{x},{y}", "who,when,x,y"),
        rows("{f};Tier{k};{x};{y}", "Bild;Tier;Ost;Nord Rand"),
        rows("{f},{k},{x},{y}", "frame,label,x,y"),
        rows("{n},{f},{k},{x},{y}", "id,frame,who,x,y"),
        rows("{f},{k},{x},{y},1,2", "frame,id,world_x,world_y,pixel_x,pixel_y"),
    ],
    ids=lambda text: text[:40],
)
def test_an_unsettled_table_is_refused_with_a_way_out_that_works(here, text):
    path = here.write("tracks.txt", text)
    ways = here.ways_out(path, match="The first row is: ")
    clips = [here.clip(path, **way) for way in ways]
    here.assert_three_objects(next(clip for clip in clips if not clip.skeleton), FRAMES)


def test_boxes_without_mots_marks_need_the_format_unless_they_lie_in_a_sequence(here):
    text = rows("{g},{j},{l},{u},20,40")
    assert {"format": "mot"} in here.ways_out(here.write("boxes.txt", text))
    here.assert_three_objects(here.clip("boxes.txt", format="mot"), FRAMES)
    here.assert_three_objects(here.table(text, "walk/gt/gt.txt"), FRAMES)


def test_a_flag_of_zero_drops_rows_only_in_ground_truth(here):
    flickering = "".join(f"{frame},1,{frame},5,20,40,{frame % 2},-1,-1,-1\n" for frame in range(1, 11))
    assert here.table(flickering, "tracker.txt").dropped == {}
    assert here.table(flickering, "gt/gt.txt").dropped == {"flagged 0": 5}


def test_one_object_with_a_row_number_for_an_id(here):
    path = here.write("one.csv", "id,frame,x,y\n" + "".join(f"{n},{n},{n},5\n" for n in range(20)))
    assert [len(here.clip(path, **way).tracks) for way in here.ways_out(path, match="single row")] == [1, 20]


def test_many_objects_in_a_single_frame_are_fine(here):
    assert len(here.table("frame,id,x,y\n" + "".join(f"7,{n},{n},5\n" for n in range(20))).tracks) == 20


def test_two_pairs_by_time_may_be_two_objects_or_one_box(here):
    text = "seconds,x1,y1,x2,y2\n0,1,1,5,5\n1,2,1,6,5\n"
    ways = here.ways_out(here.write("two.csv", text))
    assert [len(here.clip("two.csv", **way).tracks) for way in ways[:2]] == [2, 1]
    assert len(here.table(text + "2,7,1,3,5\n").tracks) == 2
    assert here.table(text.replace("seconds", "frame")).tracks[0].boxes.tolist() == [[4, 4], [4, 4]]


@pytest.mark.parametrize("offset", [0, 500])
def test_the_same_ids_at_two_places_are_two_clips(here, offset):
    lines = [f"{frame + offset * place},1,{frame},5,p{place}\n" for place in (0, 1) for frame in range(9)]
    clips = here.read(here.write("a.csv", "frame,id,x,y,Location\n" + "".join(lines))).clips
    assert [(clip.name, len(clip.tracks[0].frames)) for clip in clips] == [("a/p0", 9), ("a/p1", 9)]


def test_repeats_suggest_the_column_that_tells_recordings_apart(here):
    lines = [f"{frame},1,{frame},5,{frame % 2},p{place}\n" for place in (0, 1) for frame in range(9)]
    assert here.ways_out(here.write("a.csv", "frame,id,x,y,lane,road\n" + "".join(lines))) == [{"columns": "clip=road"}]


def test_x_and_y_that_move_like_a_corner_are_not_taken_for_the_centre(here):
    sizes = np.random.default_rng(0).uniform(36, 44, (60, 2)).round(2)
    centres = 100.0 + np.arange(120).reshape(60, 2)

    def text(points):
        return pd.DataFrame(np.c_[points, sizes], columns=list("xywh")).rename_axis("frame").to_csv()

    np.testing.assert_allclose(here.table(text(centres)).tracks[0].points[:, 0], centres)
    path = here.write("corners.csv", text(centres - sizes / 2))
    np.testing.assert_allclose(here.clip(path, **here.ways_out(path)[0]).tracks[0].points[:, 0], centres)


@pytest.mark.parametrize(
    ("unit", "units", "x"), [("cm", "m", 1.5), ("mm", "m", 0.15), ("µm", "um", 150), ("px", "px", 150)]
)
def test_lengths_become_metres(here, unit, units, x):
    clip = here.table(f"frame,id,x ({unit}),y ({unit})\n0,1,150,2\n".encode("cp1252"))
    assert (clip.units, clip.tracks[0].points[0, 0, 0]) == (units, pytest.approx(x))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("label", ["café", "Fußgänger", "é€ „neu“"])
def test_encodings(here, encoding, label):
    assert here.table(CLEAN.replace("car", label).encode(encoding)).tracks[0].label == label


def test_a_track_has_the_class_of_most_of_its_rows(here):
    assert here.table("frame,id,x,y,class\n0,1,1,1,bus\n1,1,1,1,car\n2,1,1,1,car\n").tracks[0].label == "car"


def test_highd_has_its_classes_in_another_file(here):
    here.write("01_tracksMeta.csv", "id,class\n0,Truck\n1,Car\n")
    clip = here.table(rows("{f},{k},{l},{u},20,40,1,2", "frame,id,x,y,width,height,xVelocity,laneId"), "01_tracks.csv")
    assert [track.label for track in clip.tracks] == ["Truck", "Car", None]


def test_text_cut_inside_its_last_number_is_refused(here):
    text = rows("{f},{k},{x},{y}", "frame,id,x,y")
    here.assert_three_objects(here.table(text.rstrip()), FRAMES)
    with pytest.raises(StochnetError, match="line 37: the file seems cut off"):
        here.table(text.rstrip()[:-3])


def pose(person, frame, joints):
    return np.array([(100 + 200 * person + frame + joint, 50 + 10 * joint) for joint in range(joints)], float)


def wide_poses(names, axes, people=1, id=None):
    records = []
    for frame in range(4):
        for person in range(people)[:: 1 if id or frame % 2 else -1]:
            record = {"frame": frame} | ({id: person} if id else {})
            for name, (x, y) in zip(names, pose(person, frame, len(names)), strict=True):
                record |= {axis.format(name): value for axis, value in zip(axes, (x, y, 0.9, 0.9), strict=False)}
            records.append(record)
    return pd.DataFrame(records)


def long_poses(names, people=1, joint="joint"):
    records = [
        {"frame": frame, "person_id": person, joint: name, "x": x, "y": y, "z": 1}
        for frame in range(4)
        for person in range(people)
        for name, (x, y) in zip(names, pose(person, frame, len(names)), strict=True)
    ]
    return pd.DataFrame(records).drop(columns=[] if people > 1 else "person_id")


MEDIAPIPE_NAMES = [name.upper().replace("BIG_TOE", "FOOT_INDEX") for name in BLAZEPOSE_33.joints]
TWO_MICE = wide_poses(["nose", "tail"], ["{}_x", "{}_y"], 2, "id").pivot(index="frame", columns="id")
TWO_MICE = TWO_MICE.set_axis([f"mouse{id}_{name}" for name, id in TWO_MICE.columns], axis=1).reset_index()


@pytest.mark.parametrize(
    ("frame", "people", "joints"),
    [
        (wide_poses(range(33), ["x{}", "y{}", "z{}", "v{}"]), 1, BLAZEPOSE_33.joints),
        (wide_poses(range(1, 34), ["x{}", "y{}", "z{}", "v{}"]), 1, BLAZEPOSE_33.joints),
        (wide_poses(range(33), ["x_{}", "y_{}"]), 1, BLAZEPOSE_33.joints),
        (wide_poses(range(33), ["landmark_{}_x", "landmark_{}_y"]), 1, BLAZEPOSE_33.joints),
        (wide_poses(MEDIAPIPE_NAMES, ["{}_x", "{}_y", "{}_z", "{}_visibility"]), 1, BLAZEPOSE_33.joints),
        (wide_poses(range(17), ["kp{}_x", "kp{}_y", "kp{}_conf"], 2, "track_id"), 2, COCO_17.joints),
        (wide_poses(COCO_17.joints, ["{}_x", "{}_y"], 2), 2, COCO_17.joints),
        (wide_poses(["Nose", "Tail"], ["{}X", "{}Y"], 2, "animal"), 2, ("nose", "Tail")),
        (wide_poses(["a1", "center", "left"], ["{}.x", "{}.y", "{}.score"], 2, "track"), 2, ("a1", "center", "left")),
        (wide_poses(["head", "tail"], ["{}.x", "{}.y", "{}.score"], 2).assign(track=""), 2, ("head", "tail")),
        (wide_poses(["tail_1", "tail_2"], ["{}_x", "{}_y"]), 1, ("tail_1", "tail_2")),
        (TWO_MICE, 2, ("nose", "tail")),
        (long_poses(range(33), joint="landmark_id").sample(frac=1, random_state=0), 1, BLAZEPOSE_33.joints),
        (long_poses(COCO_17.joints, 2, "keypoint"), 2, COCO_17.joints),
        (long_poses(["b", "a"], 2, "bodypart").rename(columns={"frame": "time"}), 2, ("b", "a")),
    ],
)
def test_layouts_of_bodies(here, frame, people, joints):
    clip = here.table(frame.to_csv(index=False))
    assert clip.skeleton.joints == joints
    expected = [[pose(person, frame, len(joints)) for frame in range(4)] for person in range(people)]
    np.testing.assert_array_equal([track.points for track in clip.tracks], expected)


def test_seventeen_numbered_joints_that_begin_with_no_face_are_not_cocos(here):
    standing = wide_poses(range(17), ["x{}", "y{}"]).assign(y3=210)
    assert here.table(standing.to_csv(index=False)).skeleton.name == "numbered-17"


def test_joints_that_were_not_found_are_missing(here):
    clip = here.table("frame,nose_x,nose_y,nose_visibility,ear_x,ear_y,ear_visibility\n0,1,2,0.9,3,4,0.2\n1,,,,,,\n")
    np.testing.assert_array_equal(clip.tracks[0].points, [[(1, 2), (np.nan, np.nan)]])
    parked = here.table("frame,nose_x,nose_y,ear_x,ear_y\n0,1,2,0,0\n")
    np.testing.assert_array_equal(parked.tracks[0].points, clip.tracks[0].points)


def test_a_wide_table_may_begin_with_frames_in_which_nothing_was_seen(here):
    text = "frame,x1,y1,x2,y2,x3,y3\n" + "".join(f"{frame},,,,,,\n" for frame in range(300)) + "300,1,2,3,4,,\n"
    assert [track.points.tolist() for track in here.table(text).tracks] == [[[[1, 2]]], [[[3, 4]]]]


TABLE = pd.read_csv(io.StringIO(CLEAN))
RECORDS = TABLE.to_dict("records")
BY_FRAME = [
    {
        "frame": int(frame),
        "objects": [{"id": r["id"], "class": "car", "position": {"x": r["x"], "y": r["y"]}} for r in own],
    }
    for frame in range(FRAMES)
    for own in [RECORDS[3 * frame : 3 * frame + 3]]
]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.parquet", TABLE.to_parquet),
        ("a.parquet", TABLE.convert_dtypes().astype({"class": "category"}).set_index(["frame", "id"]).to_parquet),
        ("a.xlsx", lambda path: TABLE.to_excel(path, index=False)),
        ("a.xlsx", lambda path: TABLE.astype(str).to_excel(path, startrow=3, startcol=1)),
        ("a.json", lambda path: TABLE.to_json(path, orient="records")),
        ("a.json", lambda path: TABLE.to_json(path, orient="split")),
        ("a.json", TABLE.to_json),
        ("a.jsonl", lambda path: TABLE.to_json(path, orient="records", lines=True)),
        ("a.json", lambda path: path.write_text(json.dumps({"tracks": RECORDS}), "utf-16")),
        ("a.json", lambda path: path.write_text(json.dumps([*BY_FRAME, {"frame": 99, "objects": []}]))),
    ],
)
def test_containers(here, name, write):
    write(here.write(name, ""))
    clip = here.clip(name)
    here.assert_three_objects(clip, FRAMES)
    assert [(track.id, track.label) for track in clip.tracks] == [("0", "car"), ("1", "car"), ("2", "car")]


def test_each_sheet_with_tracks_is_a_clip(here):
    dated = TABLE.assign(frame=pd.Timestamp("2024-02-01") + pd.to_timedelta(TABLE.frame, "s"))
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["Two days"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Monday", index=False)
        dated.rename(columns={"frame": "time"}).to_excel(book, sheet_name="Tuesday", index=False)
    dataset = here.read("book.xlsx")
    assert [(clip.name, clip.fps) for clip in dataset.clips] == [("book/Monday", None), ("book/Tuesday", 1)]
    assert "Sheets left out: Notes." in dataset.notes


@pytest.mark.parametrize(("name", "module"), [("a.parquet", "pyarrow.parquet"), ("a.xlsx", "openpyxl")])
def test_a_missing_library_is_named_with_its_extra(here, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(StochnetError, match=r"pip install 'stochnet\[tables\]'"):
        here.table("", name)

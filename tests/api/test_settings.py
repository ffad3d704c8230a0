import pytest

import stochnet
from stochnet.runs.presets import PRESETS, SIZES, configure


@pytest.mark.parametrize(
    ("preset", "setting", "message"),
    [
        ("tracks", "blind=7", "blind is '7', and should be less than or equal to 1."),
        ("tracks", "stray=1", "less than 1"),
        ("tracks", "learning_rate=nan", "finite"),
        ("tracks", "mirror=perhaps", "valid boolean"),
        ("tracks", "error=speed", "Choose from: velocity, distance."),
        ("tracks", "units=m", "cannot be set"),
        ("tracks", "skeleton=coco-18", "cannot be set"),
        ("tracks", "hide=0.1", "has no setting hide, which is for joints, pose."),
        ("tracks", "network=feedforward", "Unknown network"),
        ("pose", "skeleton=coco18", "Did you mean 'coco-18'"),
        ("frames", "final_weight=1", "has no setting final_weight"),
        ("frames", "encoder_stages=4", "less than or equal to 3"),
        ("video", "nu=0.1", "has no setting nu"),
        ("video", "k=3", "has no setting k"),
        ("video", "weight_decay=0.1", "has no setting weight_decay"),
        ("video", "horizon=20", "multiple of 16"),
    ],
)
def test_a_setting_that_is_out_of_range_or_would_be_ignored_is_refused(cli, preset, setting, message):
    status, _, err = cli("train", preset, "--set", setting)
    assert (status, message in err) == (2, True), err


def test_a_setting_of_another_scheme_is_named_since_a_sweep_may_share_it(cli, walks, tiny):
    options = [f"--set={name}={value}" for name, value in (tiny | {"stray": 0.1, "nu": 0.1, "tint": 0}).items()]
    status, _, err = cli("train", "tracks", "--data", walks, "--scheme", "mcml", *options)
    assert (status, "have no effect: stray, tint." in err) == (0, True), err


@pytest.mark.parametrize(
    ("preset", "size"), [(name, size) for name in PRESETS for size in SIZES if getattr(PRESETS[name], size)]
)
def test_info_lists_every_setting_of_a_preset_with_its_meaning_and_each_can_be_set(cli, preset, size):
    config, groups = configure(preset, size), stochnet.info(preset, size=size)["settings by group"]
    listed = {name: setting for group in groups.values() for name, setting in group.items()}
    assert set(listed) == set(dict(config)) - set(config.derived)
    assert configure(preset, "small", {name: setting["value"] for name, setting in listed.items()}) == config
    out = cli("info", preset, "--size", size).out
    assert all(setting["meaning"] and setting["meaning"] in out for setting in listed.values())

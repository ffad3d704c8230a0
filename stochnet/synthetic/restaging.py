"""Motion capture, performed again in other ways and filmed, as a pose detector would report it.

A motion is the path of the pelvis [T, 3] and the vector of each bone [T, 14, 3], in metres with z up. Blending and
rescaling bones, and not joints, keeps a body whole.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from ..skeleton import convert
from ..skeletons import CMU_15, PENN_ACTION

FPS = 30
PARENTS = np.array([0, 1, 1, 3, 4, 1, 6, 7, 0, 9, 10, 0, 12, 13])  # of the joints of `CMU_15` after the pelvis
TWINS = np.array(CMU_15.mirrored[1:]) - 1
ARMS, LEGS = [3, 4, 6, 7], [9, 10, 12, 13]  # among the bones
ANKLES, WRISTS, PELVIS, HIPS = [11, 14], [5, 8], [0], (9, 12)  # among the joints


def restaged(takes: list[np.ndarray], random: np.random.Generator, seconds: float) -> np.ndarray:
    """Poses [T, 13, 2] of `PENN_ACTION`, at 30 frames a second, from takes [T, 15, 3] of `CMU_15`."""
    frames, way = round(seconds * FPS), (_as_recorded, _with_pauses, _repeated)[random.choice(3, p=(0.25, 0.37, 0.38))]
    return _detected(_filmed(way(takes, random, frames), random), random)


def _as_recorded(takes: list[np.ndarray], random: np.random.Generator, frames: int) -> np.ndarray:
    take = _any(takes, random)
    times = np.arange(frames) * np.exp(random.normal(-0.05, 0.2))
    times = times[times <= len(take) - 1]
    return _posed(*_at(take, times + random.uniform(0, len(take) - 1 - times[-1])), random)


def _with_pauses(takes: list[np.ndarray], random: np.random.Generator, frames: int) -> np.ndarray:
    """Rests, and then bursts, as in a throw. Of a few such performances, that which moves the limbs most."""
    performances = []
    for take in (_any(takes, random) for _ in range(4)):
        pace = np.maximum(0.8 + 1.1 * _wandering(random, frames, 10), 0.03)
        times = np.minimum(random.uniform(0, max(0, len(take) - pace.sum())) + np.cumsum(pace), len(take) - 1)
        performances.append(_at(take, times))
    pelvis, bones = max(performances, key=lambda each: each[1].std(0).sum())
    if random.random() < 0.5:
        bones[:, ARMS] = _swung(bones[:, ARMS], random)
    poses = _posed(pelvis, bones, random)
    planted = [joint for joint in ANKLES if random.random() < 0.45]
    return _held_at(poses, planted) if planted else poses


def _swung(arms: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The bones of both arms [T, 4, 3], raised and swung about, together as with a bat, or each by itself."""
    turns = 0.8 * _wandering(random, len(arms), random.uniform(5, 12), 2, 3)[:, np.repeat([0, random.integers(2)], 2)]
    return Rotation.from_rotvec(turns.reshape(-1, 3)).apply(arms.reshape(-1, 3)).reshape(arms.shape)


def _repeated(takes: list[np.ndarray], random: np.random.Generator, frames: int) -> np.ndarray:
    """An exercise: there and back between two poses, on the feet, hanging, or lying."""
    stretches = [_stretch(takes, random) for _ in range(3)]
    bones = max(stretches, key=lambda each: np.abs(each[-1] - each[0]).sum())
    if is_drill := random.random() < 0.65:
        bones = _drill(max((each[0] for each in stretches), key=lambda pose: pose[0, 2] - pose[LEGS, 2].sum()), random)
    elif random.random() < 0.4:  # other arms, which then take up any two postures
        ends = np.array([_stretch(takes, random)[0, ARMS] for _ in range(2)])
        bones[:, ARMS] = _between(ends, np.linspace(0, 1, len(bones)))
    if is_drill or random.random() < 0.5:
        bones[:, [2, 3, 4, 8, 9, 10]] = (bones[:, TWINS] * (-1, 1, 1))[:, [2, 3, 4, 8, 9, 10]]
        bones[:, :2, 0] = 0

    period, rest = FPS * np.exp(random.normal(0.75, 0.45)), random.uniform(1, 1.5)
    phase = random.uniform(0, 1) + np.cumsum(np.exp(0.25 * _wandering(random, frames, 20))) / period
    swing = gaussian_filter1d(np.clip(0.5 - 0.5 * rest * np.cos(2 * np.pi * phase), 0, 1), period / 30, mode="nearest")
    lengths = np.linalg.norm(stretches[0][0], axis=-1, keepdims=True)
    bones = _between(bones, swing * (len(bones) - 1))
    poses = _posed(np.zeros((frames, 3)), bones * lengths / np.linalg.norm(bones, axis=-1, keepdims=True), random)
    if is_lying := random.random() < 0.3:
        poses = poses @ Rotation.from_euler("x", random.choice([-1, 1]) * random.uniform(1.1, 1.6)).as_matrix()
    return _held_at(
        poses, [ANKLES, WRISTS, PELVIS][random.choice(3, p=(0.2, 0.3, 0.5) if is_lying else (0.7, 0.2, 0.1))]
    )


def _drill(standing: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Bones that pass from one posture to another, by squatting, bowing, or raising and bending the arms."""
    moves = random.permutation([True, *(random.random(2) < 0.3)])
    ends = random.uniform((0, 0, 0, 0), (0.3, 0.2, 3, 2.2), (2, 4))
    ends[1, :2] = random.uniform((0.7, 0.4), (2, 1.5))
    ends[1] = np.where(moves[[0, 1, 2, 2]], ends[1], ends[0])
    if random.random() < 0.3:  # knees that stay drawn up
        ends[:, 0] = ends[0, 0] if moves[0] else random.uniform(0.6, 1.5)
    squat, bow, lift, bend = np.linspace(ends[0], ends[1], 12).T
    bones, sideways = np.repeat(standing[None], 12, axis=0), random.uniform(0, np.pi / 2)
    bones[:, ARMS] = np.linalg.norm(standing[ARMS], axis=-1, keepdims=True) * (0, 0, -1)
    shoulder, across = np.array([-np.cos(sideways), np.sin(sideways), 0]), np.array([1, 0, 0])
    for group, axis, angle in [
        (ARMS[::2], shoulder, lift),
        (ARMS[1::2], shoulder, np.minimum(lift + bend, 3.3)),
        (list(range(8)), across, 0.3 * squat + bow),
        (LEGS[::2], across, -0.8 * squat),
        (LEGS[1::2], across, 0.35 * squat),
    ]:
        bones[:, group] = bones[:, group] @ Rotation.from_rotvec(-angle[:, None] * axis).as_matrix()
    return bones


def _any(takes: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    weights = np.array([len(take) for take in takes]) ** 0.6  # so that the many short walks count too
    return takes[random.choice(len(takes), p=weights / weights.sum())]


def _stretch(takes: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """The bones during up to 1.5 s, turned so that x always lies across the hips."""
    take = _any(takes, random)
    length = min(int(random.integers(8, 45)), len(take))
    start = int(random.integers(len(take) - length + 1))
    take = take[start : start + length]
    across = (take[:, HIPS[0], :2] - take[:, HIPS[1], :2]) @ (1, 1j)
    return (take[:, 1:] - take[:, PARENTS]) @ Rotation.from_euler("z", np.angle(across)[:, None]).as_matrix()


def _between(rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    before = np.minimum(times.astype(int), len(rows) - 2)
    return rows[before] + (times - before)[:, None, None] * (rows[before + 1] - rows[before])


def _at(take: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    poses = _between(take, times)
    return poses[:, 0], poses[:, 1:] - poses[:, PARENTS]


def _posed(pelvis: np.ndarray, bones: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The joints of somebody of another build. Detectors also differ on where a head, a hip and a shoulder are."""
    build = np.exp(random.normal(0, [0.07, 0.25, *[0.12, 0.06, 0.06] * 2, *[0.15, 0.04, 0.04] * 2]))
    bones, joints = bones * np.sqrt(build * build[TWINS])[:, None], [pelvis]
    for bone, parent in enumerate(PARENTS):
        joints.append(joints[parent] + bones[:, bone])
    return np.stack(joints, axis=1)


def _held_at(poses: np.ndarray, joints: list[int]) -> np.ndarray:
    return poses - poses[:, joints].mean(1, keepdims=True)


def _wandering(random: np.random.Generator, frames: int, slowness: float, *shape: int) -> np.ndarray:
    """Smooth noise with a spread of about 1."""
    margin = int(3 * slowness)
    noise = gaussian_filter1d(random.normal(size=(frames + 2 * margin, *shape)), slowness, axis=0)
    return noise[margin : margin + frames] * (2 * np.sqrt(np.pi) * slowness) ** 0.5


def _filmed(poses: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """By a camera that is fixed, or follows, or is held by hand. A body is about 200 pixels tall."""
    angles = random.uniform(0, 2 * np.pi), np.clip(random.normal(0.15, 0.22), -0.2, 0.9), random.normal(0, 0.03)
    seen = (poses - poses.mean((0, 1))) @ Rotation.from_euler("zxy", angles).as_matrix().T
    distance = max(np.exp(random.uniform(0.9, 2.6)), 1.5 - seen[..., 1].min())
    pixels = 120 * distance * seen[..., [0, 2]] * (1, -1) / (distance + seen[..., 1:2])
    if random.random() < 0.15:
        pixels -= random.uniform(0.5, 1) * gaussian_filter1d(pixels.mean(1, keepdims=True), 10, axis=0, mode="nearest")
    if random.random() < 0.25:
        pixels += random.exponential(3) * _wandering(random, len(poses), random.uniform(5, 25), 1, 2)
    return pixels


def _detected(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With trembling joints, and without those that are hidden or outside the picture."""
    poses = convert(pixels, CMU_15, PENN_ACTION)
    frames, joints, _ = poses.shape
    poses = poses + random.normal(0, 2, (joints, 2))
    poses += random.uniform(0, 2.5) * _wandering(random, frames, random.uniform(2, 8), joints, 2)
    hidden = _wandering(random, frames, 10, joints) > random.uniform(1, 4)
    names = np.array(PENN_ACTION.joints)
    if random.random() < 0.2:
        hidden |= np.strings.startswith(names, str(random.choice(["left", "right"]))) & (random.random(joints) < 0.7)
    if random.random() < 0.2:
        hidden |= np.char.endswith(names, "ankle") | (np.char.endswith(names, "knee") & (random.random() < 0.6))
    poses[hidden] = np.nan
    return poses[:, PENN_ACTION.mirrored] if random.random() < 0.05 else poses

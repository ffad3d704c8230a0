"""The trajectory benchmarks over three seeds: each object, whole scenes, and how far the probabilities can be trusted.

    python examples/benchmarks/trajectories.py --sdd sdd_trajnet/ --eth-ucy eth_ucy/

Run it again to continue: finished runs and scores are kept.
"""

import argparse
from pathlib import Path

import numpy as np

import stochnet
from stochnet.core.options import InputOptions
from stochnet.inference.sampler import Sampler
from stochnet.runs.sources import open_data
from stochnet.tasks.objects import ObjectsConfig, ObjectsTask

FOLDS = ("eth", "hotel", "univ", "zara1", "zara2")
SHOWN = ("min_ade", "min_fde", "ade", "fde", "energy", "ece", "log_loss")
JOINT = ("jade", "jfde", "collisions", "true_collisions")


def winners(model: stochnet.Model, task: ObjectsTask, split: str) -> np.ndarray:
    """The code whose future is the closest, for each example of a split."""
    sampler, found = Sampler(model.run), []
    codes = np.array(sampler.variables["codebook.codes"])
    for windows in task.windows(split).spread(4096).chunks(200):
        batch = task.examples(windows)
        target = batch.pop("target")
        futures = sampler.decode(batch, np.broadcast_to(codes, (len(target), *codes.shape)))["futures"]
        found.append(np.linalg.norm(futures - target[:, None], axis=-1).mean((2, 3)).argmin(1))
    return np.concatenate(found)


def fixed_log_loss(run: Path, data: Path) -> float:
    """The test log loss if each code always had the probability with which it wins on the training data."""
    model = stochnet.load(run)
    assert isinstance(model.config, ObjectsConfig)
    task = ObjectsTask(model.config, open_data(data, InputOptions()).clips)
    wins = 1 + np.bincount(winners(model, task, "train"), minlength=model.config.k)
    return float(-np.log(wins / wins.sum())[winners(model, task, "test")].mean())


def benchmark(preset: str, name: str, data: Path, options: argparse.Namespace) -> np.ndarray:
    runs = [options.output / f"{name}-{seed}" for seed in options.seeds]
    for seed, run in zip(options.seeds, runs, strict=True):
        stochnet.train(preset, data, run, seed=seed, steps=options.steps, resume=True)
    rows = stochnet.evaluate(runs, data, options.output / f"{name}.json")
    figures = np.array([[row["metrics"].get(metric, np.nan) for metric in SHOWN] for row in rows])
    mean = figures[: len(runs)].mean(0)
    names = [name, *(f"  {row['name']}" for row in rows[len(runs) :])]
    for label, values in zip(names, [mean, *figures[len(runs) :]], strict=True):
        print(f"{label:28}", *(f"{value:8.3f}" for value in values), flush=True)
    if preset == "sdd":
        fixed = np.mean([fixed_log_loss(run, data) for run in runs])
        print(f"  log loss of fixed probabilities {fixed:.3f}, of equal ones {np.log(rows[0]['n']):.3f}")
    else:
        for draw in ("random", "scenes"):
            joint = stochnet.evaluate(runs, data, options.output / f"{name}-{draw}.json", draw=draw)[: len(runs)]
            print(
                f"  --draw {draw}:",
                *(f"{each} {np.mean([row['metrics'][each] for row in joint]):.4f}" for each in JOINT),
            )
    return mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sdd", type=Path, help="the TrajNet split of Stanford Drone: train/, test/ and images/")
    parser.add_argument("--eth-ucy", type=Path, help="the folder of the five leave-one-out folds")
    parser.add_argument("--folds", nargs="+", choices=FOLDS, default=FOLDS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--steps", type=int, help="by default the presets'")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/trajectories"))
    options = parser.parse_args()

    print(" " * 28, *(f"{metric:>8}" for metric in SHOWN))
    if options.sdd:
        benchmark("sdd", "sdd", options.sdd, options)
    if options.eth_ucy:
        means = [benchmark("eth-ucy", fold, options.eth_ucy / fold, options) for fold in options.folds]
        print(f"{'ETH/UCY mean':28}", *(f"{value:8.3f}" for value in np.mean(means, axis=0)))


if __name__ == "__main__":
    main()

"""Charts of results and of training logs. Figures are made directly, so pyplot's state is never touched."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.errors import StochnetError, printable
from .media import Chart

Row = dict[str, Any]

BASELINES = ("still", "constant-velocity", "sampled-constant-velocity", "copy-last-frame", "flow-extrapolation")
BASELINE_DASHES = (":", "--", "-.", ":", "--")
DASHES = {"train": "-", "validation": "--"}
CURVES = {
    "topk": ("Top-k error", "k, by rank"),
    "topk_ade": ("Top-k ADE", "k, by rank"),
    "first_n": ("Error against n", "n, in the order drawn"),
}


def result_curves(rows: Sequence[Row], metrics: Sequence[str] = tuple(CURVES)) -> Chart:
    """A panel for each curve, and a row of panels for each data set, since their errors do not compare."""
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        if any(_curve(row, metric).size for metric in metrics):
            key = tuple(str(row.get(column) or "") for column in ("task", "data", "split", "units"))
            groups.setdefault(key, []).append(row)
    if not groups:
        raise StochnetError(f"There is nothing to draw: no result has a {' or '.join(metrics)} curve.")
    metrics = [metric for metric in metrics if any(_curve(row, metric).size for row in rows)]
    figure, axes = _panels(len(groups), len(metrics), legend_width=3)
    for panels, ((task, data, split, units), group) in zip(axes, groups.items(), strict=True):
        legend: dict[int, Any] = {}
        hidden: set[int] = set()
        for panel, metric in zip(panels, metrics, strict=True):
            lines = _plot_results(panel, group, metric)
            legend |= lines
            title, across = CURVES[metric]
            if metric == "topk" and task in ("objects", "joints", "pose"):
                title = "Top-k velocity error"
            panel.set(title=title, xlabel=across, ylabel=_literal(units))
            hidden |= _scale_to_models(panel, lines, group)
        names = [_literal(str(group[index].get("name", ""))) for index in legend]
        names = [
            f"{name} (off the scale)" if index in hidden else name for index, name in zip(legend, names, strict=True)
        ]
        heading = _literal(", ".join(filter(None, (data, split))))
        panels[-1].legend(legend.values(), names, title=heading, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return Chart(figure)


def _scale_to_models(panel: Any, lines: dict[int, Any], rows: Sequence[Row]) -> set[int]:
    """Fit the axis to the models and to baselines near them. Returns the rows that are then out of sight."""
    curves = {index: np.array(line.get_ydata(), float) for index, line in lines.items()}
    models = [curve for index, curve in curves.items() if rows[index].get("name") not in BASELINES]
    if not models:
        return set()
    low, high = np.nanmin(np.concatenate(list(curves.values()))), np.nanmax(np.concatenate(models))
    reach = high + 0.5 * max(high - low, 0.1 * high)
    high = max(value for curve in curves.values() for value in curve if value <= reach)
    margin = 0.06 * (high - low) or 0.05 * high or 1
    panel.set_ylim(max(0, low - margin), high + margin)
    return {index for index, curve in curves.items() if np.nanmin(curve) > high + margin}


def loss_curves(logs: Mapping[str, Sequence[Row]]) -> Chart:
    """A panel for each term of the logs. Each run has a colour, and validation is dashed."""
    series: dict[str, dict[tuple[int, str], list[tuple[float, float]]]] = {}
    for part in ("train", "validation"):
        for run, lines in enumerate(logs.values()):
            for line in lines:
                for term, value in (line.get(part) or {}).items():
                    if isinstance(value, int | float):
                        series.setdefault(term, {}).setdefault((run, part), []).append((line["step"], value))
    if not series:
        raise StochnetError("There is nothing to draw: no step has been logged yet.")
    columns = 2 if len(series) == 4 else min(len(series), 3)
    figure, axes = _panels(-(-len(series) // columns), columns, legend_width=2.2)
    for panel in axes.flat[len(series) :]:
        panel.remove()
    for panel, (term, curves) in zip(axes.flat, series.items(), strict=False):
        for (run, part), points in curves.items():
            marker = "o" if len(points) <= 30 else None
            panel.plot(*np.transpose(points), DASHES[part], color=f"C{run % 10}", marker=marker, ms=3)
        values = np.array([value for points in curves.values() for _, value in points])
        # The first steps' losses would otherwise flatten all the rest.
        scale = "log" if values.min() > 0 and values.max() > 20 * values.min() else "linear"
        panel.set(title=_literal(term), xlabel="step", yscale=scale)
    keys = [axes[0, 0].plot([], color=f"C{run % 10}")[0] for run in range(len(logs))]
    keys += [axes[0, 0].plot([], dashes, color="0.4")[0] for dashes in DASHES.values()]
    figure.legend(keys, [*map(_literal, logs), *DASHES], frameon=False, loc="outside right upper")
    return Chart(figure)


def _curve(row: Row, metric: str) -> np.ndarray:
    values = np.array((row.get("metrics") or {}).get(metric) or [], float).ravel()
    return values if np.isfinite(values).any() else values[:0]


def _plot_results(panel: Any, rows: Sequence[Row], metric: str) -> dict[int, Any]:
    """The line drawn for each row that has this curve."""
    longest = max(len(_curve(row, metric)) for row in rows)
    lines, models = {}, 0
    for index, row in enumerate(rows):
        if row.get("name") in BASELINES:
            style = {"color": "0.4", "linewidth": 1.2, "linestyle": BASELINE_DASHES[BASELINES.index(row["name"])]}
        else:
            style = {"color": f"C{models % 10}", "marker": "os^D"[models // 10 % 4], "markersize": 3}
            style["markevery"] = max(1, longest // 25)
            models += 1
        if len(curve := _curve(row, metric)):
            if len(curve) == 1:  # one future is its own best of any k
                curve = np.repeat(curve, max(2, longest))
            [lines[index]] = panel.plot(np.arange(1, len(curve) + 1), curve, **style)
    return lines


def _panels(rows: int, columns: int, legend_width: float = 0) -> tuple[Any, np.ndarray]:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(4 * columns + legend_width, 3.3 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False)
    for panel in axes.flat:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="0.92")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return figure, axes


def _literal(text: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return printable(text).replace("$", r"\$")

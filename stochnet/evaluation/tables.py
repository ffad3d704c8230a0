"""Rows of results as the tables of a paper."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arguments import checked
from ..core.errors import unknown
from .frame_metrics import STEPS

Row = dict[str, Any]
TITLES = dict(min_ade="minADE", min_fde="minFDE", ade="ADE", energy="energy", ece="ECE")
TITLES |= dict(psnr="PSNR", best_psnr="best PSNR", ssim="SSIM", sharpness="sharpness")
TITLES |= {name: f"step {step}" for name, step in STEPS.items()}
TITLES |= dict(inception_score="Inception", mmd="MMD", l1="L1")
TITLES |= dict(zone_brier="zone Brier", zone_ece="zone ECE", near_brier="near Brier", near_ece="near ECE")
TITLES |= dict(dlow_apd="APD", dlow_ade="DLow ADE", dlow_fde="DLow FDE", dlow_mmade="MMADE", dlow_mmfde="MMFDE")
SCENE_TITLES = dict(jade="JADE", jfde="JFDE", collisions="collisions", true_collisions="in truth")
HIGHER_IS_BETTER = ("dlow_apd", "psnr", "best_psnr", "ssim", "sharpness", *STEPS, "inception_score")
LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
}


def by_examples(rows: Sequence[Row]) -> list[tuple[str, list[Row]]]:
    """The rows that were scored on the same examples, each set with its title. Failed items are left out."""
    sets: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        if "error" not in row:
            sets.setdefault((row.get("example_set"), row["data"], row["split"], row["history"]), []).append(row)
    return [(_title(members), members) for members in sets.values()]


def _title(rows: list[Row]) -> str:
    title = "{data}, {split} split: {examples:,} examples, {history} + {horizon} steps".format(**rows[0])
    if len({row["n"] for row in rows}) == 1:
        title += f", n = {rows[0]['n']}"
    title += f", in {rows[0]['units']}"
    if accuracy := rows[0].get("classifier_accuracy"):
        title += f"; classifier {rows[0]['classifier']}, test accuracy {accuracy:.4g}"
    return title


def titles_for(rows: list[Row]) -> dict[str, str]:
    """The columns of a table. Other rows have the metrics of scenes too, but only show them beside a row of scenes."""
    return TITLES | SCENE_TITLES if any(row["draw"] == "scenes" for row in rows) else TITLES


def label(row: Row) -> str:
    return f"{row['name']} (poses: {row['poses']})" if row.get("poses") else row["name"]


@checked
def table(rows: Sequence[Row], format: str = "markdown") -> str:
    """A table for each set of examples, with the best of each column in bold.

    Runs that differ only by their seeds become one line, with the mean and the standard deviation.

    Args:
        rows: As `evaluate` returns them.
        format: "markdown", or "latex", which needs the package booktabs.
    """
    writers = {"markdown": _markdown, "latex": _latex}
    if format not in writers:
        raise unknown("table format", format, writers)
    return "\n".join(writers[format](title, *_cells(members)) for title, members in by_examples(rows))


def _systems(rows: list[Row]) -> list[list[Row]]:
    """Rows of one variant and different seeds, together. A seed that comes twice starts a new line."""
    systems: list[list[Row]] = []
    for row in rows:
        same = (each for each in systems if row.get("variant") and _variant(each[0]) == _variant(row))
        if system := next((each for each in same if row["seed"] not in [other["seed"] for other in each]), None):
            system.append(row)
        else:
            systems.append([row])
    return systems


def _variant(row: Row) -> tuple[Any, ...]:
    return row.get("variant"), row["n"], row["draw"], row.get("poses") == "true"


def _name(system: list[Row]) -> str:
    if len(system) == 1:
        return label(system[0])
    shared = re.sub(r"[\W_]*(seed)?[\W_]*$", "", os.path.commonprefix([row["name"] for row in system]))  # noqa: RUF071
    # A name that ends at a folder, such as `runs`, would not tell the systems apart.
    whole = (shared and not system[0]["name"].startswith(f"{shared}/")) or "/" in shared
    return f"{shared if whole else system[0]['name']} ({len(system)} seeds)"


def _cells(rows: list[Row]) -> tuple[list[str], list[list[tuple[str, bool]]]]:
    """The header, and for each line its cells with whether each is the best of its column."""
    systems, header = _systems(rows), [""]
    lines = [[(_name(system), False)] for system in systems]
    if len({row["n"] for row in rows}) > 1:
        header.append("n")
        for line, system in zip(lines, systems, strict=True):
            line.append((str(system[0]["n"]), False))
    for metric, title in titles_for(rows).items():
        values = [np.array([row["metrics"].get(metric) for row in system], float) for system in systems]
        means = np.array([each.mean() for each in values])
        ranked = means[np.isfinite(means) & [system[0]["name"] != "real" for system in systems]]
        if not len(ranked):
            continue
        best = ranked.max() if metric in HIGHER_IS_BETTER else ranked.min()
        if metric == "true_collisions":  # it is the same in every line
            best = np.nan
        digits = 4 if metric.endswith("brier") else 3 if np.abs(ranked).min() < 1 else 2
        header.append(title)
        for line, each, mean in zip(lines, values, means, strict=True):
            deviation = f" ± {each.std(ddof=1):.{digits}f}" if len(each) > 1 else ""
            line.append(
                (f"{mean:.{digits}f}{deviation}" if np.isfinite(mean) else "", mean == best and len(ranked) > 1)
            )
    return header, lines


def _markdown(title: str, header: list[str], lines: list[list[tuple[str, bool]]]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\|*_`\[\]<>$~]", r"\\\g<0>", text)

    cells = [[f"**{text}**" if best else escaped(text) for text, best in line] for line in lines]
    rule = [":--", *["--:"] * (len(header) - 1)]
    return f"{escaped(title)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *cells))


def _latex(title: str, header: list[str], lines: list[list[tuple[str, bool]]]) -> str:
    def escaped(text: str) -> str:
        text = re.sub(r"[\\~^<>|#$%&_{}]", lambda found: LATEX.get(found[0], f"\\{found[0]}"), text)
        return text.replace("±", r"$\pm$").replace("[", "{[}")

    cells = [[rf"\textbf{{{escaped(text)}}}" if best else escaped(text) for text, best in line] for line in lines]
    first, *rest = (" & ".join(line) + r" \\" for line in (header, *cells))
    tabular = [
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        r"\toprule",
        first,
        r"\midrule",
        *rest,
        r"\bottomrule",
    ]
    parts = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(title)}}}",
        *tabular,
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(parts) + "\n"

"""Facts and results as tables."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def stdout() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a log file has no edge to wrap at
    return console


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_text(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value[:12])) + (f" and {len(value) - 12} more" if len(value) > 12 else "")
    if isinstance(value, float):
        return f"{value:.4g}"
    return "-" if value is None else f"{value:,}" if type(value) is int else str(value)


def print_facts(facts: dict[str, Any], console: Console) -> None:
    table = Table(box=None, show_header=False)
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, value in facts.items():
        table.add_row(name, _text(value))
    console.print(table, soft_wrap=False)


def print_settings(title: str, groups: dict[str, dict[str, dict[str, Any]]]) -> None:
    table = Table(box=None, show_header=False)
    for group, settings in groups.items():
        table.add_row()
        table.add_row("", "", group, style="bold")
        for name, setting in settings.items():
            value = str(setting["value"]).lower() if isinstance(setting["value"], bool) else setting["value"]
            table.add_row(name, _text(value), setting["meaning"])
    console = stdout()
    console.print(title, style="bold")
    console.print(table)


def print_results(rows: list[dict[str, Any]]) -> None:
    """One table for each set of examples."""
    from stochnet.evaluation.tables import by_examples, label, titles_for

    console = stdout()
    for title, members in by_examples(rows):
        titles = titles_for(members)
        cells = [_cells(row, titles) for row in members]
        if len({row["n"] for row in members}) > 1:
            cells = [texts | {"n": str(row["n"])} for row, texts in zip(members, cells, strict=True)]
        order = ["n", *titles.values(), "top-1", "top-4", "difference (95%)"]
        columns = [name for name in order if any(name in row for row in cells)]
        if console.width < 110:
            columns = [name for name in columns if name not in ("difference (95%)", "ECE", "top-1")]
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
        table.add_column("", overflow="fold")
        for name in columns:
            table.add_column(name, justify="right", no_wrap=True)
        for row, texts in zip(members, cells, strict=True):
            table.add_row(
                label(row), *(texts.get(name, "") for name in columns), style="dim" if row.get("baseline") else None
            )
        console.print(title, style="bold")
        console.print(table)


def _cells(row: dict[str, Any], titles: dict[str, str]) -> dict[str, str]:
    metrics, difference = row["metrics"], row["difference"]
    cells = {title: _text(metrics[name]) for name, title in titles.items() if metrics.get(name) is not None}
    for name in ("min_ade", "best_psnr", "inception_score"):
        if bounds := row["intervals"].get(name):
            cells[titles[name]] += f" ±{(bounds[1] - bounds[0]) / 2:.2g}"
    cells |= {f"top-{k}": _text(metrics["topk"][k - 1]) for k in (1, 4) if len(metrics["topk"] or ()) >= k}
    if difference and difference["interval"]:
        cells["difference (95%)"] = "{:+.3g} ({:+.3g} to {:+.3g})".format(difference["value"], *difference["interval"])
    return cells

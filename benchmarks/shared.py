"""What the benchmarks share. They borrow the tests' browser and Sionna helpers."""

import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))


def side_by_side(works, rounds):
    """The best time of each, taking turns, so that a slow spell of the machine hits them all."""
    from xlab.evaluation.costs import best_time  # the page benchmarks do without torch

    times = {name: [] for name in works}
    for _ in range(rounds):
        for name, work in works.items():
            time.sleep(0.02)  # the last one's threads stop spinning
            times[name].append(best_time(work, 2))
    return {name: min(values) for name, values in times.items()}


def table(head, rows):
    """Print Markdown, row by row as the results come."""
    print(f"\n| {' | '.join(map(str, head))} |\n|{'---|' * len(head)}")
    for row in rows:
        cells = (
            f"{cell:.2f}".replace("-", "−") if isinstance(cell, float) else str(cell)
            for cell in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)

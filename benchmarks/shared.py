"""What the benchmarks share. They borrow the tests' browser and Sionna helpers."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))


def table(head, rows):
    """Print Markdown, row by row as the results come."""
    print(f"\n| {' | '.join(map(str, head))} |\n|{'---|' * len(head)}")
    for row in rows:
        cells = (
            f"{cell:.2f}".replace("-", "−") if isinstance(cell, float) else str(cell)
            for cell in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)

"""A class on loopback: python benchmarks/load.py [SESSIONS [SECONDS]]

Each session moves a slider every ten seconds. The browsers share the server's cores.
"""

import statistics
import sys
import time

import numpy as np
import psutil
from pages import PAGES, step
from shared import table

from browser import Tab, chromium, server  # isort: skip

SETTLED = (
    "() => !document.querySelector('.xlab-stale') && "
    "!document.querySelector('.xlab-dead').textContent"
)
COMPLAINTS = (
    "() => [...document.querySelectorAll('.xlab-card footer, .xlab-notice')].map(n => "
    "n.textContent).filter(t => /went wrong|raised|Cannot draw/.test(t))"
)


def processes(lab):
    return [psutil.Process(lab.pid), *psutil.Process(lab.pid).children()]


def megabytes(lab):
    """Proportional set size, which counts a shared library once."""
    return [process.memory_full_info().pss / 1e6 for process in processes(lab)]


def cpu_seconds(lab):
    return sum(sum(process.cpu_times()[:2]) for process in processes(lab))


if __name__ == "__main__":
    sessions, seconds = (
        int(value) for value in [*sys.argv[1:], *["30", "300"][len(sys.argv) - 1 :]]
    )
    with server("xlab", "serve") as lab, chromium() as browser:
        time.sleep(75)  # until every page has its spare kernel
        idle, tabs, repaints = sum(megabytes(lab)), [], []
        for name, label, _ in (PAGES[index % 5] for index in range(sessions)):
            tab = Tab(browser, f"{lab.url}/voila/render/{name}")
            tabs.append((tab, tab.control(label).locator(".noUi-handle").first, label))
        for tab, *_ in tabs:
            tab.settle()
        start, used = time.monotonic(), cpu_seconds(lab)
        for turn in range(seconds * sessions // 10):
            time.sleep(max(0, start + turn * 10 / sessions - time.monotonic()))
            _, handle, label = tabs[turn % sessions]
            repaints.append(step(handle, turn // sessions, label)[0])
        load = (cpu_seconds(lab) - used) / (time.monotonic() - start)
        problems = []
        for tab, *_ in tabs:
            tab.settle()
            problems += (
                tab.errors
                + tab.page.evaluate(COMPLAINTS)
                + ["stale"] * (not tab.page.evaluate(SETTLED))
            )
        memory = megabytes(lab)
        resident = max(process.memory_info().rss for process in processes(lab)) / 1e6
        for index, (tab, *_) in enumerate(tabs):  # half say goodbye, and half just vanish
            tab.__exit__() if index % 2 else tab.context.close()
        time.sleep(75)
        rows = {
            "errors and stale plots": len(problems),
            "MB a session, mean": round((sum(memory) - idle) / sessions),
            "MB of the largest kernel": round(max(memory[1:])),
            "MB of the largest kernel, with shared libraries counted in full": round(resident),
            "MB before, and after all have closed": f"{idle:.0f}, {sum(megabytes(lab)):.0f}",
            "repaint, median and 95th percentile (ms)": (
                f"{statistics.median(repaints):.0f}, {np.percentile(repaints, 95):.0f}"
            ),
            "server's load (cores)": load,
            "students a core, at 70% load": round(0.7 * sessions / load),
        }
        table([f"{sessions} sessions, {len(repaints)} steps", ""], rows.items())
        print(*problems, sep="\n")

"""Every estimator's NMSE on fresh channels: python benchmarks/estimators.py [RAY_TRACED_FILE]

The optional file is Info_BM.txt of WiSeCom-Lab/RIS-ray-tracing (MIT), which xlab does not ship.
"""

import sys
from pathlib import Path

import numpy as np
from shared import table

import xlab
from xlab.channels.noise import white_noise

SEED = 2027  # used for no tuning
SMALL = {
    "xlcnet κ 0.8, b 8": xlab.compress("xlcnet", 0.8, 8),
    "xlcnet κ 0.9, b 8": xlab.compress("xlcnet", 0.9, 8),
    "polarnet κ 0, b 6": xlab.compress("polarnet", 0, 6),
}
OURS = ("polarnet", "nomp")


def nmse(methods, count, **settings):
    result = xlab.sweep(methods, count=count, seed=SEED, **{"far_paths": 0} | settings).nmse_db()
    return {label: values if len(values) > 1 else values[0] for label, values in result.items()}


def gain(estimator, h, snr_db):
    y = xlab.observe(h, snr_db, seed=SEED + 1)
    return xlab.nmse_db(y, h) - xlab.nmse_db(estimator(y, 10 ** (-snr_db / 10)), h)


def at_10_db():
    methods = {name: name for name in (*xlab.ESTIMATORS, "bound")} | SMALL
    cases = [
        nmse(methods, 4000, paths=paths, far_paths=paths * far)
        for far in (0, 1)
        for paths in (6, 3)
    ]
    for label in methods:
        size = f"{len(SMALL[label].file_bytes) / 1e3:.1f}" if label in SMALL else ""
        yield label, *(case[label] for case in cases), size


def gaps_to_the_bound(snrs):
    for name, sizes in (("nomp", (64, 100, 256, 500, 1024)), ("polarnet", (64, 100, 256, 1024))):
        for antennas in sizes:
            count = 1000 if antennas <= 256 else 150
            runs = [
                nmse([name, "bound"], count, values=snrs, antennas=antennas, paths=p)
                for p in (3, 6)
            ]
            yield name, antennas, *np.max([run[name] - run["bound"] for run in runs], 0)


def strange_channels(snrs):
    kinds = {
        "i.i.d.": white_noise((200, 256), SEED),
        "40 paths": xlab.hybrid_channel(200, paths=40, seed=SEED),
        "2 to 5 m": xlab.hybrid_channel(200, far_paths=0, distance=(2, 5), seed=SEED),
        "curvature of the other sign": xlab.hybrid_channel(200, far_paths=0, seed=SEED).conj(),
    }
    for kind, h in kinds.items():
        for name in OURS:
            yield kind, name, *(gain(xlab.estimator(name), h, snr) for snr in snrs)


def ray_traced(path):
    users = [
        np.loadtxt(part.splitlines(), ndmin=2)
        for part in path.read_text().split("<ue>")
        if part.strip()
    ]
    channels = []
    for phase, _, power, _, _, azimuth, elevation in (user.T for user in users):
        sine = np.sin(np.radians(azimuth)) * np.cos(np.radians(elevation))
        h = (10 ** (power / 20) * np.exp(1j * np.radians(phase))) @ xlab.steering(256, sine)
        channels.append(h / np.mean(np.abs(h) ** 2) ** 0.5)
    h = np.tile(channels, (4, 1))
    y = xlab.observe(h, 10, seed=SEED)
    methods = {name: xlab.estimator(name) for name in ("ls", "vmrdn", "xlcnet", *OURS)} | SMALL
    return [(label, xlab.nmse_db(method(y, 0.1), h)) for label, method in methods.items()]


if __name__ == "__main__":
    table(
        ["NMSE at 10 dB", "near, L = 6", "near, L = 3", "far, L = 6", "far, L = 3", "kB"],
        at_10_db(),
    )
    kappas = [0.2, 0.49, 0.5, 0.69, 0.7, 0.79, 0.85, 0.89, 0.94, 0.95, 0.97]
    ladders = (
        (name, *nmse({k: xlab.compress(name, k, 8) for k in kappas}, 2000).values())
        for name in ("xlcnet", "polarnet")
    )
    table(["κ, at b = 8", *map(str, kappas)], ladders)
    snrs = [-10, 0, 10, 20, 30]
    curves = nmse(["ls", "lmmse", "homp", "vmrdn", "xlcnet", *OURS], 1000, values=snrs)
    table(
        ["gain over LS", *snrs], [(name, *curves["ls"] - curves[name]) for name in list(curves)[1:]]
    )
    table(
        ["gap to the bound, worse of L = 3 and 6", "M", 5, 10, 20, 30],
        gaps_to_the_bound([5, 10, 20, 30]),
    )
    sizes = [256, 300, 512, 1024, 2048]
    table(
        ["M", *sizes],
        [("polarnet", *nmse("polarnet", 1000, over="antennas", values=sizes)["polarnet"])],
    )
    table(["gain over LS", "", 0, 10, 20, 30], strange_channels([0, 10, 20, 30]))
    if sys.argv[1:]:
        table(["ray-traced, 10 dB", "NMSE"], ray_traced(Path(sys.argv[1])))

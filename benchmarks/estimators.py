"""Every estimator's NMSE on the XLCNet paper's set-up: python benchmarks/estimators.py"""

import numpy as np
from shared import SEED, table

import xlab
from xlab.channels.noise import white_noise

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
    curves = nmse(
        ["ls", "lmmse", "homp", "psomp", "psigw", "vmrdn", "xlcnet", *OURS], 1000, values=snrs
    )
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

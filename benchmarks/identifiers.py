"""The identifiers on Sionna's channels, which none of them trained on, and the two generators."""

import numpy as np
from shared import side_by_side, table
from sionna_peer import sionna_channel

import xlab

SNR_DB = (0, 10, 12, 14, 16, 18, 20, None)


def accuracy(name, csi, labels):
    for snr_db in SNR_DB:
        seen = csi if snr_db is None else xlab.observe(xlab.unit_power(csi), snr_db, seed=1)
        yield 100 * np.mean(xlab.identifier(name)(seen).argmax(1) == labels)


def any_geometry(setups, each):
    rng, csi = np.random.default_rng(2027), []
    for seed in range(setups):
        link = {
            "delay_spread": float(np.exp(rng.uniform(np.log(30e-9), np.log(1000e-9)))),
            "bs_bearing": float(np.radians(rng.uniform(-60, 60))),
            "ut_bearing": float(rng.uniform(-np.pi, np.pi)),
            "polarisation": ("single", "dual")[seed % 2],
        }
        csi.append(sionna_channel("ABCDE"[seed % 5], each, seed, **link))
    return np.concatenate(csi), np.repeat(np.arange(setups) % 5, each)


def rates(profile):
    works = {
        "theirs": lambda: sionna_channel(profile, 200),
        "ours": lambda: xlab.cdl_channel(profile, 200, seed=0),
    }
    theirs, ours = (200 / seconds for seconds in side_by_side(works, 2).values())
    return profile, round(theirs), round(ours), f"{ours / theirs:.0f}×"


if __name__ == "__main__":
    table(["samples a second", "Sionna", "xlab", ""], map(rates, "ABCDE"))
    parts = [sionna_channel(profile, 600, seed) for seed, profile in enumerate("ABCDE")]
    head = [f"{snr} dB" for snr in SNR_DB[:-1]] + ["clean"]
    data = np.concatenate(parts), np.repeat(np.arange(5), 600)
    table(["Table II", *head], ((name, *accuracy(name, *data)) for name in xlab.IDENTIFIERS))
    data = any_geometry(300, 5)
    table(["any geometry", *head], ((name, *accuracy(name, *data)) for name in xlab.IDENTIFIERS))
    flagged = xlab.identifier("robust").scores(data[0]).argmax(1) == 5
    print(f"\nWrongly flagged as unlike all five: {flagged.sum()} of {len(flagged)}")

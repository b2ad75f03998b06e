"""`xlab generate`."""

import math
from typing import Annotated, Any, Literal

from typer import Argument, Option

from xlab.cli.shared import Output, Seed


def generate(
    kind: Annotated[
        Literal["hybrid", "cdl"], Argument(help="The XLCNet paper's channels, or the EMEV paper's.")
    ],
    output: Output,
    count: Annotated[int, Option(help="Channels; for cdl, samples of each profile.")] = 1000,
    snr_db: Annotated[float | None, Option(help="[default: 10 for hybrid, clean for cdl]")] = None,
    seed: Seed = 0,
    antennas: Annotated[int | None, Option(help="hybrid: M.  [default: 256]")] = None,
    paths: Annotated[int | None, Option(help="hybrid: L.  [default: 6]")] = None,
    far_paths: Annotated[int | None, Option(help="hybrid: L0.  [default: 1]")] = None,
    wavelength: Annotated[float | None, Option(help="hybrid: in metres.  [default: 0.01]")] = None,
    distance: Annotated[
        tuple[float, float] | None, Option(help="hybrid: in metres.  [default: 10 80]")
    ] = None,
    delay_spread: Annotated[
        float | None, Option(help="cdl: in seconds.  [default: Table II's]")
    ] = None,
    bs_bearing: Annotated[float | None, Option(help="cdl: in radians.  [default: 0]")] = None,
    ut_bearing: Annotated[
        float | None, Option(help=f"cdl: in radians.  [default: {math.pi:.4f}]")
    ] = None,
    polarisation: Annotated[
        str | None, Option(help="cdl: single or dual.  [default: single]")
    ] = None,
) -> None:
    """Write a labelled data set, with its settings inside, as .npz or .mat."""
    from xlab.checks import InputError
    from xlab.storage.arrays import check_collection, save_arrays
    from xlab.userdata.datasets import cdl_set, hybrid_set

    check_collection(output)
    options: dict[str, dict[str, Any]] = {
        "hybrid": {
            "antennas": antennas,
            "paths": paths,
            "far_paths": far_paths,
            "wavelength": wavelength,
            "distance": distance,
        },
        "cdl": {
            "delay_spread": delay_spread,
            "bs_bearing": bs_bearing,
            "ut_bearing": ut_bearing,
            "polarisation": polarisation,
        },
    }
    given: dict[str, Any] = {
        k: v for group in options.values() for k, v in group.items() if v is not None
    }
    for stray in given.keys() - options[kind].keys():
        raise InputError(f"--{stray.replace('_', '-')} is not a setting of {kind} channels")
    if kind == "hybrid":
        arrays = hybrid_set(count, 10.0 if snr_db is None else snr_db, seed, **given)
    else:
        arrays = cdl_set(count, snr_db, seed, **given)
    save_arrays(output, arrays)
    print(f"Wrote {', '.join(arrays)} to {output}.")

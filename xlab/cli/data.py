"""`xlab estimate`, `identify`, `generate` and `reproduce`."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from xlab.cli.shared import Output, Seed, Transpose, VariableName, progress_bar
from xlab.models.catalogue import ESTIMATORS, IDENTIFIERS

Input = Annotated[Path, Argument(help="A .npy, .npz or .mat file.")]


def _print_table(rows: list[list[Any]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(str(cell).ljust(n) for cell, n in zip(row, widths, strict=True)).rstrip())


def estimate(
    file: Input,
    output: Annotated[Path, Option("--output", "-o", help="The .npy or .mat file to write.")],
    method: Annotated[str, Option(help=f"{', '.join(ESTIMATORS)}, or a model file.")] = "nomp",
    noise_var: Annotated[
        float | None, Option(help="σ² per antenna, in the file's units.  [default: estimated]")
    ] = None,
    snr_db: Annotated[
        float | None, Option(help="The mean SNR per antenna, in place of --noise-var.")
    ] = None,
    variable: VariableName = None,
    transpose: Transpose = False,
    truth: Annotated[
        Path | None, Option(help="The true channels; prints each method's NMSE.")
    ] = None,
    truth_variable: Annotated[
        str | None, Option(help="Their variable, in --truth or else in FILE.")
    ] = None,
) -> None:
    """Denoise the channels in a file. Rows are channels and columns are antennas."""
    from xlab.experiments.files import estimate_file

    with progress_bar("Estimating") as show:
        result = estimate_file(
            file,
            output,
            method=method,
            noise_var=noise_var,
            snr_db=snr_db,
            variable=variable,
            transpose=transpose,
            truth=truth,
            truth_variable=truth_variable,
            progress=show,
        )
    print(*result.summary(), sep="\n")
    if result.nmse_db:
        _print_table(result.table())
    print(f"Wrote the estimate of {method} to {output}.")


def identify(
    file: Input,
    method: Annotated[str, Option(help=f"{', '.join(IDENTIFIERS)}, or a model file.")] = "robust",
    variable: VariableName = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv file for every sample's answer.")
    ] = None,
) -> None:
    """Name the nearest CDL profile of each 13×4×64 CSI sample in a file."""
    from xlab.experiments.figure import Figure
    from xlab.experiments.files import identify_file
    from xlab.storage.arrays import suffix
    from xlab.storage.files import check_output, replacing

    if output:
        check_output(output, file, method)
        suffix(output, (".csv",))
    with progress_bar("Identifying") as show:
        result = identify_file(file, method=method, variable=variable, progress=show)
    print(*result.summary(), sep="\n")
    few = len(result.unlike) <= 20
    _print_table(
        result.table() if few else [["answer", "samples"], *map(list, result.counts().items())]
    )
    if output:
        with replacing(output) as scratch:
            scratch.write_bytes(Figure(table=result.table()).to_csv())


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
    from xlab.experiments.datasets import cdl_set, hybrid_set
    from xlab.storage.arrays import check_collection, save_arrays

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


def reproduce(
    items: Annotated[
        list[str] | None,
        Argument(
            help=(
                "xlcnet-fig3, -fig4, -fig5, -table1; emev-fig3, -fig4, -table3, -table4.  "
                "[default: all]"
            )
        ),
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the report.")] = Path(
        "report"
    ),
    full: Annotated[
        bool, Option("--full/--quick", help="The papers' 2,000 test samples, or 200.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Measure the papers' figures and tables afresh, into an offline HTML report and CSV."""
    from xlab import checks
    from xlab.experiments.report import provenance, write_report
    from xlab.experiments.reproduce import ITEMS, Reproduction

    names = list(dict.fromkeys(checks.choice("item", name, ITEMS) for name in items or ITEMS))
    output.mkdir(parents=True, exist_ok=True)
    run, sections = Reproduction(full, checks.integer("seed", seed, 0, 2**32)), {}
    for number, name in enumerate(names, 1):
        title, measure = ITEMS[name]
        print(f"{number} of {len(names)}: {title}", flush=True)
        with progress_bar(name) as run.progress:
            sections[name] = title, measure(run)
    settings = {"mode": "full" if full else "quick", "test samples": run.count, "seed": seed}
    sections["provenance"] = "How this was measured", provenance(settings)
    print(f"Wrote {write_report(output, sections)}.")

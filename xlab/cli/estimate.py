"""`xlab estimate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from xlab.cli.shared import AntennaAxis, Input, Transpose, VariableName, print_table, progress_bar
from xlab.models.catalogue import ESTIMATORS


def estimate(
    file: Input,
    output: Annotated[Path, Option("--output", "-o", help="The .npy or .mat file to write.")],
    method: Annotated[str, Option(help=f"{', '.join(ESTIMATORS)}, or a model file.")] = "nomp",
    noise_var: Annotated[
        str | None,
        Option(
            help="σ² per antenna, in the file's units: a number, a variable with one for each "
            "channel, or auto to find it from the data.  [default: the file's noise_var]"
        ),
    ] = None,
    snr_db: Annotated[
        float | None, Option(help="The mean SNR per antenna, in place of --noise-var.")
    ] = None,
    variable: VariableName = None,
    transpose: Transpose = False,
    antenna_axis: AntennaAxis = None,
    truth: Annotated[
        Path | None, Option(help="The true channels; prints each method's NMSE.")
    ] = None,
    truth_variable: Annotated[
        str | None, Option(help="Their variable, in --truth or else in FILE.")
    ] = None,
) -> None:
    """Denoise the channels in a file. Rows are channels and columns are antennas."""
    from xlab.userdata.estimate import estimate_file

    with progress_bar("Estimating") as show:
        result = estimate_file(
            file,
            output,
            method=method,
            noise_var=noise_var,
            snr_db=snr_db,
            variable=variable,
            transpose=transpose,
            antenna_axis=antenna_axis,
            truth=truth,
            truth_variable=truth_variable,
            progress=show,
        )
    print(*result.summary(), sep="\n")
    if result.nmse_db:
        print_table(result.table())
    print(f"Wrote the estimate of {method} to {output}.")

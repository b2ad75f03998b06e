"""`xlab identify`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from xlab.cli.shared import Input, VariableName, print_table, progress_bar
from xlab.models.catalogue import IDENTIFIERS


def identify(
    file: Input,
    method: Annotated[str, Option(help=f"{', '.join(IDENTIFIERS)}, or a model file.")] = "robust",
    variable: VariableName = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv file for every sample's answer.")
    ] = None,
) -> None:
    """Name the nearest CDL profile of each 13×4×64 CSI sample in a file."""
    from xlab.plotting.figure import Figure
    from xlab.storage.arrays import suffix
    from xlab.storage.files import check_output, replacing
    from xlab.userdata.identify import identify_file

    if output:
        check_output(output, file, method)
        suffix(output, (".csv",))
    with progress_bar("Identifying") as show:
        result = identify_file(file, method=method, variable=variable, progress=show)
    print(*result.summary(), sep="\n")
    few = len(result.unlike) <= 20
    print_table(
        result.table() if few else [["answer", "samples"], *map(list, result.counts().items())]
    )
    if output:
        with replacing(output) as scratch:
            scratch.write_bytes(Figure(table=result.table()).to_csv())

"""Pictures of one unit-power CSI sample: resource blocks × terminal ports × base ports."""

import numpy as np

from xlab.channels.cdl import CdlLink
from xlab.checks import Array
from xlab.identification.eigen import eigen
from xlab.plotting.figure import Figure, axis, decibels, heat, line, plot

BLOCKS = "resource block"


def delays(csi: Array, link: CdlLink) -> Figure:
    """13 blocks resolve 107 ns, and longer delays than 1.39 µs wrap round."""
    power = (np.abs(np.fft.ifft(csi, 104, 0) * 8) ** 2).mean((1, 2))
    delay = np.arange(-16, 88) / (104 * 12 * link.subcarrier_spacing) * 1e9
    curve = line("power", delay, decibels(np.roll(power, 16)), "#1F82C4")
    x = axis(f"delay (ns); spread {link.rms_delay_spread * 1e9:.0f} ns", delay[[0, -1]])
    return plot([curve], x, axis("dB", (-27, 1)))


def angles(csi: Array, link: CdlLink) -> Figure:
    """The base station's beams, as it looks out from its panel."""
    base = link.panels[0]
    ports = csi.reshape(-1, base.columns, base.rows)
    power = (np.abs(np.fft.fft2(ports, (32, 32))) ** 2).mean(0) / (base.rows * base.columns) ** 2
    grid = np.arange(-16, 16) / 16
    image = heat(
        "power (dB)",
        decibels(np.fft.fftshift(power).T),
        (-30, 0),
        "dB",
        x=grid,
        y=-grid,
        zsmooth="fast",
    )
    return plot([image], axis("across (sin azimuth)"), axis("up"))


def magnitude(csi: Array, link: CdlLink) -> Figure:
    image = heat(
        "|H|",
        np.abs(csi).reshape(-1, csi.shape[-1]),
        (0, 2.5),
        "|H|",
        y=0.5 + (np.arange(52) + 0.5) / 4,
    )
    return plot(
        [image],
        axis("base-station port"),
        axis(BLOCKS),
        "CSI-IdNet sees all 6,656 numbers.",
    )


def left_vectors(csi: Array, link: CdlLink) -> Figure:
    image = heat("|U|", np.abs(eigen(csi)[0]).reshape(13, 16), (0, 1), "|U|", y=np.arange(1, 14))
    return plot(
        [image],
        axis("entry of U, row by row"),
        axis(BLOCKS),
        "EMEV-IdNet sees U and S: 468 numbers.",
    )


def singular_values(csi: Array, link: CdlLink) -> Figure:
    values, colours = decibels(eigen(csi)[1] ** 2), ("#9A5FC0", "#31688E", "#35B779", "#C8B900")
    traces = [line(f"s{i + 1}", np.arange(1, 14), values[:, i], c) for i, c in enumerate(colours)]
    return plot(
        traces, axis(BLOCKS), axis("dB", (-40, 12)), "A line of sight lifts s1 far above the rest."
    )

"""Sionna's CDL channels, in the shape that `xlab.cdl_channel` gives: the referee for ours."""

import numpy as np
import torch
from sionna.phy import config
from sionna.phy.channel import cir_to_ofdm_channel, gen_single_sector_topology
from sionna.phy.channel.tr38901 import CDL, PanelArray, RMa, UMa, UMi

TABLE_II = {"A": 129e-9, "B": 634e-9, "C": 634e-9, "D": 65e-9, "E": 65e-9}


def sionna_channel(
    profile,
    count,
    seed=0,
    delay_spread=None,
    bs_bearing=0.0,
    ut_bearing=np.pi,
    polarisation="single",
    bs_downtilt=0.0,
    bs_slant=0.0,
    ut_downtilt=0.0,
    ut_slant=0.0,
    timing_offset=0.0,
    bs_shape=None,
    ut_shape=None,
):
    config.seed = seed
    if polarisation == "single":
        base = PanelArray(*(bs_shape or (8, 8)), "single", "V", "38.901", 28e9)
        terminal = PanelArray(*(ut_shape or (2, 2)), "single", "V", "omni", 28e9)
    else:
        base = PanelArray(*(bs_shape or (4, 8)), "dual", "cross", "38.901", 28e9)
        terminal = PanelArray(*(ut_shape or (2, 1)), "dual", "VH", "omni", 28e9)
    model = CDL(
        profile,
        delay_spread or TABLE_II[profile],
        28e9,
        ut_array=terminal,
        bs_array=base,
        direction="downlink",
        ut_orientation=torch.tensor([ut_bearing, ut_downtilt, ut_slant]),
        bs_orientation=torch.tensor([bs_bearing, bs_downtilt, bs_slant]),
    )
    frequencies = (torch.arange(13.0) - 6) * 720e3
    blocks = []
    for start in range(0, count, 20):  # its fastest batch size
        gains, delays = model(min(20, count - start), 1, 1.0)
        response = cir_to_ofdm_channel(frequencies, gains, delays + timing_offset)
        blocks.append(four_axes(response.numpy(force=True)))
    return np.concatenate(blocks)


# Carrier, subcarriers and their spacing, and each panel's rows, columns and polarisation.
SHAPES = {
    "13×4×64": (28e9, 13, 720e3, (2, 2, "single", "V"), (8, 8, "single", "V")),
    "52×2×32": (3.5e9, 52, 360e3, (1, 1, "dual", "VH"), (4, 4, "dual", "cross")),
    "32×1×32": (3.5e9, 32, 625e3, (1, 1, "single", "V"), (1, 32, "single", "V")),
    "120×3×24": (6e9, 120, 240e3, (1, 3, "single", "V"), (4, 6, "single", "V")),
}


def sionna_cell(scenario, shape, count, seed):
    """Outdoor users of a cell, on Sionna's seven axes, and whether each has a line of sight."""
    config.seed = seed
    carrier, subcarriers, spacing, terminal, base = SHAPES[shape]
    panels = PanelArray(*terminal, "omni", carrier), PanelArray(*base, "38.901", carrier)
    if scenario == "RMa":
        model = RMa(carrier, *panels, "downlink")
    else:
        model = {"UMa": UMa, "UMi": UMi}[scenario](carrier, "low", *panels, "downlink")
    los, blocks = torch.arange(20) % 2 == 1, []
    for _ in range(count // 20):
        places = gen_single_sector_topology(20, 1, scenario.lower(), indoor_probability=0.0)
        model.set_topology(*places, los=los.reshape(-1, 1, 1))
        blocks.append(cir_to_ofdm_channel(torch.arange(subcarriers) * spacing, *model(1, 1.0)))
    return torch.cat(blocks).numpy(force=True), np.tile(los.numpy(), len(blocks))


def four_axes(response):
    """Sionna's frequency response as samples × subcarriers × terminal × base-station ports."""
    return np.moveaxis(response[:, 0, :, 0, :, 0], 3, 1)

"""Sionna's CDL channels, in the shape that `xlab.cdl_channel` gives: the referee for ours."""

import numpy as np
import torch
from sionna.phy import config
from sionna.phy.channel import cir_to_ofdm_channel
from sionna.phy.channel.tr38901 import CDL, PanelArray

TABLE_II = {"A": 129e-9, "B": 634e-9, "C": 634e-9, "D": 65e-9, "E": 65e-9}


def sionna_channel(
    profile,
    count,
    seed=0,
    delay_spread=None,
    bs_bearing=0.0,
    ut_bearing=np.pi,
    polarisation="single",
):
    config.seed = seed
    if polarisation == "single":
        base = PanelArray(8, 8, "single", "V", "38.901", 28e9)
        terminal = PanelArray(2, 2, "single", "V", "omni", 28e9)
    else:
        base = PanelArray(4, 8, "dual", "cross", "38.901", 28e9)
        terminal = PanelArray(2, 1, "dual", "VH", "omni", 28e9)
    model = CDL(
        profile,
        delay_spread or TABLE_II[profile],
        28e9,
        ut_array=terminal,
        bs_array=base,
        direction="downlink",
        ut_orientation=torch.tensor([ut_bearing, 0.0, 0.0]),
        bs_orientation=torch.tensor([bs_bearing, 0.0, 0.0]),
    )
    frequencies = (torch.arange(13.0) - 6) * 720e3
    blocks = []
    for start in range(0, count, 20):  # its fastest batch size
        response = cir_to_ofdm_channel(frequencies, *model(min(20, count - start), 1, 1.0))
        blocks.append(response[:, 0, :, 0, :, 0].permute(0, 3, 1, 2).numpy(force=True))
    return np.concatenate(blocks)

"""Arrays saved in the ways that people save them."""

import h5py
import numpy as np
import scipy.io


def pairs(values):
    return np.stack([values.real, values.imag], -1)


def save_v73(path, **arrays):
    """As MATLAB does: after a user block, with axes reversed and complex numbers as records."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            stored = values.T
            if np.iscomplexobj(values):
                stored = np.rec.fromarrays([stored.real, stored.imag], names="real,imag")
            file.create_dataset(name, data=stored, compression="gzip")
            file[name].attrs["MATLAB_class"] = np.bytes_("double")


def save(path, values, **others):
    with path.open("wb") as stream:
        match path.name.lower():
            case "a.npy":
                np.save(stream, values)
            case "a.npz":
                np.savez_compressed(stream, Channel_mat=values, **others)
            case "v5.mat" | "v7.mat":
                scipy.io.savemat(
                    stream, {"Channel_mat": values, **others}, do_compression="7" in path.name
                )
    if path.name == "v73.mat":
        save_v73(path, Channel_mat=values, **others)
    return path

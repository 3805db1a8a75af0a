"""Writes one small file of each kind, and the values that this version reads from them."""

import subprocess
import sys

import numpy as np

import sparsetomo as st

grid = st.Grid.disc(8, 0.05, center=(0.001, 0.002))
medium = st.Medium([20, 19], [0.2, 0.25])
setup = st.Setup([0.8e9, 1e9], st.LineSources(st.ring(3, 0.08)), st.ring(4, 0.07), medium)
truth = st.phantoms.cylinders(grid, [(0, 0, 0.02, 18)], background=20)
data = st.simulate(truth, grid, setup, noise=0.01)
data.replace(mask=~np.eye(4, 3, dtype=bool), weights=[1, 2, 3], reference=(truth, 0.2)).save(
    "measurement.npz"
)
command = ["reconstruct", "measurement.npz", "-o", "batch/", "--method", "bp"]
subprocess.run([sys.executable, "-m", "sparsetomo", *command], check=True)
st.Dictionary(np.arange(12).reshape(4, 3) / 8, (2, 2)).save("dictionary.npz", dtype="float16")

# Keeping every 29th weight lets the model deflate to a few kilobytes.
st.train_unet("unet.npz", data, scenes=8, epochs=1, width=4, threads=1)
arrays = dict(np.load("unet.npz"))
for name, values in arrays.items():
    if values.ndim == 4 and values.size > 100:
        arrays[name] = values * (np.arange(values.size).reshape(values.shape) % 29 == 0) + 0
np.savez_compressed("unet.npz", **arrays)

np.savetxt("scattered.csv", data.scattered.reshape(-1, 3), fmt="%.6e%+.6ej," * 2 + "%.6e%+.6ej")
np.savez_compressed(
    "expected.npz",
    unet_permittivity=st.reconstruct(data, method="unet", model="unet.npz").permittivity,
    scan_scattered=st.load("scan.toml").scattered,
    scan_reference=st.load("scan.toml").reference.permittivity,
)

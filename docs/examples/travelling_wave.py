"""Motion from still images, by changing only their weights. Usage: travelling_wave.py OUTPUT"""

import sys

import numpy as np
from matplotlib.figure import Figure

import eigcodec

x = np.arange(256) / 256
time = np.arange(128)[:, None] / 128


def wave(cycles: int, speed: float) -> np.ndarray:
    """One row a frame. cos(a - b) = cos b cos a + sin b sin a: two fixed patterns, two changing weights."""
    phase = 2 * np.pi * cycles * speed * time
    return np.cos(phase) * np.cos(2 * np.pi * cycles * x) + np.sin(phase) * np.sin(2 * np.pi * cycles * x)


slow, fast = wave(cycles=3, speed=1 / 3), wave(cycles=8, speed=1 / 2) / 2
films = {"3 cycles, speed 1/3": slow, "8 cycles, speed 1/2": fast, "Their sum": slow + fast}

figure = Figure(figsize=(10, 4.6), layout="constrained")
for (top, bottom), (name, film) in zip(figure.subplots(2, 3).T, films.items(), strict=True):
    pca = eigcodec.fit_pca(film, centred=False)
    print(f"{name}: {len(pca)} components")
    top.imshow(film, cmap="gray", aspect="auto")
    top.set(title=name, xlabel="position", ylabel="frame")
    bottom.plot(pca.project(film))
    bottom.set(title=f"Its {len(pca)} PCA coefficients", xlabel="frame")
figure.savefig(sys.argv[1], dpi=90)

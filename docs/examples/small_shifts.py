"""Shift a picture by adding its two gradients. Usage: small_shifts.py PHOTO OUTPUT"""

import sys

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from scipy import ndimage

photo = np.asarray(ImageOps.fit(Image.open(sys.argv[1]).convert("L"), (192, 192)), float)
shifts = np.arange(1, 51) / 10
direction = np.array([0.6, 0.8])
inner = np.s_[16:-16, 16:-16]


def by_gradients(image: np.ndarray, shift: float) -> np.ndarray:
    return image - shift * np.tensordot(direction, np.gradient(image), 1)


def error_ratio(image: np.ndarray, shift: float) -> float:
    """The error of the mixture, over that of leaving the picture where it is."""
    moved = ndimage.shift(image, shift * direction)
    return np.linalg.norm((by_gradients(image, shift) - moved)[inner]) / np.linalg.norm(
        (image - moved)[inner]
    )


figure = Figure(figsize=(10, 5.6), layout="constrained")
panels = figure.subplot_mosaic("abcde;ppppp")
for panel, shift in zip("abcde", (0, 0.5, 1, 2, 4), strict=True):
    panels[panel].imshow(by_gradients(photo, shift)[40:136, 40:136], cmap="gray", vmin=0, vmax=255)
    panels[panel].set(title=f"shift {shift}", xticks=[], yticks=[])

for blur in (0, 1, 2):
    image = ndimage.gaussian_filter(photo, blur)
    ratios = np.array([error_ratio(image, shift) for shift in shifts])
    limit = shifts[ratios < 0.5].max(initial=0)
    print(f"blur {blur}: the gradients halve the error up to a shift of {limit:.1f} pixels")
    panels["p"].plot(shifts, ratios, label=f"Gaussian blur, deviation {blur}" if blur else "sharp")
panels["p"].axhline(0.5, color="grey", linestyle=":")
panels["p"].set(xlabel="shift (pixels)", ylabel="error, against not moving at all", ylim=(0, 1.5))
panels["p"].legend()
figure.savefig(sys.argv[2], dpi=90)

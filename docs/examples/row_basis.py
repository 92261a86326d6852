"""One photo's row basis, on itself and on two others. Usage: row_basis.py PHOTO SIMILAR UNRELATED OUTPUT"""

import sys

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import eigcodec

size = Image.open(sys.argv[1]).size
photos = [np.asarray(Image.open(path).convert("L").resize(size)) for path in sys.argv[1:4]]

figure = Figure(figsize=(9, 7.3), layout="constrained")
for column, count in zip(figure.subplots(3, 4).T, (2, 30, 200, 300), strict=True):
    basis = eigcodec.train(photos[:1], transform="lowrank", components=count)
    for axes, name, photo in zip(column, ("itself", "similar", "unrelated"), photos, strict=True):
        # An embedded basis stays out of your store.
        decoded = eigcodec.decode(eigcodec.encode(photo, basis=basis, quality=100, embed=True))
        psnr = 10 * np.log10(255**2 / np.mean((decoded - photo.astype(float)) ** 2))
        title = f"{name}, K = {count}: {psnr:.1f} dB"
        print(title)
        axes.imshow(decoded, cmap="gray", vmin=0, vmax=255)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
figure.savefig(sys.argv[4], dpi=90)

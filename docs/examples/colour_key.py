"""Key out the colours of a photo's left edge. Usage: colour_key.py PHOTO OUTPUT"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

import eigcodec

photo = np.asarray(Image.open(sys.argv[1]).convert("RGB"))
patch = photo[:, : photo.shape[1] // 4]

model = eigcodec.fit_pca(patch.reshape(-1, 3))
deviations = np.sqrt(model.eigenvalues)
distance = np.linalg.norm(model.project(photo.reshape(-1, 3)) / deviations, axis=1).reshape(photo.shape[:2])
opacity = np.clip((distance - 6) / 2, 0, 1)[..., None]
keyed = opacity * photo + (1 - opacity) * (40, 90, 200)
print(f"deviations {deviations.round(1)}; {1 - opacity.mean():.0%} of the photo is keyed out")

figure = Figure(figsize=(11, 2.7), layout="constrained")
left, middle, right = figure.subplots(1, 3)
left.imshow(photo)
left.add_patch(Rectangle((0, 0), patch.shape[1], patch.shape[0], fill=False, color="white", linewidth=2))
figure.colorbar(middle.imshow(distance, vmax=16), ax=middle, shrink=0.8)
right.imshow(keyed / 255)
for axes, title in ((left, "The sampled patch"), (middle, "Distance, in deviations"), (right, "Keyed out")):
    axes.set(title=title, xticks=[], yticks=[])
figure.savefig(sys.argv[2], dpi=90)

"""The principal axes of a Gaussian cloud and of a filled ellipse. Usage: principal_axes.py OUTPUT"""

import sys

import numpy as np
from matplotlib.figure import Figure

import eigcodec

angle = np.radians(30)
turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
cloud = np.random.default_rng(0).normal(size=(2000, 2)) * (3, 1) @ turn
grid = np.mgrid[-8:8:0.125, -8:8:0.125].reshape(2, -1).T
ellipse = grid[np.linalg.norm(grid @ turn.T / (6, 2), axis=1) <= 1]

figure = Figure(figsize=(9, 3.6), layout="constrained")
shapes = {"Gaussian cloud, deviations 3 and 1": cloud, "Ellipse, half-axes 6 and 2": ellipse}
for axes, (name, points) in zip(figure.subplots(1, 2), shapes.items(), strict=True):
    pca = eigcodec.fit_pca(points)
    deviations = np.sqrt(pca.eigenvalues)
    found = np.degrees(np.arctan2(pca.components[0, 1], pca.components[0, 0]))
    print(f"{name}: deviations {deviations[0]:.2f} and {deviations[1]:.2f}, at {found:.1f} degrees")

    axes.plot(*points.T, ".", markersize=2, color="#56b4e9")
    for component, deviation in zip(pca.components, deviations, strict=True):
        axes.arrow(
            *pca.mean,
            *(2 * deviation * component),
            width=0.1,
            color="#d55e00",
            length_includes_head=True,
            zorder=3,
        )
    axes.set(title=name, aspect="equal", xlim=(-9, 9), ylim=(-6, 6))
figure.savefig(sys.argv[1], dpi=90)

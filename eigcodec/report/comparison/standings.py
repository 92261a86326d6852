"""Setting each codec's measurements against the rivals'."""

import statistics
from collections.abc import Mapping, Sequence

import numpy as np

from eigcodec.report.comparison.results import BasisFacts, LosslessStanding, Row, Standing, Sweep
from eigcodec.report.curves import bd_rate, break_even, psnr_range, size_ratio, smallest_size, ssim_decibels


def lossy_standings(sweeps: Sequence[Sweep], image_count: int, psnr: float) -> list[Standing]:
    """Ours first and then the rivals, each from the smallest."""
    rivals = [sweep for sweep in sweeps if sweep.basis is None]
    standings = [_standing(sweep, rivals, image_count, psnr) for sweep in sweeps]
    return sorted(standings, key=lambda it: (it.basis is None, it.size_ratio or np.inf, it.bytes or np.inf))


def _standing(sweep: Sweep, rivals: Sequence[Sweep], image_count: int, psnr: float) -> Standing:
    curve, rival_curves = sweep.file_curve(), [rival.file_curve() for rival in rivals]
    size, smallest = curve.size_at(psnr), smallest_size(rival_curves, psnr)
    return Standing(
        sweep.name,
        sweep.points,
        sweep.basis,
        bytes=size,
        payload_bytes=sweep.payload_curve().size_at(psnr),
        bytes_with_basis=size and size + sweep.basis_share(image_count),
        size_ratio=size_ratio(curve, rival_curves, psnr_range(psnr)),
        payload_ratio=size_ratio(
            sweep.payload_curve(), [rival.payload_curve() for rival in rivals], psnr_range(psnr)
        ),
        size_ratio_at_equal_ssim=_ratio_at_equal_ssim(sweep, rivals, psnr),
        break_even=break_even(sweep.basis.bytes, size, smallest)
        if sweep.basis and size and smallest
        else None,
        bd_rates={rival.name: bd_rate(curve, rival.file_curve()) for rival in rivals if rival is not sweep},
    )


def smallest_sweep(sweeps: Sequence[Sweep], psnr: float) -> Sweep | None:
    sizes = [(size, sweep) for sweep in sweeps if (size := sweep.file_curve().size_at(psnr))]
    return min(sizes, key=lambda pair: pair[0])[1] if sizes else None


def _ratio_at_equal_ssim(sweep: Sweep, rivals: Sequence[Sweep], centre: float) -> float | None:
    """The size ratio, taken at the SSIM that the smallest rival has at each PSNR of the range."""
    targets = []
    for psnr in psnr_range(centre):
        rival = smallest_sweep(rivals, psnr)
        points = rival.points if rival else []
        pairs = sorted((point.psnr, ssim_decibels(point.ssim)) for point in points if point.ssim is not None)
        if not pairs:
            return None
        psnrs, ssims = np.transpose(pairs)
        targets.append(float(np.interp(psnr, psnrs, ssims)))
    curve, rival_curves = sweep.ssim_curve(), [known for it in rivals if (known := it.ssim_curve())]
    return size_ratio(curve, rival_curves, targets) if curve else None


def lossless_standings(
    rows: Mapping[str, Sequence[Row]], bases: Mapping[str, BasisFacts], image_count: int
) -> list[LosslessStanding]:
    """Rivals hold different modes, so each codec is set against the rivals on the images that they share."""
    sizes = {name: {row.image: row.bytes for row in its_rows} for name, its_rows in rows.items() if its_rows}
    rivals = {name: held for name, held in sizes.items() if name not in bases}
    standings = []
    for name, held in sizes.items():
        basis = bases.get(name)
        size = statistics.fmean(held.values())
        rival, ratio = _toughest_rival(held, rivals)
        standings.append(
            LosslessStanding(
                name,
                basis,
                len(held),
                size,
                statistics.fmean(row.payload_bytes for row in rows[name]),
                size + (basis.bytes / image_count if basis else 0),
                statistics.fmean(row.bits_per_pixel for row in rows[name]),
                ratio,
                rival,
                break_even(basis.bytes, size, size / ratio) if basis and ratio else None,
            )
        )
    return sorted(standings, key=lambda it: (it.basis is None, -it.images, it.size_ratio or np.inf, it.bytes))


def _toughest_rival(
    held: Mapping[str, int], rivals: Mapping[str, Mapping[str, int]]
) -> tuple[str | None, float | None]:
    ratios = {}
    for name, theirs in rivals.items():
        if shared := held.keys() & theirs.keys():
            ratios[name] = sum(held[image] for image in shared) / sum(theirs[image] for image in shared)
    return max(ratios.items(), key=lambda pair: pair[1], default=(None, None))

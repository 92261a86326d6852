"""Rate-distortion curves on the corpus, from the same harness as `eigcodec compare`."""

from collections.abc import Mapping, Sequence

import corpus
from eigcodec.errors import UnsupportedImageError
from eigcodec.format.basis import Basis
from eigcodec.images.reading import read_picture
from eigcodec.report.comparison.cache import user_cache
from eigcodec.report.comparison.results import BasisFacts, Point, Standing, Sweep, mean_points
from eigcodec.report.comparison.selection import Sample
from eigcodec.report.comparison.standings import lossy_standings
from eigcodec.report.comparison.sweep import sweep
from eigcodec.report.contender import Contender
from eigcodec.report.curves import DEFAULT_PSNR
from eigcodec.report.ours import Ours
from eigcodec.report.rivals import find_rivals
from eigcodec.transform import Effort

RECORDED_RIVALS = ("jpeg", "webp", "jxl", "heic", "avif")
"""Those that define the size ratio, and whose curves peers.json records."""


def set_samples(name: str, split: str = "test", limit: int | None = None) -> list[Sample]:
    """A split's images, or `limit` of them, evenly spaced. The split "" is the whole set."""
    paths = corpus.files(name, split)
    if limit and limit < len(paths):
        paths = [paths[index * len(paths) // limit] for index in range(limit)]
    return [Sample(str(path.relative_to(corpus.root())), read_picture(path)) for path in paths]


def measured_sweep(contender: Contender, samples: Sequence[Sample], basis: BasisFacts | None = None) -> Sweep:
    outcome = sweep(samples, [contender], user_cache())[contender.name]
    for image, reason in outcome.refusals.items():
        raise UnsupportedImageError(f"{contender.name} did not code {image}: {reason}")
    return Sweep(contender.name, mean_points(outcome.rows), basis)


def measured_rivals(samples: Sequence[Sample]) -> list[Sweep]:
    """Slow the first time; after that the results come from the user's cache."""
    return [measured_sweep(rival, samples) for rival in find_rivals(RECORDED_RIVALS)]


def recorded_rivals(name: str) -> list[Sweep]:
    """The curves of peers.json for a set's test images, if it has them. They hold no SSIM."""
    names = {"jpeg": "JPEG", "webp": "WebP", "jxl": "JPEG XL", "heic": "HEIC", "avif": "AVIF"}
    return [
        Sweep(names[key], [Point(it["quality"], it["bytes"], it["payload"], it["psnr"]) for it in points])
        for key, points in corpus.peers(name).items()
    ]


def set_standings(
    name: str, bases: Mapping[str, Basis], effort: Effort, limit: int | None = None, with_ssim: bool = False
) -> list[Standing]:
    """Each basis and each rival on a set's test images. The rivals are measured unless peers.json will do."""
    samples = set_samples(name, limit=limit)
    whole = len(samples) == len(corpus.files(name, "test"))
    rivals = (recorded_rivals(name) if whole and not with_ssim else []) or measured_rivals(samples)
    ours = [
        measured_sweep(Ours(label, basis, effort), samples, BasisFacts.of(basis))
        for label, basis in bases.items()
    ]
    return lossy_standings([*ours, *rivals], len(corpus.files(name)), DEFAULT_PSNR)

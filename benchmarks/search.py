import re
from pathlib import Path

from eigcodec.images.finding import Found, find_images


def frontal_split(yale: Path) -> tuple[Found, Found]:
    """The images lit from within 12 degrees of the front, by the angles in their names, and the others."""
    frontal, others = Found([], []), Found([], [])
    for source in find_images(yale).sources:
        angles = [abs(int(angle)) for angle in re.findall(r"[AE]([+-]\d+)", source.path.name)]
        (frontal if angles and max(angles) <= 12 else others).sources.append(source)
    return frontal, others

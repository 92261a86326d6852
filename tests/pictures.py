"""Generated pictures, so that most tests need no image files."""

import numpy as np
from PIL import Image

MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16")


def scene(width=48, height=40, channels=1, seed=0):
    """Waves, a disc and a little noise: (height, width), or (height, width, channels) for several."""
    generator = np.random.default_rng(seed)
    y, x = np.ogrid[:height, :width]

    def wave():
        across, down, phase = generator.uniform(0.02, 0.25, 3)
        return np.sin(across * x + 25 * phase) * np.cos(down * y)

    centre_x, centre_y = generator.uniform(0.3, 0.7, 2)
    disc = np.hypot(x - centre_x * width, y - centre_y * height) < min(width, height) / 4
    light = 110 + 50 * wave() + 50 * disc + generator.normal(0, 2, (height, width))
    planes = [(light + 25 * wave()).clip(0, 255).astype(np.uint8) for _ in range(channels)]
    return planes[0] if channels == 1 else np.stack(planes, axis=2)


def noise(shape, end=256, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, end, shape).astype(dtype)


def lookalikes(count=12, width=32, height=32, channels=1, seed=0):
    """A collection: one scene, with a little of another in each image."""
    common = scene(width, height, channels, seed)
    others = (scene(width, height, channels, 1000 * (seed + 1) + number) for number in range(count))
    return [(0.8 * common + 0.2 * other).astype(np.uint8) for other in others]


def image_in(mode, width=48, height=40, seed=0):
    """A Pillow image in any of MODES. The 16-bit one uses 12 bits."""
    if mode == "I;16":
        high, low = scene(width, height, 1, seed), scene(width, height, 1, seed + 1)
        return Image.fromarray((high.astype(np.uint16) << 4 | low & 15) | np.uint16(2048))
    if mode in ("1", "P"):
        colour = Image.fromarray(scene(width, height, 3, seed))
        return colour.quantize(20) if mode == "P" else colour.convert("1", dither=Image.Dither.NONE)
    samples = scene(width, height, Image.getmodebands(mode), seed)
    return Image.frombytes(mode, (width, height), samples.tobytes())


def psnr(first, second, peak=255):
    error = np.mean((np.asarray(first, float) - np.asarray(second, float)) ** 2)
    return 10 * np.log10(peak**2 / error) if error else np.inf

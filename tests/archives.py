"""Small archives, and ways to hurt them."""

import multiprocessing

import numpy as np
from PIL import Image

import eigcodec
from eigcodec import Archive
from tests.pictures import scene


def frames(count=12, side=32, seed=0):
    """A fixed camera, a busy background and a moving square: guides pay on these."""
    noise = np.random.default_rng(seed).integers(0, 60, (side, side))
    background = (0.7 * scene(side, side, seed=seed) + noise).astype(np.uint8)
    images = {}
    for number in range(count):
        image = background.copy()
        image[4:10, number : number + 6] = 255
        images[f"{'ab'[2 * number // count]}/{number}.png"] = image
    return images


def save_all(images, folder):
    for name, image in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(folder / name)
    return folder


def pack(images, path, **options):
    return eigcodec.pack(images, path, **{"effort": "fast", "workers": 1, **options})


def pixels_by_name(path):
    archive = Archive(path)
    return {name: (array.shape, array.tobytes()) for name, array in zip(archive.names, archive, strict=True)}


def guides_by_name(path):
    archive = Archive(path)
    reader = archive.files[0].reader
    return {
        name: [archive.names[guide] for guide in reader.record(number).guides]
        for number, name in enumerate(archive.names)
    }


def busiest_anchor(path):
    """Its name, and the names of the members that it guides."""
    guides = guides_by_name(path)
    followers = {anchor: {name for name in guides if anchor in guides[name]} for anchor in guides}
    return max(followers.items(), key=lambda entry: len(entry[1]))


def record_range(path, name):
    shard, number = Archive(path).locate(name)
    return range(*shard.reader.entry(number)[2:])


def flip(path, *positions):
    data = bytearray(path.read_bytes())
    for position in positions:
        data[position] ^= 0x5A
    path.write_bytes(data)


def in_child(function):
    """Start `function` in a fork."""
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    return child


def exit_code(child):
    child.join(120)
    return child.exitcode

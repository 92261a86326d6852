"""What the makers of golden files share."""

from unittest import mock

from PIL import ImageCms

import eigcodec
from eigcodec.codec import encoder
from eigcodec.format.basis import builtin_basis
from eigcodec.format.reader import open_reader
from eigcodec.format.records import Tag
from tests.pictures import lookalikes
from tests.spec.forgery import large_file

SIZE = (35, 33)
EFFORTS = ("fast", "default", "max")
CHANNELS = {"grey": 1, "rgb": 3}
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
_LEARNED = 12


def learned(channels):
    return lookalikes(_LEARNED, *SIZE, channels)


def unseen(channels):
    return lookalikes(_LEARNED + 1, *SIZE, channels)[-1]


def trained(transform, channels, **options):
    return eigcodec.train(learned(channels), transform, effort="fast", **options)


def child(tables, transform="block"):
    """A basis that takes all its other tables from the built-in one, and so is tiny."""
    return eigcodec.Basis(transform, tables, builtin_basis().digest)


def only(basis, *prefixes):
    tables = {name: table for name, table in basis.tables.items() if name.startswith(prefixes)}
    return child(tables, basis.transform)


def streams_of(data, basis=None):
    reader = open_reader(data)
    assert reader.fits((basis or builtin_basis()).digest)
    return [reader.stream(number) for number in range(reader.streams_present)]


def with_basis(basis, *arguments, **fields):
    """A forged file that embeds its basis."""
    return large_file(*arguments, digest=basis.digest, records={Tag.BASIS: basis.to_bytes()}, **fields)


def tiled(image, tile_size, basis=None, **options):
    """The encoder's own tiles take images of over a megapixel."""
    with mock.patch.object(encoder, "choose_tile_size", return_value=tile_size):
        return eigcodec.encode(image, basis, **options)

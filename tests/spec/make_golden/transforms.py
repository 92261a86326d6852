"""spec/transforms.md, blocks.md and global.md: each transform, at each effort."""

import numpy as np

import eigcodec
from eigcodec.codec import Rate, encode_picture
from eigcodec.format.basis import builtin_basis
from eigcodec.images.reading import read_picture
from tests.pictures import image_in, noise, scene
from tests.spec.forgery import large_file
from tests.spec.make_golden import parts
from tests.spec.make_golden.block_coder import (
    MATRIX,
    OUT_OF_RANGE,
    at_their_limits,
    chequered_predictors,
    hybrid_layer,
)
from tests.spec.make_golden.parts import CHANNELS, EFFORTS, SIZE, child, only, trained, unseen, with_basis


def make(folder):
    for name, data in [*_block(folder), *_global(folder), *_hybrid(folder)]:
        folder.valid(f"{name}.eig", data)
    _multiscale(folder)
    for name, data, cause in [*_bad_block(), *_bad_global(), *_bad_hybrid(), *_bad_multiscale()]:
        folder.invalid(f"{name}.eig", data, cause)


def _extremes(basis, image):
    """The ends of the steps' range. Streams that no encoder makes reach the clamps, and sums that wrap."""
    for step in (0, 255):
        yield f"{basis.transform}-step-{step}", encode_picture(read_picture(image), basis, Rate(step=step))
        for name, stream in (("noise", noise(2000).tobytes()), ("ones", b"\xff" * 2000)):
            data = large_file([stream], SIZE, rgb=True, layers=1, level=step, digest=basis.digest)
            yield f"{basis.transform}-step-{step}-from-{name}", data


def _block(folder):
    for effort in EFFORTS:
        for colour, channels in CHANNELS.items():
            for quality in (20, 75):
                data = eigcodec.encode(scene(69, 45, channels, quality), quality=quality, effort=effort)
                yield f"block-{colour}-{effort}-quality-{quality}", data
    waves = 128 + 60 * np.sin(np.hypot(*np.ogrid[:70, :97]) / 9)
    yield "block-smooth", eigcodec.encode(waves.astype(np.uint8))
    yield "block-flat", eigcodec.encode(np.full((70, 97), 200, np.uint8))
    yield "block-black-and-white-noise", eigcodec.encode(noise((19, 21, 3), 2) * 255, quality=90)
    yield from _extremes(builtin_basis(), scene(*SIZE, 3))
    tables = builtin_basis().tables
    yield (
        "block-cells-that-wrap",
        with_basis(child(chequered_predictors(tables)), [b""], SIZE, layers=1, level=255),
    )
    basis = folder.basis("block-tables-at-their-limits", child(at_their_limits(tables)))
    for step in (0, 130, 255):
        stream = noise(4000, seed=step).tobytes()
        data = large_file([stream], (70, 66), rgb=True, layers=1, level=step, digest=basis.digest)
        yield f"block-tables-at-their-limits-step-{step}-from-noise", data
    basis = folder.basis("block-2-classes", trained("block", 3, classes=2))
    for effort in EFFORTS:
        yield f"block-trained-{effort}", eigcodec.encode(unseen(3), basis, quality=70, effort=effort)


def _global(folder):
    bases = {}
    for colour, channels in CHANNELS.items():
        basis = bases[colour] = folder.basis(f"global-{colour}", trained("global", channels, components=6))
        yield f"global-{colour}", eigcodec.encode(unseen(channels), basis, quality=70)
    yield from _extremes(bases["rgb"], unseen(3))
    yield "global-with-alpha", eigcodec.encode(np.dstack([unseen(3), scene(*SIZE) // 64 * 85]), bases["rgb"])
    embedded = trained("global", 1, components=2)
    yield "embedded-basis-small-form", eigcodec.encode(unseen(1), embedded, embed=True)
    yield "embedded-basis-large-form", with_basis(embedded, [b"ab"], SIZE, layers=1, level=80)
    wide = {name: table.astype(np.int64) for name, table in embedded.tables.items()}
    basis = folder.basis("global-64-bit-tables-no-parent", eigcodec.Basis("global", wide))
    yield "global-64-bit-tables", eigcodec.encode(unseen(1), basis)
    basis = folder.basis("global-mean-alone", child(_components(count=0), "global"))
    yield "global-mean-alone", large_file([b""], layers=1, digest=basis.digest)
    extreme = _components(
        wavelets=noise((3, 5, 7, 3), 255, np.int16) - 127,
        steps=np.array([2**31 - 1, 99_999_999, 1]),
        spreads=np.array([2**31 - 1, 0]),
    )
    extreme["global/wavelets"][0, 0, 0], extreme["global/escapes"] = -128, np.array([1 - 2**31, 2**31 - 1, 0])
    basis = folder.basis("global-tables-that-wrap", child(extreme, "global"))
    data = large_file([noise(9).tobytes()], (7, 5), rgb=True, layers=1, level=200, digest=basis.digest)
    yield "global-tables-that-wrap", data


def _components(prefix="global/", count=1, shape=(1, 2, 2), **changes):
    tables = {
        "wavelets": np.full((*shape, count + 1), 99),
        "escapes": np.zeros(0, int),
        "steps": np.full(count + 1, 64),
        "spreads": np.full(count, 256),
    }
    return {prefix + name: table for name, table in (tables | changes).items() if table is not None}


def _hybrid(folder):
    for colour, channels in CHANNELS.items():
        # Without models of its own, it reaches the built-in basis's guided ones.
        basis = only(trained("hybrid", channels, components=4, classes=0), "guide/")
        basis = folder.basis(f"hybrid-components-{colour}", basis)
        for effort in EFFORTS:
            data = eigcodec.encode(unseen(channels), basis, quality=60, effort=effort)
            yield f"hybrid-components-{colour}-{effort}", data
    yield "hybrid-cmyk-guides-cmy-alone", eigcodec.encode(_as_ink(unseen(3)), basis)
    yield "hybrid-kept-whole", parts.tiled(unseen(3), (64, 64), basis)
    yield "hybrid-other-size", eigcodec.encode(scene(*SIZE[::-1], 3), basis)
    basis = folder.basis("hybrid-0-classes", trained("hybrid", 1, components=4, classes=0))
    yield "hybrid-0-classes", eigcodec.encode(unseen(1), basis)

    basis = folder.basis("hybrid-exemplars", trained("hybrid", 3, components=2, exemplars=True, classes=2))
    images = parts.learned(3)
    mixture = np.mean(images[5:8], axis=0).astype(np.uint8)
    yield "hybrid-exemplars-mixed", eigcodec.encode(mixture, basis, quality=70)
    for count in (1, 2, 3):
        stream = hybrid_layer(2, count) + b"\x21" + noise(600, seed=count).tobytes()
        data = large_file([stream], SIZE, rgb=True, layers=1, level=90, digest=basis.digest)
        yield f"hybrid-exemplars-{count}-from-noise", data
    for effort in EFFORTS:
        data = eigcodec.encode(np.roll(images[2], (-1, 3), (0, 1)), basis, quality=70, effort=effort)
        yield f"hybrid-exemplar-shifted-{effort}", data
    stream = hybrid_layer(0) + noise(600).tobytes()
    yield (
        "hybrid-guide-declined",
        large_file([stream], SIZE, rgb=True, layers=1, level=90, digest=basis.digest),
    )


def _as_ink(pixels):
    image = image_in("CMYK", *SIZE)
    image.frombytes(np.dstack([255 - pixels, scene(*SIZE)]).tobytes())
    return image


def _multiscale(folder):
    basis = folder.basis("multiscale", trained("multiscale", 1, classes=2))

    def add(name, image, **options):
        data = eigcodec.encode(image, basis, **options)
        folder.valid(f"multiscale-{name}.eig", data, _layer_ends(data, parts.streams_of(data, basis)))

    add("1-layer", scene(31, 40))
    add("2-layers", scene(32, 33))
    for effort in EFFORTS:
        add(f"3-layers-rgb-{effort}", scene(67, 64, 3), effort=effort)
    add("4-layers", scene(257, 259), quality=25, effort="fast")
    add("step-clamped", scene(35, 33), quality=0)
    folder.valid("multiscale-alpha.eig", eigcodec.encode(image_in("LA", *SIZE), basis))
    folder.valid("multiscale-cmyk.eig", eigcodec.encode(image_in("CMYK", *SIZE), basis))
    uneven = parts.tiled(image_in("LA", 101, 67), (64, 64), basis, effort="fast")
    folder.valid("multiscale-tiles-with-fewer-layers.eig", uneven)
    streams = parts.streams_of(eigcodec.encode(scene(*SIZE), basis, quality=60), basis)
    data = large_file(streams, SIZE, layers=2, level=255, digest=basis.digest)
    folder.valid("multiscale-large-form-step-255.eig", data, _layer_ends(data, streams, check=0))
    data = large_file(streams[:1], SIZE, layers=1, digest=basis.digest)
    folder.invalid("multiscale-layer-too-few.eig", data, "An image of this size has two layers.")


def _layer_ends(data, streams, check=3):
    return [len(data) - check - sum(map(len, streams[layer:])) for layer in range(1, len(streams))]


def _bad_block():
    streams, tables = parts.streams_of(eigcodec.encode(scene(9, 9))), builtin_basis().tables

    def using(basis):
        return with_basis(basis, streams, (9, 9), layers=1, level=100)

    yield "block-no-tables", using(eigcodec.Basis("block", {})), "The basis has no models and no parent."
    for name, value in OUT_OF_RANGE.items():
        basis = child({name: np.full(tables[name].shape, value)})
        label = name.partition("/")[2].replace("/", "-").replace("_", "-")
        yield f"block-{label}-out-of-range", using(basis), f"`{name}` holds {value}."
    basis = child({MATRIX: tables[MATRIX].ravel()})
    yield "block-table-of-wrong-shape", using(basis), f"`{MATRIX}` has one dimension."


def _bad_global():
    sound = child(_components(), "global")
    yield "global-other-size", with_basis(sound, [b""], (2, 3), layers=1), "The components are 2x2."
    yield "global-other-channels", with_basis(sound, [b""], rgb=True, layers=1), "The components are grey."
    for name, tables, cause in [
        ("table-missing", _components(spreads=None), "There are no spreads."),
        ("two-channels", _components(shape=(2, 2, 2)), "C is 2."),
        ("more-components-than-samples", _components(count=5), "K is 5 and D is 4."),
        ("wavelets-out-of-range", _components(wavelets=np.full((1, 2, 2, 2), 128)), "They are 128."),
        ("escape-too-many", _components(escapes=np.ones(1, int)), "No entry is -128."),
        ("step-of-0", _components(steps=np.array([0, 64])), "The mean's step is 0."),
        ("negative-spread", _components(spreads=np.array([-1])), "The spread is -1."),
        ("component-of-zeros", _components(wavelets=np.zeros((1, 2, 2, 2), int)), "Its length is 0."),
    ]:
        yield f"global-{name}", with_basis(child(tables, "global"), [b""], layers=1), cause


def _bad_hybrid():
    guide = _components("guide/", coarseness=np.array([1]), worst_misfit=np.array([255]))

    def exemplars(form=(2, 2, 1, 100), lengths=(1, 1, 1)):
        tables = {"form": form, "lengths": lengths, "streams": (1, 2, 3)}
        return {f"exemplars/{name}": np.array(table) for name, table in tables.items()}

    for name, tables, start, cause in [
        ("kind-3", guide | exemplars(), [3], "The kind of guide is 3."),
        ("kind-without-components", exemplars(), [1], "The basis has no components."),
        ("kind-without-exemplars", guide, [2], "The basis has no exemplars."),
        ("no-exemplars-counted", exemplars(), [2, 0], "The count of exemplars is 0."),
        ("exemplar-past-last", exemplars(), [2, 1, 3], "It asks for number 3 of 3 exemplars."),
        ("coarseness-of-65", guide | {"guide/coarseness": np.array([65])}, [1], "It is out of range."),
        ("exemplars-of-two-channels", exemplars((2, 2, 2, 100)), [2], "The form has 2 channels."),
        ("exemplar-lengths-too-long", exemplars(lengths=(1, 1, 2)), [2], "They sum to 4 for 3 bytes."),
        ("guides-of-two-sizes", guide | exemplars((2, 3, 1, 100)), [0], "The two kinds differ in size."),
    ]:
        yield f"hybrid-{name}", with_basis(child(tables, "hybrid"), [hybrid_layer(*start)], layers=1), cause


def _bad_multiscale():
    basis = child({"multiscale/step_offsets": np.zeros(3, int)}, "multiscale")
    yield "multiscale-model-missing", with_basis(basis, [b""] * 2, SIZE, layers=2), "There is no `scale0`."

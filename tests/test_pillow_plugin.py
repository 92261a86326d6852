import io
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

import eigcodec
from eigcodec.errors import DamagedFileError, MissingBasisError, UnsupportedImageError
from eigcodec.format.basis import PROFILE_TABLE, Basis, forget_bases
from tests.pictures import MODES, image_in, psnr, scene


def saved(image, **options):
    buffer = io.BytesIO()
    image.save(buffer, "EIG", **options)
    return buffer


def reopened(image, **options):
    return Image.open(saved(image, **options))


def exif_with(**tags):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in tags.items()})
    return exif.tobytes()


def test_opening_reads_the_header_alone(tmp_path):
    image_in("RGB").save(tmp_path / "a.EIG")
    program = """
import sys, eigcodec
from PIL import Image
with Image.open("a.EIG") as image:
    assert (image.format, image.size, image.mode) == ("EIG", (48, 40), "RGB")
    assert image.get_format_mimetype() == "image/x-eig"
assert not {"numpy", "numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_loads_pickles_and_can_be_edited(mode):
    image = image_in(mode)
    for copy in (reopened(image, lossless=True), pickle.loads(pickle.dumps(reopened(image, lossless=True)))):
        assert (copy.mode, copy.tobytes(), copy.getpalette()) == (mode, image.tobytes(), image.getpalette())
        copy.load()[0, 0] = image.getpixel((20, 20))
        assert copy.getpixel((0, 0)) == image.getpixel((20, 20))


def test_save_gives_the_bytes_of_encode(basis, tmp_path):
    basis.save(tmp_path / "b.eigb")
    image = image_in("L")
    expected = eigcodec.encode(image, basis, quality=30, effort="fast")
    assert saved(image, basis=tmp_path / "b.eigb", quality=30, effort="fast").getvalue() == expected


def test_loading_closes_only_a_file_that_pillow_opened(tmp_path):
    image_in("L").save(tmp_path / "a.eig")
    with (tmp_path / "a.eig").open("rb") as borrowed:
        images = Image.open(tmp_path / "a.eig"), Image.open(borrowed)
        files = [image.fp for image in images]
        assert images[0].tobytes() == images[1].tobytes()
        assert [file.closed for file in files] == [True, False]


def test_an_image_can_be_saved_over_its_own_file(tmp_path):
    image_in("L").save(tmp_path / "a.eig", lossless=True)
    Image.open(tmp_path / "a.eig").save(tmp_path / "a.eig", psnr=40)
    assert psnr(Image.open(tmp_path / "a.eig"), image_in("L")) >= 40


def test_a_missing_basis_is_raised_by_load_which_can_be_tried_again(basis, store, tmp_path):
    image_in("L").save(tmp_path / "a.eig", basis=basis)
    shutil.rmtree(store)
    forget_bases()
    image = Image.open(tmp_path / "a.eig")
    with pytest.raises(MissingBasisError, match=f"a.eig: basis {basis.id}"):
        image.load()
    basis.save(tmp_path / "b.eigb")
    assert psnr(image, image_in("L")) > 30


@pytest.mark.parametrize("method", ["load", "verify"])
def test_damage_is_found(method):
    data = saved(image_in("RGB")).getvalue()
    getattr(Image.open(io.BytesIO(data)), method)()
    for damaged in (data[:-1], data + bytes(20_000)):
        with pytest.raises(DamagedFileError):
            getattr(Image.open(io.BytesIO(damaged)), method)()


@pytest.mark.parametrize(("mode", "key"), [("P", 3), ("P", b"\0\x80"), ("L", 110), ("1", 255), ("RGB", None)])
@pytest.mark.parametrize("rate", [{}, {"quality": 30}, {"lossless": True}])
def test_transparency_survives(mode, key, rate):
    image = image_in(mode)
    key = key or image.getpixel((0, 0))
    passed = reopened(image, transparency=key, **rate)
    image.info["transparency"] = key
    alpha = np.asarray(image.convert("RGBA"))[:, :, 3]
    assert alpha.min() == 0
    for copy in (passed, reopened(image, **rate)):
        assert copy.has_transparency_data
        assert np.array_equal(np.asarray(copy.convert("RGBA"))[:, :, 3], alpha)


def test_the_look_is_always_saved_and_the_rest_when_passed():
    image = image_in("RGB")
    look = {"icc_profile": b"profile", "gamma": 0.45455}
    rest = {"exif": exif_with(Make="Acme", Orientation=6), "xmp": b"<x/>", "dpi": (300.0, 300.0)}
    image.info = look | rest
    assert reopened(image).info == look | {"exif": exif_with(Orientation=6)}
    assert reopened(image, **rest).info == look | rest
    assert reopened(image, exif=exif_with(Make="Other")).info["exif"] == exif_with(
        Make="Other", Orientation=6
    )
    assert reopened(image, exif=exif_with(Orientation=3)).getexif()[ExifTags.Base.Orientation] == 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(orientation):
    image = image_in("L")
    image.info["exif"] = exif_with(Orientation=orientation)
    upright = ImageOps.exif_transpose(image)
    for source in (image, upright):
        assert np.array_equal(ImageOps.exif_transpose(reopened(source, lossless=True)), upright)


def test_a_profile_in_the_basis_is_in_info_before_loading(basis):
    profile = np.random.default_rng(0).integers(0, 256, 2000, np.uint8)
    with_profile = Basis(basis.transform, {**basis.tables, PROFILE_TABLE: profile}, basis.parent)
    file = saved(image_in("L"), basis=with_profile, icc_profile=profile.tobytes())
    assert len(file.getvalue()) < profile.size
    assert Image.open(file).info["icc_profile"] == profile.tobytes()


def test_an_animation_is_refused_unless_a_frame_is_chosen():
    file = io.BytesIO()
    image_in("L").save(file, "TIFF", save_all=True, append_images=[image_in("L", seed=1)])
    pages = Image.open(file)
    for options in ({}, {"save_all": True}):
        with pytest.raises(UnsupportedImageError, match="frame"):
            saved(pages, **options)
    assert np.array_equal(reopened(pages, frame=0, lossless=True), image_in("L"))
    pages.seek(1)
    assert np.array_equal(reopened(pages, lossless=True), image_in("L", seed=1))


def test_draft_and_thumbnail_leave_the_finest_layer_unread(small_basis):
    data = eigcodec.encode(scene(401, 320), small_basis("multiscale"), quality=100)
    damaged_at_the_end = data[:-1] + bytes([data[-1] ^ 1])
    with pytest.raises(DamagedFileError):
        Image.open(io.BytesIO(damaged_at_the_end)).load()
    image = Image.open(io.BytesIO(damaged_at_the_end))
    assert image.draft(None, (150, 150)) == ("L", (0, 0, 200.5, 160))
    assert np.array_equal(image, eigcodec.decode(data, reduce=2))
    thumbnail, whole = Image.open(io.BytesIO(damaged_at_the_end)), Image.fromarray(eigcodec.decode(data))
    for each in (thumbnail, whole):
        each.thumbnail((40, 40))
    assert psnr(thumbnail, whole) > 35


def test_thumbnail_of_a_file_with_one_layer():
    image = reopened(image_in("RGB"))
    image.thumbnail((6, 6))
    assert np.asarray(image).shape == (5, 6, 3)


def test_pillow_tries_this_format_first_even_if_it_came_last():
    program = "from PIL import Image; Image.init(); import eigcodec; assert Image.ID.index('EIG') == 0"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_small_file_that_is_rewritten_after_opening_is_read_by_its_new_header():
    file = saved(image_in("L"), quality=20)
    image, finer = Image.open(file), saved(image_in("L"), quality=80).getvalue()
    file.seek(0)
    file.write(finer)
    assert np.array_equal(image, eigcodec.decode(finer))

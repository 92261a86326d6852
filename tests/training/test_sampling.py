import numpy as np
import pytest
from PIL import Image

from eigcodec.errors import UnsupportedImageError
from eigcodec.training import sampling
from eigcodec.training.sampling import draw_sample
from eigcodec.training.splitting import choose_held_out, group_numbers
from tests.pictures import MODES, image_in, scene


def values(sample):
    return [int(image.pieces[0][0, 0, 0]) for image in sample.images]


class Counted:
    def __init__(self):
        self.reads = 0

    def __len__(self):
        return 250

    def __getitem__(self, index):
        self.reads += 1
        return np.full((10, 10), index, np.uint8)


def test_the_sample_is_bounded_seeded_spread_and_in_order(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", 20 * 100)
    images = Counted()
    sample = draw_sample(images)
    kept = values(sample)
    assert (len(kept), sample.found, images.reads) == (20, 250, 22)
    assert kept == sorted(kept)
    assert kept[0] < 60 and kept[-1] > 190
    assert values(draw_sample(images[index] for index in range(250))) == kept
    assert values(draw_sample(images, seed=1)) != kept


def test_a_stream_may_reuse_its_buffer():
    def frames():
        buffer = np.zeros((4, 4), np.uint8)
        for value in range(3):
            buffer[:] = value
            yield buffer

    assert values(draw_sample(frames())) == [0, 1, 2]


@pytest.mark.parametrize(("shape", "count"), [((9, 8), 1), ((9, 8, 3), 1), ((5, 9, 8), 5), ((5, 9, 8, 3), 5)])
def test_an_array_is_one_image_or_a_stack(shape, count):
    sample = draw_sample(np.zeros(shape, np.uint8))
    assert [image.pieces[0].shape[:2] for image in sample.images] == [(9, 8)] * count


def test_every_mode_becomes_grey_or_rgb_at_the_size_asked_for():
    sample = draw_sample([image_in(mode) for mode in MODES], resize=(10, 6))
    assert [image.pieces[0].shape for image in sample.images] == [
        (6, 10, c) for c in (1, 1, 1, 3, 3, 3, 3, 1)
    ]


def test_large_images_are_cropped(monkeypatch):
    monkeypatch.setattr(sampling, "LARGEST_WHOLE_PIXELS", 1000)
    monkeypatch.setattr(sampling, "_CROP_SIDE", 16)
    assert [piece.shape for piece in draw_sample(scene(200, 10)).images[0].pieces] == [(10, 16, 1)] * 3
    assert draw_sample(scene(200, 10), crop=False).images[0].pieces[0].shape == (10, 200, 1)


def test_folders_give_labels_and_bad_files_are_named(collection):
    (collection / "a" / "broken.png").write_bytes(b"\x89PNG")
    sample = draw_sample([collection, collection / "absent.png", Image.new("F", (2, 2))])
    assert [image.label for image in sample.images] == list("aaaabbbbcccc")
    assert {skip.path.name for skip in sample.skipped} == {"broken.png", "absent.png", "image 14"}
    with pytest.raises(UnsupportedImageError, match=r"no readable images.*broken\.png"):
        draw_sample(collection / "a" / "broken.png")


def test_groups_are_labels_or_else_runs():
    assert group_numbers(list("abcdefghij") * 2) == list(range(10)) * 2
    assert group_numbers([None] * 30) == [number // 3 for number in range(30)]
    assert group_numbers(["cat"] * 10 + ["dog"] * 10) == [number // 2 for number in range(20)]


def test_whole_subjects_are_held_out_only_where_there_are_many():
    many, few = np.arange(300) // 10, np.arange(300) // 25
    held = sorted(choose_held_out(many.tolist(), 0))
    assert len(held) == 20 and len(set(many[held])) == 2
    held = sorted(choose_held_out(few.tolist(), 0))
    assert len(held) == 15 and set(np.delete(few, held)) == set(few)
    assert choose_held_out([0], 0) == set()

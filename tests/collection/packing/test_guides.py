import numpy as np

from eigcodec.collection.packing.guides import choose_guides
from eigcodec.images.reading import read_picture
from tests.pictures import lookalikes


def test_each_kind_of_picture_gets_an_anchor_and_is_guided_by_it_first():
    kinds = [lookalikes(6, seed=seed) for seed in range(4)]
    pictures = [read_picture(kinds[number % 4][number // 4]) for number in range(24)]
    sparse, dense = choose_guides(pictures, [6, 2], 3)
    assert sorted(number % 4 for number, guides in enumerate(sparse) if not guides) == [0, 1, 2, 3]
    assert all(
        guides[0] % 4 == number % 4 and len(guides) == 3 for number, guides in enumerate(sparse) if guides
    )
    assert dense.count(()) == 12


def test_a_lone_picture_is_an_anchor():
    assert list(choose_guides([read_picture(np.zeros((1, 1), np.uint8))], [4], 3)) == [[()]]

import math

import numpy as np
import pytest
from PIL import Image

import eigcodec
from eigcodec.codec import decode_picture
from eigcodec.coding import lossless
from eigcodec.errors import OptionError, TransformError
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.training import evaluation, train_pixels, train_with_summary
from tests.pictures import lookalikes, psnr, scene
from tests.toys import Toy


@pytest.fixture(autouse=True)
def _quick_lossless_training(monkeypatch):
    monkeypatch.setattr(lossless, "train", lambda training: {"lossless/seen": np.array(len(training.images))})


def test_the_lossless_coder_is_trained_too_unless_it_is_left_out(install):
    install(toy=Toy())
    images = [image[..., None] for image in lookalikes(5)]
    assert eigcodec.train(images, "toy").tables["lossless/seen"] == 5
    assert train_pixels(images, transform="toy", lossless=False).tables.keys() == {"sums"}


def test_training_is_seeded_and_a_folder_equals_its_files(collection, store):
    basis = eigcodec.train(collection, "block", effort="fast")
    summary = train_with_summary(sorted(collection.glob("*/*.png")), "block", effort="fast")
    assert summary.basis == basis
    assert basis.parent == builtin_basis().digest
    assert not store.exists()


def test_one_image_is_enough():
    summary = train_with_summary(scene(), effort="fast")
    assert (summary.sampled, summary.held_out, summary.gain, summary.break_even) == (1, 0, None, None)
    other = scene(channels=3, seed=1)
    assert psnr(other, eigcodec.decode(eigcodec.encode(other, summary.basis, quality=70))) > 35


def test_gain_and_break_even_come_from_images_that_were_held_out(install, monkeypatch):
    toy = Toy()
    install(toy=toy, wasteful=Toy(padding=100))
    wasteful = Basis("wasteful", {}, builtin_basis().digest)
    monkeypatch.setattr(evaluation, "builtin_basis", lambda: wasteful)
    images = lookalikes(60)
    summary = train_with_summary(images, "toy")
    [training] = toy.trainings
    held = [image for image in images if not any((image == seen[..., 0]).all() for seen in training.images)]
    assert len(held) == summary.held_out == 3
    size = np.mean([len(eigcodec.encode(image, summary.basis)) for image in held])
    assert summary.gain == pytest.approx(100 / (size + 100))
    decoded = [eigcodec.decode(eigcodec.encode(image, summary.basis)) for image in held]
    assert summary.psnr == pytest.approx(psnr(np.array(decoded), np.array(held)), abs=0.01)
    assert summary.break_even == pytest.approx(math.ceil(len(summary.basis.to_bytes()) / 100), abs=1)


def test_a_basis_that_gains_nothing_never_breaks_even(install):
    install(toy=Toy(padding=5000))
    summary = train_with_summary(lookalikes(), "toy")
    assert summary.gain < 0
    assert summary.break_even is None


@pytest.mark.parametrize(("count", "toy"), [(12, Toy()), (60, Toy(worst_step=150))])
def test_small_collections_and_exact_analyses_get_every_image(install, count, toy):
    install(toy=toy)
    summary = train_with_summary(lookalikes(count), "toy")
    assert [len(training.images) for training in toy.trainings] == [count, count - summary.held_out]


@pytest.mark.parametrize(
    ("toys", "winner"),
    [
        ({"block": Toy(), "hybrid": Toy(padding=100), "limited": Toy(worst_step=255)}, "block"),
        ({"block": Toy(), "hybrid": Toy(padding=1)}, "hybrid"),
        ({"layered": Toy(layers=2), "plain": Toy(padding=9000)}, "layered"),
        ({"layered": Toy(layers=2, padding=50_000), "plain": Toy(padding=100_500)}, "plain"),
    ],
)
def test_auto_takes_the_best_trial_and_breaks_ties_by_simplicity(install, toys, winner):
    install(alone=True, **toys)
    summary = train_with_summary(lookalikes(60))
    assert summary.basis.transform == winner
    assert summary.trials.keys() == toys.keys() - {"limited"}
    assert [training.trial for training in toys[winner].trainings] == [True, False]
    assert train_pixels([image[..., None] for image in lookalikes()]).transform == winner


def test_auto_considers_only_transforms_that_take_the_options(install):
    toy = Toy(padding=500, options=["classes"])
    install(alone=True, plain=Toy(), toy=toy, limited=Toy(worst_step=150, options=["energy"]))
    assert eigcodec.train(lookalikes(), classes=3, energy=None).transform == "toy"
    assert [training.options for training in toy.trainings] == [{"classes": 3}]
    with pytest.raises(OptionError, match="choose the transform limited"):
        eigcodec.train(lookalikes(), energy=1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"transform": "nothing"}, TransformError, "not installed"),
        ({"transform": "toy", "clases": 1}, OptionError, r"no option clases \(it has: classes\)"),
        ({"transform": "toy", "classes": "1"}, OptionError, "of type int"),
        ({"effort": "huge"}, OptionError, "effort"),
        ({"seed": -1}, OptionError, "seed"),
    ],
)
def test_mistakes_are_refused_before_any_image_is_read(install, options, error, message):
    install(toy=Toy(options=["classes"]))
    with pytest.raises(error, match=message):
        eigcodec.train(iter(pytest.fail, None), **options)


def test_progress_rises_to_one(install):
    install(alone=True, first=Toy(), second=Toy())
    seen = []
    train_with_summary(lookalikes(), progress=lambda done: seen.append(round(done, 9)))
    assert seen == sorted(seen)
    assert len(set(seen)) > 10 and seen[0] >= 0 and seen[-1] == 1


def test_unreadable_files_are_counted_and_named(install, collection):
    install(toy=Toy())
    (collection / "broken.png").write_bytes(b"")
    (collection / "README").write_text("not a fault")
    with pytest.warns(UserWarning, match=r"skipped 1 .*broken\.png"):
        basis = eigcodec.train(collection, "toy")
    assert basis.was_trained_on(lookalikes()[3][..., None])
    assert not basis.was_trained_on(lookalikes(seed=1)[3][..., None])


def test_a_common_profile_is_stored_once(install):
    install(toy=Toy())
    common, rare = (np.random.default_rng(seed).bytes(3000) for seed in range(2))
    images = [Image.fromarray(pixels) for pixels in lookalikes(5, channels=3)]
    for image, profile in zip(images, [rare, common, common, common, None], strict=True):
        image.info["icc_profile"] = profile
    basis = eigcodec.train(images, "toy")
    for image in images:
        data = eigcodec.encode(image, basis)
        assert decode_picture(data).metadata.icc == image.info["icc_profile"]
        assert (len(data) > 3000) == (image.info["icc_profile"] == rare)

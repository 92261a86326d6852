import json

import numpy as np
import pytest
from PIL import Image

from benchmarks.search import frontal_split
from corpus.testing import require
from eigcodec.collection.search import evaluation
from eigcodec.collection.search.evaluation import evaluate
from eigcodec.errors import OptionError
from eigcodec.images.finding import Found, find_images


@pytest.fixture
def people(tmp_path, save_portraits):
    return save_portraits(tmp_path / "people", range(4), range(5))


def test_a_misfiled_image_is_the_one_confusion(people):
    (people / "p0/4.png").rename(people / "p1/misfiled.png")
    result = evaluate(people, k=3, measure="euclidean")
    assert result.accuracy == result.accuracy_by_k[3] == result.accuracy_by_components[18] == 19 / 20
    assert [mistake.query.name for mistake in result.mistakes] == ["p1/misfiled.png"]
    assert result.confusions == [(("p1", "p0"), 1)]
    assert (result.by_label["p0"], result.by_label["p1"]) == ((4, 1, 15, 0), (5, 0, 14, 1))
    facts = json.loads(json.dumps(result.to_json(), allow_nan=False))
    assert facts["true_positives"] + facts["false_negatives"] == 20
    assert facts["false_accept_rate"] == facts["false_positives"] / 20 > 0


@pytest.mark.parametrize(
    "options", [{}, {"measure": "lsi", "unit_length": True}, {"measure": "whitened", "drop": 2}]
)
def test_leave_one_out_equals_a_split_for_each_image(people, options):
    sources = find_images(people).sources
    for answer in evaluate(people, components=8, **options).answers[::4]:
        others = Found([source for source in sources if source != answer.query], [])
        [alone] = evaluate(others, Found([answer.query], []), components=8, **options).answers
        assert alone[:3] == answer[:3]
        assert alone.distance == pytest.approx(answer.distance)


def test_random_labels_score_by_chance(tmp_path):
    # A discriminant that had seen the test image would separate these perfectly.
    for number, noise in enumerate(np.random.default_rng(0).integers(0, 256, (60, 16, 16), np.uint8)):
        (tmp_path / str(number % 3)).mkdir(exist_ok=True)
        Image.fromarray(noise).save(tmp_path / str(number % 3) / f"{number}.png")
    assert evaluate(tmp_path).accuracy < 0.5


def test_strangers_are_impostors_only(people, tmp_path, save_portraits):
    result = evaluate(people, save_portraits(tmp_path / "test", range(2, 7), [8, 9]), measure="euclidean")
    assert (result.accuracy, len(result.answers), result.strangers) == (1, 4, 6)
    assert (len(result.rates.genuine), len(result.rates.impostor)) == (4, 10)


def test_beyond_a_given_threshold_the_answer_is_unknown(people):
    result = evaluate(people, threshold=0)
    assert (result.accuracy, result.threshold) == (0, 0)
    assert {answer.label for answer in result.answers} == {None}


def test_unreadable_files_are_named_and_left_out(people):
    (people / "p0/empty.png").touch()
    result = evaluate(people)
    assert [skipped.path.name for skipped in result.skipped] == ["empty.png"]
    assert (result.accuracy, result.enrolled) == (1, 20)


def test_refuses_what_could_only_give_a_meaningless_figure(people, tmp_path, save_portraits, monkeypatch):
    strangers = save_portraits(tmp_path / "strangers", [8, 9], [0])
    (tmp_path / "empty").mkdir()
    for arguments, message in [
        ([people / "p0"], "every image has the label 'p0'"),
        ([strangers], "no label has two images"),
        ([people, strangers], "no test image has a label that is enrolled"),
        ([people, people / "p0"], "given twice"),
        ([[people, people / "p0"]], "given twice"),
        ([tmp_path / "empty"], "no readable images to enrol"),
        ([people, tmp_path / "empty"], "no readable images to test"),
    ]:
        with pytest.raises(OptionError, match=message):
            evaluate(*arguments)
    with pytest.raises(OptionError, match="dropping 18 leaves none"):
        evaluate(people, drop=18)
    monkeypatch.setattr(evaluation, "MAX_LEAVE_ONE_OUT", 19)
    with pytest.raises(OptionError, match="--test"):
        evaluate(people)


def test_reproduces_the_classic_figures_on_orl():
    result = evaluate(require("orl"), components=40, measure="euclidean", size=(92, 112))
    assert (result.accuracy, result.pixel_accuracy) == (0.9825, 0.975)


def test_the_default_pipeline_on_orl():
    result = evaluate(require("orl"))
    assert result.accuracy >= 0.99
    assert result.accuracy_by_components[40] >= 0.995


def test_lighting_normalisation_on_yale():
    result = evaluate(*frontal_split(require("yale", "train")), lighting="dog")
    assert (result.enrolled, len(result.answers)) == (98, 784)
    assert result.accuracy >= 0.99

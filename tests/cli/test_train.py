import json

import eigcodec
from tests.pictures import image_in


def test_it_says_what_it_made_and_what_it_skipped(cli, collection):
    (collection / "a/broken.png").write_bytes(b"nonsense")
    (collection / "Thumbs.db").write_bytes(b"nonsense")
    result = cli("train", "collection", "-o", "b.eigb", "--effort", "fast", "--transform", "block")
    assert "broken.png" in result.stderr
    assert "Thumbs.db" in result.stderr
    for fact in (eigcodec.load_basis("b.eigb").id, "2 files", "held-out", "break-even"):
        assert fact in result.stdout
    assert "already exists" in cli("train", "collection", "-o", "b.eigb", status=1).stderr


def test_a_transforms_option_and_resizing(cli, collection):
    image_in("L").save(collection / "other size.png")
    line = "train collection -o b.eigb --transform global --components 3 --resize 16x12 --json"
    facts = json.loads(cli(*line.split()).stdout)
    assert (facts["transform"], facts["images"]) == ("global", 13)
    assert eigcodec.load_basis("b.eigb").coder.atoms()[0].images.shape == (3, 12, 16, 1)

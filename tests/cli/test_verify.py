import json
from pathlib import Path

from tests.pictures import image_in


def test_each_damaged_file_is_named(cli, basis):
    for name in ("good", "bad"):
        image_in("RGB").save(f"{name}.eig")
        basis.save(f"{name}.eigb")
    assert cli("verify", ".").stdout == "4 files OK\n"
    for path in Path().glob("bad.*"):
        path.write_bytes(path.read_bytes()[:-1])
    result = cli("verify", ".", "--json", status=1)
    verdicts = {entry["path"]: entry["ok"] for entry in json.loads(result.stdout)}
    assert verdicts == {"bad.eig": False, "bad.eigb": False, "good.eig": True, "good.eigb": True}
    assert "bad.eig: " in result.stderr
    assert "bad.eigb: " in result.stderr


def test_against_is_not_silently_ignored(cli, collection):
    image_in("L").save("a.eig")
    assert "archive" in cli("verify", "a.eig", "--against", "collection", status=1).stderr

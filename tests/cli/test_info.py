import json
import shutil
from pathlib import Path

from eigcodec.format.basis import forget_bases
from tests.pictures import image_in


def test_an_image_is_described_with_or_without_its_basis(cli, basis, store):
    image_in("LA").save("a.eig", basis=basis, quality=35, dpi=(300, 300))
    facts = json.loads(cli("info", "a.eig", "--json").stdout)
    expected = {
        "width": 48,
        "height": 40,
        "mode": "LA",
        "quality": 35,
        "basis": basis.id,
        "metadata": ["dpi"],
    }
    assert {name: facts[name] for name in expected} == expected
    assert Path(facts["basis_location"]).parent == store
    shutil.rmtree(store)
    forget_bases()
    assert "not found" in cli("info", "a.eig").stdout


def test_a_folder_gives_a_list(cli, basis):
    image_in("L").save("a.eig")
    basis.save("b.eigb")
    image, described = json.loads(cli("info", ".", "--json").stdout)
    assert (image["kind"], image["basis_location"]) == ("image", "built in")
    assert (described["kind"], described["id"]) == ("basis", basis.id)


def test_a_damaged_header_is_not_reported_as_fact(cli):
    image_in("L").save("a.eig")
    data = bytearray(Path("a.eig").read_bytes())
    data[data.index(bytes([47, 39]))] ^= 1  # The width and the height, each less one.
    Path("a.eig").write_bytes(data)
    assert "damaged" in cli("info", "a.eig", status=1).stderr

import json


def test_add_list_remove_and_restore(cli, basis, store):
    def stored():
        return [
            entry["id"] for entry in json.loads(cli("basis", "list", "--json").stdout) if not entry["builtin"]
        ]

    basis.save("b.eigb")
    cli("basis", "add", "b.eigb")
    assert stored() == [basis.id]
    cli("basis", "remove", basis.id)
    assert stored() == []
    [set_aside] = store.iterdir()
    cli("basis", "add", set_aside)
    assert stored() == [basis.id]
    cli("basis", "remove", basis.id, "--erase")
    assert not list(store.iterdir())

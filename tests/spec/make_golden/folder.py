"""The golden folder and its manifest. A file that is listed stays as it is, and so does its entry."""

import json
import shutil

import pytest

import eigcodec
from eigcodec.format.basis import builtin_basis
from tests.spec.facts import MANIFEST, REFUSALS, read_facts, read_manifest, sha256


class Folder:
    def __init__(self, root, force=False):
        self.root, self.written, self._seen = root, 0, set()
        if force:
            (root / MANIFEST).unlink(missing_ok=True)
            for part in ("valid", "invalid"):
                shutil.rmtree(root / part, ignore_errors=True)
        self._builtin, self._entries = read_manifest(root)
        if not self._entries:
            self._builtin = builtin_basis().digest.hex()
        if self._builtin != builtin_basis().digest.hex():
            raise SystemExit(f"the files in {root} were made with another built-in basis, {self._builtin}")

    def valid(self, name, data, prefixes=()):
        self._add(f"valid/{name}", data, lambda path: read_facts(path, prefixes))

    def invalid(self, name, data, cause, refusal="damaged"):
        def facts(path):
            with pytest.raises(REFUSALS[refusal]):
                read_facts(path)
            return {"refusal": refusal, "cause": cause}

        self._add(f"invalid/{name}", data, facts)

    def basis(self, name, basis):
        """Gives the basis in the folder, since training again need not make the same one."""
        self.valid(f"{name}.eigb", basis.to_bytes())
        return eigcodec.load_basis(self.root / "valid" / f"{name}.eigb")

    def save_manifest(self):
        """An entry to a line, so that a change to one shows as such."""
        lines = ",\n".join(f'"{name}": {json.dumps(entry)}' for name, entry in sorted(self._entries.items()))
        text = f'{{"builtin": "{self._builtin}", "files": {{\n{lines}\n}}}}\n'
        (self.root / MANIFEST).write_bytes(text.encode())

    def _add(self, name, data, facts):
        assert name not in self._seen, f"two files are named {name}"
        self._seen.add(name)
        path = self.root / name
        if path.exists() != (name in self._entries):
            raise SystemExit(f"{path} and the manifest disagree on whether it exists: restore them from git")
        if path.exists():
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        try:
            self._entries[name] = {"file": sha256(data), **facts(path)}
        except BaseException as error:
            path.unlink()
            error.add_note(f"while making {name}")
            raise
        self.written += 1

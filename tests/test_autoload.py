import site
import subprocess
import sysconfig
import venv
from pathlib import Path

from tests.pictures import image_in

OPEN = "from PIL import Image; print(Image.open('a.eig').size)"


def test_on_and_off_in_an_environment_of_its_own(tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    borrowed = "".join(f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
    (packages / "borrowed.pth").write_text(borrowed)
    image_in("L").save(tmp_path / "a.eig")

    def python(*arguments):
        command = [environment / "bin/python", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ).stdout

    assert "autoload is on" in python("-m", "eigcodec", "autoload", "on")
    assert python("-c", OPEN) == "(48, 40)\n"
    for first in ("eigcodec", "PIL.ImageFile", "PIL.PngImagePlugin"):
        assert python("-c", f"import {first}; {OPEN}") == "(48, 40)\n"
    assert python("-c", "import sys; print({'PIL', 'eigcodec'} & set(sys.modules))") == "set()\n"
    uninstalled = "import sys; sys.modules['eigcodec'] = None; import PIL.ImageFile"
    assert python("-c", uninstalled) == ""

    assert "autoload is off" in python("-m", "eigcodec", "autoload", "off")
    assert [path.name for path in packages.rglob("*.*")] == ["borrowed.pth"]

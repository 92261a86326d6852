import pytest
from click.testing import CliRunner

from eigcodec.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in `tmp_path`, and checks its exit status and that it ended without a traceback."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run

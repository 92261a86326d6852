"""Check an image set against its manifest, or lay one out from a download."""

import shutil
from pathlib import Path

import click
from PIL import Image

import corpus

SET_NAME = click.Choice(list(corpus.SETS))


def problems(name: str) -> list[str]:
    """One line for each file of a set that is missing or differs from the manifest."""
    lines = []
    for relative, expected in corpus.manifest(name).items():
        path = corpus.root() / name / relative
        if not path.exists():
            lines.append(f"{path} is missing")
        elif _checksum(name, path) != expected:
            lines.append(f"{path} differs from the manifest")
    return lines


def _checksum(name: str, path: Path) -> str | None:
    try:
        return corpus.checksum(name, path)
    except (OSError, ValueError):
        return None


@click.group(help=__doc__)
def main() -> None:
    try:
        corpus.root()
    except corpus.MissingSetError as error:
        raise click.ClickException(str(error)) from error


@main.command()
@click.argument("names", nargs=-1, type=SET_NAME)
def check(names: tuple[str, ...]) -> None:
    """Check the sets named, or all."""
    failed = False
    for name in names or corpus.SETS:
        lines, count = problems(name), len(corpus.manifest(name))
        click.echo(
            f"{name}: {count - len(lines)} of {count} files match" + (f"; {lines[0]}" if lines else "")
        )
        failed |= bool(lines)
    raise SystemExit(failed)


@main.command()
@click.argument("name", type=SET_NAME)
@click.argument("download", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_context
def arrange(context: click.Context, name: str, download: Path) -> None:
    """Find a set's images anywhere below DOWNLOAD by their checksums, and copy them into place."""
    found = {_checksum(name, path): path for path in sorted(download.rglob("*")) if path.is_file()}
    for relative, digest in corpus.manifest(name).items():
        source, target = found.get(digest), corpus.root() / name / relative
        if source is None or target.exists():
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.suffix.lower() == target.suffix:
            shutil.copyfile(source, target)
        else:
            with Image.open(source) as image:
                image.save(target)
    context.invoke(check, names=(name,))


if __name__ == "__main__":
    main()

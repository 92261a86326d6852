"""Train a basis for ordinary photos from nothing, as the built-in one was: see docs/transforms.md."""

from pathlib import Path

import click
from tqdm import tqdm

from eigcodec.coding import lossless
from eigcodec.coding.learning.photos import train_on_photos
from eigcodec.files import refuse_existing, write_atomically
from eigcodec.format.basis import Basis
from eigcodec.training.sampling import draw_sample
from eigcodec.transform import Training


@click.command(help=__doc__)
@click.argument("photos", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--rounds", default=210, show_default=True, type=click.IntRange(3))
def main(photos: Path, output: Path, rounds: int) -> None:
    refuse_existing(output, overwrite=False)
    images = [piece for image in draw_sample(photos).images for piece in image.pieces]
    with tqdm(total=1, bar_format="{percentage:3.0f}% {bar} {elapsed}") as bar:
        tables = train_on_photos(images, rounds, 0, lambda done: bar.update(0.85 * done - bar.n))
        tables |= lossless.train(Training(images, range(len(images)), builtin={}, effort="max"))
    basis = Basis("block", tables)
    write_atomically(output, basis.to_bytes())
    click.echo(f"{basis.id}: {len(basis.to_bytes()):,} bytes")


if __name__ == "__main__":
    main()

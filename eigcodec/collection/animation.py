"""Writing a sequence of frames, as a looping GIF or as numbered files."""

from collections.abc import Iterator
from pathlib import Path

from eigcodec.errors import OptionError, OutputExistsError
from eigcodec.files import atomic_write, refuse_existing
from eigcodec.images.picture import Picture
from eigcodec.images.writing import default_suffix, write_picture

_FRAME_NAMES = "frame-[0-9][0-9][0-9][0-9][0-9].*"


def is_gif(output: Path) -> bool:
    return output.suffix.lower() == ".gif"


def check_output(output: Path, overwrite: bool) -> None:
    """Fail now if writing would fail later."""
    if is_gif(output):
        refuse_existing(output, overwrite)
    elif output.is_file() or (output.suffix[1:2].isalpha() and not output.is_dir()):
        raise OptionError(f"{output} names neither a .gif file nor a folder")
    elif not overwrite and any(output.glob(_FRAME_NAMES)):
        raise OutputExistsError(f"{output} already holds frames (--force replaces them)")


def write_frames(frames: Iterator[Picture], output: Path, per_second: float, overwrite: bool = False) -> None:
    check_output(output, overwrite)
    if is_gif(output):
        _write_gif(frames, output, per_second, overwrite)
        return
    stale = set(output.glob(_FRAME_NAMES))
    for number, frame in enumerate(frames):
        path = output / f"frame-{number:05}{default_suffix(frame.mode)}"
        write_picture(frame, path, overwrite, sync=False)
        stale.discard(path)
    for path in stale:  # The end of a longer sequence would pass for part of this one.
        path.unlink()


def _write_gif(frames: Iterator[Picture], output: Path, per_second: float, overwrite: bool) -> None:
    first = next(frames)
    if first.mode not in ("L", "RGB"):
        raise OptionError(f"a GIF cannot hold frames of mode {first.mode}: give a folder as the output")
    rest = (frame.to_image() for frame in frames)
    with atomic_write(output, overwrite) as file:
        first.to_image().save(
            file, "GIF", save_all=True, append_images=rest, duration=1000 / per_second, loop=0
        )

"""Writing members out as image files or .eig files, and never outside the folder that was named."""

import os
from collections import Counter
from pathlib import Path, PurePosixPath

from eigcodec.collection.archive import Archive
from eigcodec.collection.names import check_name
from eigcodec.collection.records import layout_of, metadata_of
from eigcodec.collection.rewriting import without_guides
from eigcodec.collection.shard import Shard
from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.files import StrPath, write_atomically
from eigcodec.forking import cached_property
from eigcodec.format import eig, store
from eigcodec.format.basis import Basis
from eigcodec.format.eiga.layout import SOURCE
from eigcodec.images.picture import Picture
from eigcodec.images.writing import default_suffix, format_for, metadata_left_out, picture_bytes

# A member keeps a suffix only if writing that format loses nothing more.
_EXACT_SUFFIXES = frozenset(
    {".png", ".tif", ".tiff", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp", ".webp", ".qoi", ".tga"}
)


class Unpacker:
    """`write` may be called from several threads."""

    def __init__(
        self, archive: Archive, folder: StrPath, suffix: str | None = None, overwrite: bool = False
    ) -> None:
        """Without a `suffix`, a member keeps its own where that is safe, and otherwise becomes a PNG."""
        if suffix not in (None, eig.SUFFIX):
            format_for(str(suffix))
        self._shard = archive.files[0]
        self._folder = Path(folder)
        self._suffix = suffix
        self._overwrite = overwrite
        self._claimed: dict[Path, int] = {}
        self._bases: set[Basis] = set()

    def write(self, number: int) -> int:
        """Gives the number of bytes written."""
        name = self._shard.member_name(number)
        check_name(name)
        data, suffix = self._file(number, PurePosixPath(name).suffix)
        target = self._folder / self._with_suffix(name, suffix)
        # Links in the folder, and on Windows drives and backslashes, are other ways out of it.
        if not Path(os.path.realpath(target)).is_relative_to(os.path.realpath(self._folder)):
            raise OptionError(f"{name}: it would be written outside {self._folder}")
        if self._claimed.setdefault(target, number) != number:
            raise OptionError(f"{name}: another member has been written to {target}")
        write_atomically(target, data, self._overwrite, sync=False)
        return len(data)

    def leave_bases(self) -> None:
        """Put the bases of the .eig files written beside them, so that the folder can be moved."""
        for basis in self._bases:
            if not (basis.is_builtin or basis.holds_exemplars):
                basis.save(self._folder / basis.file_name)

    def _file(self, number: int, own_suffix: str) -> tuple[bytes, str]:
        if self._suffix == eig.SUFFIX:
            return self._eig_file(self._shard, number), eig.SUFFIX
        if self._suffix is not None:
            return picture_bytes(self._shard.picture(number), format_for(self._suffix)), self._suffix
        content = self._shard.content(number)
        if content.storage == SOURCE:
            return content.body, own_suffix
        picture = self._shard.picture(number)
        if data := _in_own_format(picture, own_suffix.lower()):
            return data, own_suffix
        suffix = default_suffix(picture.mode)
        return picture_bytes(picture, format_for(suffix)), suffix

    def _eig_file(self, shard: Shard, number: int) -> bytes:
        content = shard.content(number)
        record = shard.reader.record(number)
        basis = shard.basis_for(record.form)
        if record.guides or content.storage == SOURCE:
            content = without_guides(shard, number)
        layout = layout_of(content.description)
        store.keep(basis)
        self._bases.add(basis)
        streams = eig.split_streams(content.body, layout.stream_count)
        return eig.build_file(layout, streams, basis, metadata_of(content))

    def _with_suffix(self, name: str, suffix: str) -> str:
        """a.jpg becomes a.png, unless there is another a.*: then it becomes a.jpg.png."""
        if PurePosixPath(name).suffix == suffix:
            return name
        return (name if self._stems[_stem(name).casefold()] > 1 else _stem(name)) + suffix

    @cached_property
    def _stems(self) -> Counter[str]:
        names = map(self._shard.member_name, range(self._shard.reader.count))
        return Counter(_stem(name).casefold() for name in names)


def _stem(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def _in_own_format(picture: Picture, suffix: str) -> bytes | None:
    if suffix not in _EXACT_SUFFIXES or metadata_left_out(picture, format_for(suffix)):
        return None
    try:
        return picture_bytes(picture, format_for(suffix))
    except UnsupportedImageError:
        return None

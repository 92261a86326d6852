"""One error per cause. All derive from OSError, as Pillow's callers expect."""


class EigError(OSError):
    """Anything that eigcodec refuses or cannot do."""


class OptionError(EigError, ValueError):
    """An argument is out of range, or contradicts another."""


class DamagedFileError(EigError):
    """A file is truncated, fails its checksum or breaks the format."""


class DamagedBasisError(DamagedFileError):
    """A basis is truncated, fails its hash or holds tables that its transform cannot use."""


class UnsupportedImageError(EigError):
    """The image cannot be read or coded as asked."""


class TransformError(EigError):
    """A transform is not installed, is installed twice, or fails to load."""


class MissingExtraError(EigError):
    """A feature needs optional libraries that are not installed."""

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


class OutputExistsError(EigError, FileExistsError):
    """Writing would replace a file, and nobody asked for that."""


class MissingBasisError(EigError):
    """The basis that a file needs is nowhere to be found, or would be once the file was written."""


class WrongBasisError(EigError):
    """The basis that was passed is not the one that the file was made with."""


class NewerVersionError(EigError):
    """A file uses a version or a feature of the format that this release does not know."""


class LimitError(EigError):
    """An image, its metadata or a basis is larger than the limits allow."""


class RateError(EigError):
    """No setting meets the PSNR floor or the size ceiling that was asked for."""

"""An image codec for collections of similar images. Importing it registers "EIG" with Pillow."""

from eigcodec.errors import EigError

__all__ = ["EigError"]

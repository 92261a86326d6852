"""Training for the block coder, in closed loop: code images, refit to what the encoder chose, repeat."""

from eigcodec.transform import Option

CLASSES = {"fast": 16, "default": 64, "max": 160}
"""For 8x8 blocks, at each effort, unless the option says otherwise."""

CLASSES_OPTION = Option(
    int, "How many learned classes 8x8 blocks have; larger blocks get fewer. 0 is the plain DCT."
)

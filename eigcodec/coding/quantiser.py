"""The scale of quantiser steps that all transforms share, and how quality maps onto it."""

MAX_STEP = 255
STEPS_PER_OCTAVE = 24
STEP_SIZE_BITS = 8
DEFAULT_QUALITY = 60

_STEP_AT_QUALITY_0 = 192
_STEP_AT_QUALITY_100 = 46

# No value is near enough to a half for a maths library to round it another way.
_OCTAVE = [round(128 * 2 ** (index / STEPS_PER_OCTAVE)) for index in range(STEPS_PER_OCTAVE)]


def step_size(step: int) -> int:
    """The spacing of quantised coefficients, in 256ths of a grey level. Step 0 is half a level."""
    octave, index = divmod(step, STEPS_PER_OCTAVE)
    return _OCTAVE[index] << octave


def step_for_quality(quality: float) -> int:
    """Quality 0 gives about 25 dB on photos, and 100 about 50 dB."""
    return round(_STEP_AT_QUALITY_0 + (_STEP_AT_QUALITY_100 - _STEP_AT_QUALITY_0) * quality / 100)

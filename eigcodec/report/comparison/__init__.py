"""Comparing eigcodec with its rivals on a user's images.

`selection` picks the images, `sweep`, `timing` and `examples` measure, `standings` and `verdict` draw the
conclusions, and `drawing` and `output` present them. `contest` and `run` put these in order.
"""

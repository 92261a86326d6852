"""The .eig, .eigb and .eiga containers, and finding the basis that a file needs."""

# Here rather than in `eig`, so that registering with Pillow imports no parser.
EIG_MAGIC = b"\xe1g"

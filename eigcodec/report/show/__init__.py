"""A look inside a basis, and the classic eigenimage experiments, on one page."""

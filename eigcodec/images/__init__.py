"""Getting pictures and their metadata in and out. Header-only code imports its parts without NumPy."""

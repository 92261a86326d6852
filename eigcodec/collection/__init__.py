"""Whole collections: archives, search, recognition and interpolation."""

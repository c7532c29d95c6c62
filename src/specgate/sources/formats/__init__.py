"""Readers of the array formats. `specgate.sources.arrays` is the way in."""

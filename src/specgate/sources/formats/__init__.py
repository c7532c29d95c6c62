"""Readers of file formats. `specgate.sources.arrays` and `specgate.sources.images` lead here."""

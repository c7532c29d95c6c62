"""Transformations of batches of maps. Arrays in, arrays out."""

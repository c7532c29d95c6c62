"""Descriptors turn a map into a number or a vector: the built-in ones, and a user's own."""

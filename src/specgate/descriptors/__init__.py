"""Descriptors turn one map into one number: the built-in ones, and a user's own."""

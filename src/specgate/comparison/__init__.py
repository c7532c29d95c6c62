"""Comparisons: how alike two sets of layers are, how sure that is, and in what they differ."""

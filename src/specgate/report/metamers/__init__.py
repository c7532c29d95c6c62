"""Figures and pages of metamers."""

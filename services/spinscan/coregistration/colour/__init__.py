"""Colour detection: a learnt lookup table, and the regions of an image that it picks out."""

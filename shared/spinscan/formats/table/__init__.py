"""Clouds as rows of text: XYZ, PTS and CSV."""

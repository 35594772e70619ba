"""Overlays of range scans: a picture, or the scan and the posed models as one 3D file."""

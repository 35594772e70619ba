"""Transforms, grids, normals, rendering: geometry that knows nothing of spin images."""

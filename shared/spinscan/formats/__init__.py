"""Files in, point clouds and meshes out."""

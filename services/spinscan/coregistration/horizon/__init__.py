"""A camera's orientation from the skyline of a terrain model."""

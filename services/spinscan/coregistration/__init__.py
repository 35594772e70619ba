"""The coregistration worker: range with images, colour classifiers, and horizons."""

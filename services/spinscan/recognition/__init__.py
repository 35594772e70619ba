"""The recognition worker: which library models are in a scan, and where."""

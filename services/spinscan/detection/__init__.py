"""The detection worker: where in a large survey the models may be."""

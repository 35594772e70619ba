"""The worker for what depends on a file's content."""

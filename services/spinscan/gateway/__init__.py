"""The HTTP API. It moves files and jobs, and computes nothing."""

"""Job records, queues and the worker runtime."""

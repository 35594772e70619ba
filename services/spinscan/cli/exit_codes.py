"""What the exit status tells a script."""

NO_MATCH = 1
BAD_INPUT = 2
SERVER_FAULT = 3

"""The spinscan command."""

"""Objects in range, colour and thermal together, after Beveridge and others (1997)."""

"""A search's result, in the formats of spreadsheets and maps."""

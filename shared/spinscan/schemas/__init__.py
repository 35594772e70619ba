"""The one definition of the API: requests, results and problems."""

"""One router for each kind of thing. A route's function name is its operation id."""

"""Made-up objects, scenes and range sensors, with known answers."""

"""pinlab: a reproducible performance lab."""

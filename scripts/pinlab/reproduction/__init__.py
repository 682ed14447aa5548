"""Results that last: the record in a result folder, running it again, and exporting it."""

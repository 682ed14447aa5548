"""Variants, machines and scenarios: their schema, and how they are found and read."""

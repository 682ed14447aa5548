"""Guests for people to work in: `lab vm`."""

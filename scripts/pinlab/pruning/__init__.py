"""Keeps the cache within its bound."""

"""Pins: what the declarations want from Debian, and the lock files that say exactly which bytes that is."""

from pinlab.pins.adhoc import resolve_adhoc

__all__ = ["resolve_adhoc"]

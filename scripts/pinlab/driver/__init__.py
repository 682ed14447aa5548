"""Runs a NixOS-style test script against a back end, and gathers what it measured."""

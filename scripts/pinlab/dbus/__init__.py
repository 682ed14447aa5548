"""D-Bus: the analysis of captures, and what the scenarios share. It uses the standard library only."""

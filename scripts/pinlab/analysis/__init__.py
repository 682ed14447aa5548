"""Statistics on results: what changed, by how much, and how sure that is."""

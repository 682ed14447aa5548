"""All nodes as namespaces in one guest, on a clock that counts instructions."""

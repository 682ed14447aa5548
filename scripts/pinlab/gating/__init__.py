"""`lab gate`: a working tree against the commit that it branched from."""

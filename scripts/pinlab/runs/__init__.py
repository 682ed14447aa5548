"""From a command line to a result folder: what to build, what to run, and in which order."""

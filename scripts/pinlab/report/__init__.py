"""Shows results and comparisons: in a terminal, as a web page, and in other tools' formats."""

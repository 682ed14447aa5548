"""`lab history`: the steps and the drift of a cost over a range of commits."""

#compdef lab
# The first completion loads the function that `lab` itself defines.
eval "$(_LAB_COMPLETE=zsh_source lab)"

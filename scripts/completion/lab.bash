# shellcheck shell=bash
# Completes `lab` in bash. Bash splits words at `=`, so they are taken from the line itself.
_lab() {
  local line=${COMP_LINE:0:COMP_POINT} words kind value
  read -ra words <<<"$line"
  [[ $line != *' ' ]] || words+=('')
  COMPREPLY=()
  while IFS=, read -r kind value; do
    if [[ ${words[-1]} == *=* ]]; then value=${value#*=}; fi
    if [[ $kind == plain ]]; then COMPREPLY+=("$value"); fi
  done < <(env COMP_WORDS="${words[*]}" COMP_CWORD=$((${#words[@]} - 1)) _LAB_COMPLETE=bash_complete "$1" 2>/dev/null)
}
complete -o default -F _lab lab

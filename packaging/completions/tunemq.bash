# shellcheck shell=bash
# Commands and options come from tunemq's own help, so they are always those of the installed
# program. For any other word, bash offers files.

_tunemq() {
  local word=${COMP_WORDS[COMP_CWORD]} known
  if [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *' -- '* ]]; then
    return
  elif [[ $word == -* ]]; then
    known=$("$1" "${COMP_WORDS[@]:1:COMP_CWORD>1}" --help 2>/dev/null |
      sed -En 's/^ +(-[[:alnum:]], *)?(--[a-z-]+).*/\2/p')
  elif ((COMP_CWORD == 1)); then
    known=$("$1" --help | sed -En '/^Subcommands:/I,/^$/s/^  ([a-z-]+).*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${known-}" -- "$word")
}

complete -o default -F _tunemq tunemq

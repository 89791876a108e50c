#compdef tunemq
# Commands and options come from tunemq's own help.

local -a known
if (( ${words[(i)--]} < CURRENT )); then
  _files
elif (( CURRENT == 2 )); then
  known=(${(f)"$($words[1] --help | sed -En '/^Subcommands:/I,/^$/s/^  ([a-z-]+) */\1:/p')"})
  _describe command known
elif [[ $PREFIX == -* ]]; then
  known=($($words[1] $words[2] --help 2>/dev/null |
    sed -En 's/^ +(-[[:alnum:]], *)?(--[a-z-]+).*/\2/p'))
  compadd -a known
else
  _files
fi

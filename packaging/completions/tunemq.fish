# Commands and options come from tunemq's own help.

function __tunemq_commands
    tunemq --help | sed -En '/^Subcommands:/I,/^$/s/^  ([a-z-]+) */\1\t/p'
end

function __tunemq_options
    set -l words (commandline -opc)
    contains -- -- $words; and return
    tunemq $words[2] --help 2>/dev/null | sed -En 's/^ +(-[[:alnum:]], *)?(--[a-z-]+).*/\2/p'
end

complete -c tunemq -n __fish_use_subcommand -f -a '(__tunemq_commands)'
complete -c tunemq -n 'string match -q -- "-*" (commandline -ct)' -a '(__tunemq_options)'

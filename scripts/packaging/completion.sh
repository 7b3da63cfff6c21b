# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for every vnpu program. It reads the program's --help, so it cannot go stale.

_vnpu_complete() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 index
    COMPREPLY=()
    for ((index = 1; index < COMP_CWORD; index++)); do
        [[ ${COMP_WORDS[index]} == -- ]] || continue
        if [[ $program == *vnpu-vm || $program == *vnpu-prof ]]; then
            # Renamed in bash-completion 2.12.
            if declare -F _comp_command_offset >/dev/null; then
                _comp_command_offset $((index + 1))
            else
                _command_offset $((index + 1))
            fi
        fi
        return 0
    done

    local words=
    if [[ $current == -* ]]; then
        words=$("$program" --help 2>/dev/null | grep -oE -- '--[a-z][a-z0-9-]*' | sort -u)
    elif [[ $previous == *vnpu-smi ]]; then
        words=doctor
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# This file is loaded through a link that has the program's name.
complete -o default -F _vnpu_complete "${BASH_SOURCE[0]##*/}"

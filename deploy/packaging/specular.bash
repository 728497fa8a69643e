# Bash completion for specular, which itself says what may come next.
# shellcheck shell=bash

_specular() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split before candidate
    _init_completion -s -n : || return
    before=("${words[@]:1:cword-1}")
    [[ $split != true ]] || before+=("$prev")

    while read -r candidate; do
        case $candidate in
        '<file>') _filedir ;;
        '<folder>') _filedir -d ;;
        '<binary>') [[ $cur != */* ]] || _filedir ;;
        -*) [[ $cur != -* || $candidate != "$cur"* ]] || COMPREPLY+=("$candidate") ;;
        "$cur"*) COMPREPLY+=("$candidate") ;;
        esac
    done < <("${1/#\~\//$HOME/}" --complete "${before[@]}" 2>/dev/null)
}

complete -F _specular specular

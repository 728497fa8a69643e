# shellcheck shell=bash
# What deploy/quickstart and the scripts beside this file share. They set $root first.

say() { echo "quickstart: $*" >&2; }
die() { say "$*" && exit 1; }

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) || { tail -n 40 <<<"$output" >&2 && return 1; }
}

has_checksum() { # FILE SHA256
    [[ $(sha256sum <"$1") == "$2 "* ]] || { say "${1##*/} has the wrong checksum" && return 1; }
}

download() { # FILE SHA256 LOCATION...
    local url
    say "downloading ${3##*/}"
    mkdir -p "${1%/*}"
    while read -r url; do
        rm -f "$1~"
        if [[ -x /usr/lib/apt/apt-helper ]]; then
            # A bare Debian has no curl, and apt may know a proxy.
            quietly /usr/lib/apt/apt-helper download-file "$url" "$1~" || continue
        else
            quietly curl --globoff --fail --silent --show-error --location --connect-timeout 20 \
                --speed-time 60 --output "$1~" --url "$url" || continue
        fi
        has_checksum "$1~" "$2" && mv "$1~" "$1" && return
    done < <("${root:?}/deploy/sources/urls" "${@:2}")
    die "cannot download ${3##*/}; check the network, or set SPECULAR_MIRROR to a Debian mirror"
}

# The IDs of this system and of those that it derives from, with a space on either side of each.
system_ids() (
    # shellcheck source=/dev/null
    . /etc/os-release 2>/dev/null || :
    echo " ${ID:-} ${ID_LIKE:-} "
)

# `conda` and `micromamba` are often shell functions, which leave the program's path in a variable.
find_conda() {
    local name
    for name in micromamba "${MAMBA_EXE:-}" mamba "${CONDA_EXE:-}" conda; do
        type -P "$name" && return
    done
    return 1
}

how_to_get_conda() {
    echo "install micromamba, which needs no root:"
    echo "    https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    case $(system_ids) in
    *' rhel '*) echo "or, with EPEL enabled, run: sudo dnf install conda" ;;
    *' fedora '*) echo "or run: sudo dnf install conda" ;;
    esac
    echo "Then repeat this command. On a cluster, 'module avail conda' may list one to load."
}

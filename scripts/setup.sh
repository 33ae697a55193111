# Sourced by the other scripts: makes the venv and installs what is missing. Works in bash 3.2.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

say() { echo "$*" >&2; }

# Installs a system package if no password is needed. Otherwise prints the command, and fails.
install_system_package() {
    local command
    if command -v brew >/dev/null; then
        command="brew install $1"
    elif command -v apt-get >/dev/null; then
        command="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $1"
    elif command -v dnf >/dev/null; then
        command="dnf install -y $1"
    elif command -v pacman >/dev/null; then
        command="pacman -S --noconfirm $1"
    else
        say "$1 is missing. Install it with your package manager."
        return 1
    fi
    if [ "$(id -u)" = 0 ] || [ "${command%% *}" = brew ]; then
        say "Installing $1"
        sh -c "$command" >&2
    elif sudo -n true 2>/dev/null; then
        say "Installing $1"
        sudo -n sh -c "$command" >&2
    else
        say "$1 is missing. Install it with:  sudo sh -c '$command'"
        return 1
    fi
}

need_program() {
    command -v "$1" >/dev/null || install_system_package "${2:-$1}"
}

# make_venv FOLDER [NEWEST_MINOR_VERSION]
make_venv() {
    local python fits="import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, ${2:-99}))"
    "$1/bin/python" -c "import pip" 2>/dev/null && return
    for python in python3 python3.13 python3.12 python3.11 python3.14; do
        if "$python" -c "$fits" 2>/dev/null; then
            # Debian and Ubuntu ship Python without the part that puts pip in a venv.
            "$python" -c "import ensurepip" 2>/dev/null || install_system_package "$python-venv"
            "$python" -m venv --clear "$1"
            return
        fi
    done
    say "Python 3.11${2:+ to 3.$2} was not found. Install it, then run this again."
    return 1
}

# install_once VENV STAMP PIP_ARGUMENT...   Does nothing if this stamp has been installed before.
install_once() {
    local folder=$1 stamp=$1/.installed-$2
    shift 2
    [ -e "$stamp" ] && return
    say "Installing into $folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
    touch "$stamp"
}

# install_openarms [EXTRAS]
install_openarms() {
    need_program "${OPENARMS_TMUX_BIN:-tmux}" tmux
    need_program git
    make_venv "$venv"
    install_once "$venv" "$(cksum <"$root/pyproject.toml" | cut -d' ' -f1)$1" --editable "$root${1:+[$1]}"
}

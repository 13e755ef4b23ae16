# shellcheck shell=bash
# Packages from the distribution.

# True on Debian 12, Ubuntu 24.04, their successors and their derivatives. Ubuntu names the Debian that it branched
# from: "bookworm/sid" is 22.04, and "trixie/sid" is 24.04.
has_recent_apt() {
    [[ -r /etc/debian_version ]] && have apt-get &&
        ! grep -Eq '^(([0-9]|1[01])\.|(stretch|buster|bullseye|bookworm)/)' /etc/debian_version
}

missing_apt_packages() {
    local installed package
    installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null) || true
    for package; do
        grep -qxF "installed $package" <<<"$installed" || echo "$package"
    done
}

apt_get() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"
}

install_apt_packages() {
    local missing
    mapfile -t missing < <(missing_apt_packages "$@")
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || have sudo || fail "sudo is missing. As root, run: apt-get install ${missing[*]}"
    say "Installing with apt: ${missing[*]}"
    apt_get update || say "Some package sources could not be updated; trying with the others."
    apt_get install --yes --no-install-recommends "${missing[@]}"
}

# ensure_system_packages PROOF PACKAGE...
# Other distributions name their packages differently, so there the list is only shown, until the file PROOF exists.
ensure_system_packages() {
    if has_recent_apt; then
        install_apt_packages "${@:2}"
    elif [[ ! -e $1 ]]; then
        say "Packages are installed for you only on Debian 12, Ubuntu 24.04 and later."
        say "Here you need your distribution's equivalents of: ${*:2}"
    fi
}

# shellcheck shell=bash
# Mesa's drivers for AMD and Intel cards, and SwiftShader, which the tests compile kernels with. Debian 12's are too
# old, so Debian 13's packages are unpacked under .deps with all that they need, down to glibc. Nothing is installed.

mesa_root=${deps:?}/mesa

# apt-get with sources of its own and nothing installed, all in the current folder.
apt_get_apart() {
    apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts="$PWD/none" \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status="$PWD/status" -o Dir::Cache="$PWD" \
        -o APT::Architectures=amd64 -o Debug::NoLocking=true "$@"
}

download_mesa() {
    local suite
    mkdir -p lists/partial archives/partial none && touch status
    for suite in trixie trixie-backports; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian $suite main"
    done >sources.list
    apt_get_apart update
    apt_get_apart install --download-only --yes --no-install-recommends --target-release trixie-backports "$@"
    apt_get_apart download chromium-common # for SwiftShader, which needs none of its dependencies
}

install_mesa() {
    local packages package downloads=$mesa_root/downloads
    mapfile -t packages < <(packages_in debian-mesa)
    stamp_is "$mesa_root/dev-packages" "${packages[*]}" && return
    have apt-get || { say "Without apt-get, the tests on Mesa's drivers are skipped." && return; }
    say "Unpacking from Debian 13 into $mesa_root: ${packages[*]}"
    rm -rf "$mesa_root" && mkdir -p "$downloads"
    (cd "$downloads" && download_mesa "${packages[@]}")
    for package in "$downloads"/{.,archives}/*.deb; do dpkg-deb --extract "$package" "$mesa_root"; done
    rm -r "$downloads" "$mesa_root"/usr/lib/x86_64-linux-gnu/libvulkan.so.1* # the tests keep the project's loader
    echo "${packages[*]}" >"$mesa_root/dev-packages"
}

# shellcheck shell=bash
# Packages that are too old in Debian 12, unpacked under .deps with all that they need, down to glibc. Nothing is
# installed.

# apt-get with sources of its own and nothing installed, all in the current folder.
apt_get_apart() {
    apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts="$PWD/none" \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status="$PWD/status" -o Dir::Cache="$PWD" \
        -o APT::Architectures=amd64 -o Debug::NoLocking=true "$@"
}

# download_from_debian "SUITE..." PACKAGE...: from the last suite that has them
download_from_debian() {
    local suite
    mkdir -p lists/partial archives/partial none && touch status
    for suite in $1; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian $suite main"
    done >sources.list
    apt_get_apart update
    apt_get_apart install --download-only --yes --no-install-recommends --target-release "$suite" "${@:2}"
}

# unpack_from_debian NAME "SUITE..." [PACKAGE...]: the list debian-NAME, and those packages without their dependencies
unpack_from_debian() {
    local packages package folder=${deps:?}/$1
    mapfile -t packages < <(packages_in "debian-$1")
    stamp_is "$folder/dev-packages" "${packages[*]}" && return
    say "Unpacking from Debian's ${2%% *} into $folder: ${packages[*]}"
    rm -rf "$folder" && mkdir -p "$folder/downloads"
    (
        cd "$folder/downloads" || exit
        download_from_debian "$2" "${packages[@]}"
        (($# == 2)) || apt_get_apart download "${@:3}"
    )
    while read -r package; do dpkg-deb --extract "$package" "$folder"; done < <(find "$folder/downloads" -name '*.deb')
    rm -rf "$folder/downloads" "$folder"/usr/lib/x86_64-linux-gnu/libvulkan.so.1* # the project's own loader stays in use
    echo "${packages[*]}" >"$folder/dev-packages"
}

# The drivers for AMD and Intel cards, and Chromium's SwiftShader, which the tests compile kernels with.
install_mesa() {
    have apt-get || { say "Without apt-get, the tests on Mesa's drivers are skipped." && return; }
    unpack_from_debian mesa "trixie trixie-backports" chromium-common
}

install_ggml_tools() {
    local program
    unpack_from_debian ggml sid
    for program in llama-bench whisper-bench; do ln -sf "${root:?}/tests/peers/debian-ggml.sh" "$deps/ggml/$program"; done
}

# shellcheck shell=bash
# ./dev package. See docs/developers/packaging.md.

source "${root:?}/packaging/linux/pack.sh"
source "$root/packaging/windows/dependencies.sh"
source "$root/packaging/windows/pack.sh"

packages_dir=$root/build/packages
version=$(sed -n 's/^project(Tensordyno VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")

install_apt_list() {
    local packages
    mapfile -t packages < <(packages_in "$1")
    install_apt_packages "${packages[@]}"
}

# add_nvidia_wheels FOLDER LICENCE_FOLDER PLATFORM...
add_nvidia_wheels() {
    local wheels=${stage:?}/wheels platforms=("${@:3}") about
    install_apt_packages python3-pip
    /usr/bin/python3 -m pip install --quiet --no-deps --only-binary :all: "${platforms[@]/#/--platform=}" \
        --target "$wheels" --requirement "${package_lists:?}/pip-nvidia.txt"
    mkdir "$1"
    find "$wheels" \( -name '*.so.*' -o -name '*.dll' \) ! -name '*.alt.*' ! -name '*nvblas*' ! -name '*cudnn_adv*' \
        -exec mv --target-directory "$1" {} +
    for about in "$wheels"/*.dist-info; do
        find "$about" -iname 'licen[cs]e*' -type f -exec cat {} + >"$2/$(basename "$about" .dist-info).txt"
    done
}

# Debian's copyright files refer to these texts.
index_licences() {
    local names
    names=$(basename --multiple --suffix .txt "$1"/*)
    cp -rL /usr/share/common-licenses "$1/"
    cat >"$1/README.txt" <<EOF
The window of Tensordyno $version links QCustomPlot, so this package may be passed on only under the
GNU General Public License, version 3 or later. Its text is in common-licenses/GPL-3.

The package contains these. The licence of each is in the file of its name.

$names
EOF
}

# Each system is packed in a folder of its own, $stage, which goes with the subshell.
pack_for() (
    stage=$(mktemp --directory --tmpdir="$packages_dir" .stage.XXXXXX)
    trap 'rm -rf "$stage"' EXIT
    umask 022
    "pack_$1"
)

check_packages() {
    prepare install_apt_list apt-package-tests
    prepare install_peers
    prepare install_llama_cpp
    prepare build listing_driver
    ((EUID == 0)) || fail "the checks make bare roots and users, and so must run as root."
    cd "$root/tests/packaging" || exit
    local files=("${@/#/test_}")
    export TENSORDYNO_PACKAGE=$package_name PYTHONPATH=$root/tests/peers/language
    exec "${peers_prefix:?}/bin/python" -s -m pytest --verbose "${files[@]/%/.py}"
}

command_package() {
    local argument system systems=() checks=false edition=
    for argument; do
        case $argument in
        linux | windows) systems+=("$argument") ;;
        --with-nvidia) edition=-nvidia ;;
        --check) checks=true ;;
        *) refuse "package takes linux, windows, --with-nvidia and --check, but not '$argument'" ;;
        esac
    done
    ((${#systems[@]})) || systems=(linux windows)
    grep -qs '^12\.' /etc/debian_version ||
        fail "packages are made on Debian 12, whose libraries run on older systems too. Elsewhere, use cmake --install."
    [[ ${preset:?} == default ]] || refuse "packages are made of the default preset"
    package_name=tensordyno$edition-$version
    if $checks; then check_packages "${systems[@]}"; fi
    mkdir -p "$packages_dir"
    for system in "${systems[@]}"; do
        prepare install_build_dependencies
        prepare install_apt_list "apt-$system"
        prepare "build_for_$system"
        prepare pack_for "$system"
    done
    ls -1 "$packages_dir/$package_name"-*
}

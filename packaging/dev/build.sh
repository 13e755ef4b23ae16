# shellcheck shell=bash
# Configuring and building with a preset of CMakePresets.json.

preset=${TENSORDYNO_PRESET:-default}
build_dir=${root:?}/build
[[ $preset == default ]] || build_dir+=-$preset

install_build_dependencies() {
    local packages tool
    mapfile -t packages < <(packages_in apt-build)
    ensure_system_packages "$build_dir/build.ninja" "${packages[@]}"
    for tool in cmake ninja ccache; do
        have "$tool" || fail "$tool is missing."
    done
    ensure_conda_packages "${conda_prefix:?}" conda-build
    ensure_conda_packages "${deps:?}/cuda-headers" conda-cuda-headers --no-deps
}

# Ninja notices changes to CMakeLists.txt by itself, but not to the presets, the libraries or the checkout's place.
configure() {
    local stamp=$build_dir/dev-configuration inputs
    inputs=$(sha256sum "$root/CMakePresets.json" "${package_lists:?}/conda-build.txt")
    [[ -f $build_dir/build.ninja ]] && stamp_is "$stamp" "$inputs" && return
    cmake --preset "$preset" --fresh --log-level WARNING
    echo "$inputs" >"$stamp"
}

# Builds the given targets, or else the programs. Says nothing if they are up to date.
build() {
    (($#)) || set -- tensordyno tensordyno-cli tensordyno-runner
    configure
    cmake --build --preset "$preset" --target "$@" | sed --unbuffered '/Re-checking globbed/d; /no work to do/d'
}

install_wine() {
    local packages
    mapfile -t packages < <(packages_in apt-wine-tests)
    ensure_system_packages "$(command -v wine)" "${packages[@]}"
}

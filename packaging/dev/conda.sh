# shellcheck shell=bash
# Environments under .deps, from conda-forge and PyPI. They need no root and change nothing else on the machine.

conda_prefix=${deps:?}/conda
# shellcheck disable=SC2034 # for ./dev and lint.sh
peers_prefix=$deps/peers

micromamba_release=2.9.0-0
micromamba_sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3

fetch_micromamba() {
    local url=https://github.com/mamba-org/micromamba-releases/releases/download/$micromamba_release/micromamba-linux-64
    local download=$deps/micromamba.part
    ensure_system_packages "$(command -v curl)" curl ca-certificates
    say "Downloading $url into $deps"
    curl --fail --location --retry 3 --progress-bar --output "$download" "$url" ||
        fail "micromamba could not be downloaded. Put it on PATH, and try again."
    sha256sum --check --status <<<"$micromamba_sha256  $download" || fail "the download has the wrong checksum."
    chmod +x "$download"
    mv "$download" "$deps/micromamba"
}

run_micromamba() {
    if have micromamba; then
        micromamba "$@"
    else
        [[ -x $deps/micromamba ]] || fetch_micromamba
        "$deps/micromamba" --root-prefix "$deps/mamba" "$@"
    fi
}

# Environments hold absolute paths, so one that moved with its checkout cannot be used.
discard_if_moved() {
    local origin=$1/dev-origin
    if [[ -f $origin ]] && ! stamp_is "$origin" "$(realpath "$1")"; then
        say "The checkout has moved, so $1 is made anew."
        rm -rf "$1"
    fi
}

# conda_packages_are_current PREFIX LIST
conda_packages_are_current() {
    stamp_is "$1/dev-conda-packages" "$(packages_in "$2" | paste -sd ' ')" && stamp_is "$1/dev-origin" "$(realpath "$1")"
}

# ensure_conda_packages PREFIX LIST [MICROMAMBA OPTION...]
ensure_conda_packages() {
    local prefix=$1 action=create packages
    mapfile -t packages < <(packages_in "$2")
    discard_if_moved "$prefix"
    conda_packages_are_current "$prefix" "$2" && return
    [[ $(uname -sm) == "Linux x86_64" ]] || fail "this set-up is for x86-64 Linux. Build with CMake and: ${packages[*]}"
    [[ ! -d $prefix/conda-meta ]] || action=install
    say "Installing from conda-forge into $prefix: ${packages[*]}"
    # Its --quiet would hide errors too.
    run_micromamba "$action" --yes --prefix "$prefix" --override-channels --channel conda-forge "${@:3}" \
        "${packages[@]}" >/dev/null || return
    realpath "$prefix" >"$prefix/dev-origin"
    echo "${packages[*]}" >"$prefix/dev-conda-packages"
}

# The vendors' real compilers, which the tests run without a GPU.
install_gpu_compilers() {
    local name
    for name in test-cuda12 test-cuda13 test-rocm; do
        ensure_conda_packages "$deps/$name" "conda-$name"
    done
}

# ensure_python NAME [PIP OPTION...]: from the lists conda-NAME and pip-NAME
ensure_python() {
    local prefix=$deps/$1 packages wanted
    ensure_conda_packages "$prefix" "conda-$1"
    mapfile -t packages < <(packages_in "pip-$1")
    wanted="$(<"$prefix/dev-conda-packages") ${packages[*]}"
    stamp_is "$prefix/dev-pip-packages" "$wanted" && return
    say "Installing from PyPI into $prefix: ${packages[*]}"
    "$prefix/bin/python" -I -m pip install --quiet --only-binary :all: --root-user-action ignore \
        --no-warn-script-location "${@:2}" "${packages[@]}"
    echo "$wanted" >"$prefix/dev-pip-packages"
}

# The other engines, with the Python that tests and lints them.
install_peers() { ensure_python peers --no-deps; }

# The libraries whose networks the full tests export and import.
install_exporters() { ensure_python exporters; }

install_llama_cpp() { ensure_conda_packages "$deps/llama-cpp" conda-llama-cpp; }

# Makes lavapipe visible beside the machine's own Vulkan drivers.
add_software_vulkan() {
    local driver=$conda_prefix/share/vulkan/icd.d/lvp_icd.x86_64.json
    export VK_ADD_DRIVER_FILES=$driver${VK_ADD_DRIVER_FILES:+:$VK_ADD_DRIVER_FILES}
}

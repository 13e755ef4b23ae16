# shellcheck shell=bash
# ./dev gpu-bundle

install_bundle_tools() {
    local packages
    mapfile -t packages < <(packages_in apt-bundle)
    ensure_system_packages "$(command -v patchelf)" "${packages[@]}"
    install_llama_cpp
}

command_gpu-bundle() {
    (($# == 0)) || refuse "gpu-bundle takes no arguments"
    command_build tensordyno-cli tensordyno-runner tensordyno-operators tensordyno-steps
    prepare install_bundle_tools
    exec "${root:?}/packaging/bundle/pack.sh" "${build_dir:?}/bin" "$build_dir/packages/tensordyno-gpu-bundle.tar.xz"
}

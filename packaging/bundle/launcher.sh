#!/usr/bin/env bash
# Starts the program of this name in bin/. The environment is set here, so that nothing else on the machine sees it.
self=$(readlink -f "${BASH_SOURCE[0]}")
bundle=${self%/*}
# shellcheck source=packaging/bundle/environment.sh
source "$bundle/environment.sh"

add_pip_libraries
add_spare_libraries
add_nvidia_vulkan_driver /usr/local/nvidia
# A qt.conf would do the same, but Qt reads that without a lock, and crashes if two threads open their settings at once.
export QT_PLUGIN_PATH=$bundle/bin
exec "$bundle/bin/${self##*/}" "$@"

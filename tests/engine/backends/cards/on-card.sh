#!/usr/bin/env bash
# on-card.sh CARD PROGRAM [ARGUMENT...]: runs a program on the real Vulkan driver of a card that is not there. The driver
# lists the card and compiles for it, and nothing executes. "swiftshader" is no card, and does execute.
# INTEL_STAND_IN names the library that plays Intel's kernel driver.
set -euo pipefail

mesa=$(realpath -m "$(dirname "${BASH_SOURCE[0]}")/../../../../.deps/mesa")
libraries=$mesa/usr/lib/x86_64-linux-gnu
[[ -f $mesa/dev-packages ]] || { echo "Mesa is not unpacked; ./dev test does that." && exit 77; }

# The PCI id, subslices, execution units in each, and GiB of its own memory.
declare -A intel=([tiger-lake]="0x9a49 6 16 0" [arc-a770]="0x56a0 32 16 16" [arc-b580]="0xe20b 20 8 12"
    [lunar-lake]="0x64a0 8 8 0")

export CARD=$1 MESA_SHADER_CACHE_DISABLE=true VK_LOADER_LAYERS_DISABLE='~implicit~'
if [[ $CARD == swiftshader ]]; then
    preload=
    export VK_DRIVER_FILES=$mesa/usr/lib/chromium/vk_swiftshader_icd.json
elif [[ -v intel[$CARD] ]]; then
    preload=${INTEL_STAND_IN:?}
    export VK_DRIVER_FILES=$mesa/usr/share/vulkan/icd.d/intel_icd.json INTEL_CARD=${intel[$CARD]}
else
    preload=$libraries/libamdgpu_noop_drm_shim.so
    export VK_DRIVER_FILES=$mesa/usr/share/vulkan/icd.d/radeon_icd.json AMDGPU_GPU_ID=$CARD
fi
unset VK_ADD_DRIVER_FILES

# These drivers need a newer glibc than the machine may have, and so its loader.
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" --preload "$preload" "${@:2}"

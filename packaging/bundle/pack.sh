#!/usr/bin/env bash
# pack.sh PROGRAM_FOLDER ARCHIVE: packs the programs, their libraries and gpu-check. See docs/developers/gpu-bundle.md.
set -euo pipefail
shopt -s inherit_errexit

programs=$(realpath "$1")
archive=$(realpath --canonicalize-missing "$2")
limit_mib=${TENSORDYNO_BUNDLE_LIMIT_MIB:-56}
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
source "$root/packaging/dev/common.sh"
source "$root/packaging/linux/libraries.sh"

stage=$(mktemp --directory)
trap 'rm -rf "$stage"' EXIT
bundle=$stage/tensordyno-gpu-bundle

driver_support=(libEGL.so.1 libGL.so.1 libGLESv2.so.2 libOpenGL.so.0 libXext.so.6)

# place FILE DESTINATION RUNPATH
place() {
    install -D --strip "$1" "$2"
    patchelf --set-rpath "$3" "$2"
    use_private_spirv_tools "$2"
}

# A spare is used only where the machine's own is missing or too old, since drivers load it too: see environment.sh.
# add_library PATH lib|spare. The first of each name wins.
add_library() {
    local name=${1##*/} folder=$2
    [[ ! $name =~ $glibc_parts ]] || return 0
    case $name in
    libstdc++.so.6 | libgcc_s.so.1) folder=spare/libstdc++.so.6 ;;
    libz.so.1) folder=spare/$name ;;
    libSPIRV-Tools*) name=$(private_name "$name") ;;
    *) [[ $folder == lib ]] || folder=spare/$name ;;
    esac
    [[ ! -e $bundle/$folder/$name ]] || return 0
    place "$1" "$bundle/$folder/$name" "\$ORIGIN"
    case $name in
    libstdc++.so.6) basename "$(realpath "$1")" >"$bundle/$folder/version" ;;
    libtensordyno-*) patchelf --set-soname "$name" "$bundle/$folder/$name" ;;
    esac
}

# add_libraries_of lib|spare FILE...
add_libraries_of() {
    local libraries library
    libraries=$(libraries_of "${@:2}")
    while read -r library; do add_library "$library" "$1"; done <<<"$libraries"
}

add_programs() {
    local file sqlite_plugin modules=("$programs"/backends/{cpu,cuda,hip,vulkan}.so) # MPI's needs its own installation
    local executables=("$programs"/tensordyno-{runner,operators,steps,cli}) # the runner first: it has the newest C++ runtime
    sqlite_plugin=$(dirname "$(libraries_of "$programs/tensordyno-cli" | grep libQt6Sql)")/qt6/plugins/sqldrivers/libqsqlite.so
    for file in "${executables[@]}"; do place "$file" "$bundle/bin/${file##*/}" "\$ORIGIN/../lib"; done
    for file in "${modules[@]}"; do place "$file" "$bundle/bin/backends/${file##*/}" "\$ORIGIN/../../lib"; done
    place "$sqlite_plugin" "$bundle/bin/sqldrivers/libqsqlite.so" "\$ORIGIN/../../lib"
    add_libraries_of lib "${executables[@]}" "${modules[@]}" "$sqlite_plugin"
}

# With its Vulkan backend. Its BLAS backend would bring MKL along, so a library that registers none takes its place.
add_llama_bench() {
    local program=$root/.deps/llama-cpp/bin/llama-bench library
    place "$program" "$bundle/bin/llama-bench" "\$ORIGIN/../lib"
    c++ -shared -x c -o "$stage/libggml-blas.so.0" - <<<'void* ggml_backend_blas_reg(void) { return 0; }'
    add_library "$stage/libggml-blas.so.0" lib
    while read -r library; do add_library "$library" lib; done < <(libraries_of "$program" | grep -v /libmkl)
}

add_driver_support() {
    local name file
    for name in "${driver_support[@]}"; do
        file=$(c++ -print-file-name="$name")
        [[ -f $file ]] || fail "$name is missing."
        add_library "$file" spare
        add_libraries_of spare "$file"
    done
}

add_scripts() {
    local module program
    cp -r "$root"/tests/hardware/{gpu-check,parts} "$bundle/"
    cp "$root"/packaging/bundle/{environment.sh,nvidia_icd.json} "$bundle/"
    cp "$root/docs/developers/gpu-bundle.md" "$bundle/README.md"
    for program in tensordyno-{cli,operators,steps} llama-bench; do
        install "$root/packaging/bundle/launcher.sh" "$bundle/$program"
    done
    for module in bench_{generative,language} gpu_{peer,report,targets} library_models peer program standard_suite \
        tolerances torch_{convnets,device,opennmt,passes,tasks,timing,transformers} whisper_cpp; do
        install -D --mode 644 "$root/tests/peers/$module.py" "$bundle/peers/$module.py"
    done
}

describe_build() {
    local files revision checksum
    mapfile -t files < <(find "$bundle"/{bin,lib,spare} -type f ! -name version)
    revision=$(git -C "$root" describe --always --dirty 2>/dev/null || echo unknown)
    checksum=$(cd "$bundle" && find . -type f -exec sha256sum {} + | sort | sha256sum)
    echo "Build $revision (${checksum:0:8}), for glibc $(glibc_needed_by "${files[@]}") or later" >"$bundle/build.txt"
}

compress() {
    local bytes
    tar --create --directory "$stage" --owner 0 --group 0 --sort name "${bundle##*/}" | xz --threads 0 >"$stage/archive"
    bytes=$(stat --format %s "$stage/archive")
    ((bytes < limit_mib << 20)) || fail "the bundle takes $((bytes >> 20)) MiB, and must stay under $limit_mib MiB."
    install -D --mode 644 "$stage/archive" "$archive"
    say "$(<"$bundle/build.txt"): $((bytes >> 20)) MiB."
}

rm -f "$archive" # an older one must not pass for this one
say "Packing $archive"
add_programs
add_llama_bench
add_driver_support
add_scripts
describe_build
compress
echo "$archive"

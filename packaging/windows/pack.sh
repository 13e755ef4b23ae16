# shellcheck shell=bash
# The installer and the portable zip: one folder, with Qt and MinGW's runtime.

windows_build_dir=${root:?}/build-windows

build_for_windows() {
    build_windows_dependencies
    cmake -S "$root" -B "$windows_build_dir" -G Ninja --log-level WARNING -DCMAKE_BUILD_TYPE=Release \
        --toolchain "$root/packaging/windows/toolchain.cmake" -DCMAKE_CXX_FLAGS_RELEASE=-O2 \
        -DCMAKE_FIND_ROOT_PATH="${windows_prefix:?};${deps:?}/cuda-headers" -DCMAKE_PREFIX_PATH="$deps/cuda-headers" \
        -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
    cmake --build "$windows_build_dir"
}

# Nothing for a library of Windows' own, or of the graphics driver's.
find_dll() {
    local file
    for file in "$windows_prefix/bin/$1" "$("${mingw:?}-g++-posix" -print-file-name="$1")"; do
        if [[ $file == /* && -f $file ]]; then echo "$file" && return; fi
    done
}

add_dlls_of() {
    local name file
    for name in $("$mingw-objdump" -p "$@" | sed -n 's/^\tDLL Name: //p' | sort --unique); do
        file=$(find_dll "$name")
        [[ -n $file && ! -e ${folder:?}/$name ]] || continue
        "$mingw-strip" "$file" -o "$folder/$name"
        add_dlls_of "$folder/$name"
    done
}

# A call that openmp_runtime.cpp lacks would go to libgomp, which knows nothing of its threads.
require_one_openmp_runtime() {
    local imports
    imports=$("$mingw-objdump" -p "$folder/backends/cpu.dll")
    [[ $imports != *libgomp* ]] || fail "cpu.dll calls libgomp. Add that call to engine/backends/cpu/openmp_runtime.cpp."
}

lay_out_folder() {
    local plugin name
    cmake --install "$windows_build_dir" --prefix "$folder" --strip >/dev/null
    require_one_openmp_runtime
    for plugin in platforms/qwindows.dll sqldrivers/qsqlite.dll; do
        mkdir -p "$folder/${plugin%/*}"
        "$mingw-strip" "$windows_prefix/plugins/$plugin" -o "$folder/$plugin"
    done
    add_dlls_of "$folder"/*.exe "$folder"/*/*.dll
    cp -r "$windows_prefix/share/licences" "$folder/"
    for name in gcc-mingw-w64-base mingw-w64-common fonts-dejavu-core nsis; do
        cp "/usr/share/doc/$name/copyright" "$folder/licences/$name.txt"
    done
    [[ -z ${edition?} ]] || add_nvidia_wheels "$folder/nvidia" "$folder/licences" win_amd64
    index_licences "$folder/licences"
}

# The uninstaller removes what was installed by name, since the user may have chosen a folder with other things in it.
list_removals() {
    # shellcheck disable=SC2016 # NSIS expands it
    find "$folder" -mindepth 1 -depth \( -type d -printf RMDir -o -printf Delete \) -printf ' "$INSTDIR/%P"\n' | tr / '\134'
}

pack_windows() {
    local name=${package_name:?}-windows-x64
    local folder=${stage:?}/$name
    say "Packing for Windows."
    lay_out_folder
    (cd "$stage" && zip --quiet --recurse-paths "$name.zip" "$name")
    list_removals >"$stage/removals.nsh"
    makensis -V2 -WX -DVERSION="${version:?}" -DFOLDER="$folder" -DREMOVALS="$stage/removals.nsh" \
        -DICON="$root/resources/icons/tensordyno.ico" -DOUTPUT="$stage/$name-setup.exe" \
        "$root/packaging/windows/installer.nsi"
    mv "$stage/$name"{.zip,-setup.exe} "${packages_dir:?}/"
}

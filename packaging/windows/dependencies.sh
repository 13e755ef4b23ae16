# shellcheck shell=bash
# The libraries for Windows, cross-built from Debian's source packages into a cache that all checkouts share.
#
# A recipe is a function build_NAME, which starts in an empty folder. It runs again only when its text changes.

windows_cache=${XDG_CACHE_HOME:-$HOME/.cache}/tensordyno-windows
windows_prefix=$windows_cache/prefix
mingw=x86_64-w64-mingw32

source_apt() {
    local state=$windows_cache/apt
    apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" "$@"
}

# A list of our own, on the machine's mirror, leaves its apt as it is.
update_source_list() {
    local mirror release
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
    [[ -n $mirror ]] || fail "apt knows no mirror of Debian 12. Run: sudo apt-get update"
    mkdir -p "$windows_cache/apt/lists/partial"
    for release in bookworm trixie; do
        echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main"
    done >"$windows_cache/apt/sources.list"
    source_apt update
}

keep_licence() { install -D --mode 644 "$2" "$windows_prefix/share/licences/$1.txt"; }

# unpack PACKAGE RELEASE [OPTION...]: into the folder "source", with Debian's patches
unpack() {
    source_apt source --only-source --download-only "$1/$2"
    dpkg-source "${@:3}" --extract ./*.dsc source
    keep_licence "$1" source/debian/copyright
}

# cross_build FOLDER [CMAKE OPTION...]
# -O1 builds sooner, and nothing that is timed depends on it: oneDNN generates its kernels at run time.
cross_build() {
    cmake -S "$1" -B build -G Ninja --toolchain "${root:?}/packaging/windows/toolchain.cmake" \
        -DCMAKE_FIND_ROOT_PATH="$windows_prefix" -DCMAKE_INSTALL_PREFIX="$windows_prefix" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG" -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "${@:2}"
    cmake --build build --target install
}

# These are the same for every system.
build_headers() {
    local package file
    for package in nlohmann-json3-dev libcli11-dev; do
        dpkg --listfiles "$package" | grep -E '^/usr/(include|(share|lib)/cmake)/' | while read -r file; do
            [[ -d $file ]] || install -D --mode 644 "$file" "$windows_prefix/${file#/usr/}"
        done
        keep_licence "${package%-dev}" "/usr/share/doc/$package/copyright"
    done
}

# Every graphics driver installs vulkan-1.dll, so only an import library is needed.
build_vulkan() {
    mkdir -p "$windows_prefix"/{include,lib}
    cp -r "${conda_prefix:?}"/include/{vulkan,vk_video} "$windows_prefix/include/"
    { echo EXPORTS && grep -oP 'VKAPI_CALL \Kvk\w+' "$conda_prefix/include/vulkan/vulkan_core.h"; } >vulkan.def
    $mingw-dlltool --input-def vulkan.def --dllname vulkan-1.dll --output-lib "$windows_prefix/lib/libvulkan-1.dll.a"
}

build_fmt() {
    unpack fmtlib bookworm
    cross_build source -DFMT_DOC=OFF -DFMT_TEST=OFF
}

build_highway() {
    unpack highway bookworm
    cross_build source -DHWY_ENABLE_CONTRIB=OFF -DHWY_ENABLE_EXAMPLES=OFF -DHWY_ENABLE_TESTS=OFF
    cp -r source/hwy/contrib "$windows_prefix/include/hwy/" # its mathematics is all in headers
}

build_nettle() {
    unpack nettle bookworm
    source/configure --host $mingw CC=$mingw-gcc-posix --prefix "$windows_prefix" --disable-shared \
        --disable-public-key --disable-documentation
    make --jobs "$(nproc)" install-headers install-static
}

build_protobuf() {
    unpack protobuf bookworm
    cross_build source -Dprotobuf_BUILD_TESTS=OFF -Dprotobuf_BUILD_PROTOC_BINARIES=OFF -Dprotobuf_WITH_ZLIB=OFF
}

build_onnx() {
    cross_build "$root/packaging/windows/onnx"
    keep_licence onnx /usr/share/doc/libonnx-dev/copyright
}

# Debian 12's predates cooperative matrices.
build_glslang() {
    unpack glslang trixie --skip-patches # they ask for SPIRV-Tools
    cross_build source -DENABLE_OPT=OFF -DENABLE_HLSL=OFF -DENABLE_GLSLANG_BINARIES=OFF -DENABLE_SPVREMAPPER=OFF \
        -DGLSLANG_TESTS=OFF -DBUILD_EXTERNAL=OFF
}

# For the operator table; it is in no package.
build_googletest() {
    unpack googletest bookworm
    rm "$windows_prefix/share/licences/googletest.txt"
    cross_build source
}

# Debian strips Qt's own copy.
build_sqlite() {
    unpack sqlite3 bookworm
    source/configure
    make sqlite3.c
    $mingw-gcc-posix -O2 -DSQLITE_ENABLE_COLUMN_METADATA -c sqlite3.c
    $mingw-ar rcs "$windows_prefix/lib/libsqlite3.a" sqlite3.o
    cp sqlite3.h "$windows_prefix/include/"
}

# Tablets are off because Debian strips wintab.h.
build_qt() {
    local unused=(concurrent dbus gif jpeg network printer sql_odbc tabletevent testlib textodfwriter xml)
    unused=("${unused[@]/#/-DFEATURE_}")
    unpack qt6-base bookworm
    # Qt 6.4 forgets on Windows that printers can be off; and one platform plug-in is enough.
    sed -i 's/PrintSupport CONDITION WIN32$/& AND QT_FEATURE_printer/' source/src/printsupport/CMakeLists.txt
    sed -i '/add_subdirectory(direct2d)/d' source/src/plugins/platforms/CMakeLists.txt
    cross_build source -DBUILD_SHARED_LIBS=ON -DINPUT_opengl=no -DFEATURE_vulkan=OFF -DFEATURE_system_sqlite=ON \
        "${unused[@]/%/=OFF}"
}

build_qtsvg() {
    unpack qt6-svg bookworm
    cross_build source -DBUILD_SHARED_LIBS=ON
}

build_qcustomplot() {
    unpack qcustomplot bookworm
    cross_build source -DUSE_QT_VERSION=6
}

build_onednn() {
    unpack onednn trixie --skip-patches # they ask for spdlog
    # Left alone, it would compile the primitives that are turned off, and parse its assembler 200 times.
    find source/src/cpu -regextype egrep -name '*.cpp' ! -name '*_list.cpp' ! -name rnn_utils.cpp \
        -regex '.*(lrn|normalization|pool|prelu|resampling|rnn|shuffle|softmax).*' -delete
    echo 'target_precompile_headers(dnnl_cpu_x64 PRIVATE jit_generator.hpp)' >>source/src/cpu/x64/CMakeLists.txt
    cross_build source -DONEDNN_LIBRARY_TYPE=STATIC -DONEDNN_BUILD_GRAPH=OFF \
        -DONEDNN_ENABLE_PRIMITIVE="CONVOLUTION;MATMUL;REORDER" -DONEDNN_BUILD_TESTS=OFF -DONEDNN_BUILD_EXAMPLES=OFF \
        -DONEDNN_ENABLE_JIT_PROFILING=OFF -DONEDNN_ENABLE_ITT_TASKS=OFF
}

run_recipe() {
    local work=$windows_cache/work log=$windows_cache/$1.log
    say "Building $1 for Windows, once. Its output goes to $log"
    rm -rf "$work" && mkdir "$work"
    # As a job, since bash ignores errors inside anything whose result is tested.
    (cd "$work" && "build_$1") >"$log" 2>&1 &
    wait $! || { tail -n 30 "$log" && fail "$1 could not be built."; }
    rm -rf "$work"
}

build_windows_dependencies() {
    local name recipe has_list=false
    mkdir -p "$windows_prefix"
    exec 8>"$windows_cache/lock" && flock 8
    for name in headers vulkan fmt highway nettle protobuf onnx glslang googletest sqlite qt qtsvg qcustomplot onednn; do
        recipe=$(declare -f "build_$name")
        stamp_is "$windows_cache/$name.stamp" "$recipe" && continue
        $has_list || update_source_list
        has_list=true
        run_recipe "$name"
        echo "$recipe" >"$windows_cache/$name.stamp"
    done
}

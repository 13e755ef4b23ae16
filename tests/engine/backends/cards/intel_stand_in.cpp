// Preloaded, it plays the i915 kernel driver of one Intel card, so that Mesa lists the card and compiles for it. It
// executes nothing. Debian has such a library only for AMD's cards.
//   INTEL_CARD  "PCI-ID SUBSLICES UNITS GIB", as in "0x56a0 32 16 16"
#include <dlfcn.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <xf86drm.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>

namespace {

constexpr std::string_view node = "/dev/dri/renderD128";
constexpr int revision = 8;
constexpr unsigned pageShift = 21;  // a buffer's handle is its first such page in the store

struct Card {
    int id = 0;
    int subslices = 0;
    int units = 0;
    int gib = 0;
};

Card card() {
    Card read;
    const char* setting = std::getenv("INTEL_CARD");
    std::istringstream(setting == nullptr ? "" : setting) >> std::hex >> read.id >> std::dec >> read.subslices >>
        read.units >> read.gib;
    return read;
}

template <class Function>
Function* original(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// A sparse file that stands for the device, and holds its buffers.
int store() {
    static const int file = [] {
        const int created = memfd_create("card", MFD_CLOEXEC);
        return ftruncate(created, off_t{1} << 44) == 0 ? created : -1;
    }();
    return file;
}

bool isStore(int file) {
    struct stat given{};
    struct stat own{};
    return fstat(file, &given) == 0 && fstat(store(), &own) == 0 && given.st_dev == own.st_dev &&
           given.st_ino == own.st_ino;
}

drmDevicePtr device() {
    static std::string path(node);
    static std::array<char*, DRM_NODE_MAX> nodes{&path[path.size()], nullptr, path.data()};
    static drmPciBusInfo bus{.bus = 3};
    static drmPciDeviceInfo model{
        .vendor_id = 0x8086, .device_id = static_cast<std::uint16_t>(card().id), .revision_id = revision};
    static drmDevice only{nodes.data(), 1 << DRM_NODE_RENDER, DRM_BUS_PCI, {.pci = &bus}, {.pci = &model}};
    return &only;
}

// These three fill in an answer, and return its size.
std::size_t describe(drm_i915_query_topology_info& topology) {
    const Card own = card();
    const int maskBytes = (own.subslices + 7) / 8;
    topology.max_slices = topology.subslice_offset = 1;
    topology.max_subslices = own.subslices;
    topology.max_eus_per_subslice = own.units;
    topology.subslice_stride = maskBytes;
    topology.eu_offset = 1 + maskBytes;
    topology.eu_stride = (own.units + 7) / 8;
    topology.data[0] = 1;
    for (int subslice = 0; subslice < own.subslices; ++subslice) topology.data[1 + subslice / 8] |= 1 << subslice % 8;
    const std::size_t unitBytes = std::size_t{topology.eu_stride} * own.subslices;
    std::memset(topology.data + topology.eu_offset, 0xff, unitBytes);
    return sizeof topology + topology.eu_offset + unitBytes;
}

std::size_t describe(drm_i915_query_engine_info& engines) {
    engines.num_engines = 1;  // of class 0, which renders
    return sizeof engines + sizeof engines.engines[0];
}

std::size_t describe(drm_i915_query_memory_regions& memory) {
    memory.num_regions = card().gib > 0 ? 2 : 1;
    for (unsigned index = 0; index < memory.num_regions; ++index) {
        drm_i915_memory_region_info& region = memory.regions[index];
        region.region.memory_class = index;
        region.probed_size = region.unallocated_size = region.probed_cpu_visible_size =
            region.unallocated_cpu_visible_size =
                index == 0 ? get_phys_pages() * getpagesize() : long{card().gib} << 30;
    }
    return sizeof memory + memory.num_regions * sizeof memory.regions[0];
}

template <class Answer>
void answerWith(drm_i915_query_item& item) {
    alignas(Answer) std::array<char, 1024> bytes{};
    const std::size_t size = describe(*reinterpret_cast<Answer*>(bytes.data()));
    if (item.length > 0) std::memcpy(reinterpret_cast<void*>(item.data_ptr), bytes.data(), size);
    item.length = static_cast<int>(size);
}

void answer(drm_i915_query& query) {
    for (unsigned index = 0; index < query.num_items; ++index) {
        drm_i915_query_item& item = reinterpret_cast<drm_i915_query_item*>(query.items_ptr)[index];
        switch (item.query_id) {
            case DRM_I915_QUERY_TOPOLOGY_INFO:
            case DRM_I915_QUERY_GEOMETRY_SUBSLICES: answerWith<drm_i915_query_topology_info>(item); break;
            case DRM_I915_QUERY_ENGINE_INFO: answerWith<drm_i915_query_engine_info>(item); break;
            case DRM_I915_QUERY_MEMORY_REGIONS: answerWith<drm_i915_query_memory_regions>(item); break;
            default: item.length = -EINVAL;
        }
    }
}

int answer(drm_i915_getparam& question) {
    constexpr int protectedContent = 58;
    switch (question.param) {
        case I915_PARAM_CHIPSET_ID: *question.value = card().id; return 0;
        case I915_PARAM_REVISION: *question.value = revision; return 0;
        case I915_PARAM_CS_TIMESTAMP_FREQUENCY: *question.value = 19'200'000; return 0;
        case I915_PARAM_MMAP_GTT_VERSION: *question.value = 5; return 0;
        case I915_PARAM_PERF_REVISION:
        case protectedContent: errno = ENODEV; return -1;
        default: *question.value = 1; return 0;
    }
}

void answer(drm_version& version) {
    if (version.name != nullptr) std::memcpy(version.name, "i915", 4);
    if (version.date != nullptr) *version.date = *version.desc = '0';
    version.name_len = 4;
    version.date_len = version.desc_len = 1;
}

void answer(drm_i915_gem_create& buffer) {
    static std::atomic<std::uint32_t> nextPage = 1;
    buffer.handle = nextPage.fetch_add(static_cast<std::uint32_t>((buffer.size >> pageShift) + 1));
}

void answer(drm_i915_gem_mmap_offset& mapping) { mapping.offset = std::uint64_t{mapping.handle} << pageShift; }

void answer(drm_i915_gem_context_param& question) {
    question.value = question.param == I915_CONTEXT_PARAM_GTT_SIZE ? std::uint64_t{1} << 48U : 0;
}

int control(unsigned long request, void* data) {
    static std::atomic<std::uint32_t> nextName = 1;
    switch (_IOC_NR(request)) {
        case _IOC_NR(DRM_IOCTL_VERSION): answer(*static_cast<drm_version*>(data)); break;
        case _IOC_NR(DRM_IOCTL_GET_CAP): static_cast<drm_get_cap*>(data)->value = 1; break;
        case _IOC_NR(DRM_IOCTL_SYNCOBJ_CREATE):
        case _IOC_NR(DRM_IOCTL_I915_GEM_CONTEXT_CREATE): *static_cast<std::uint32_t*>(data) = nextName++; break;
        case _IOC_NR(DRM_IOCTL_I915_GEM_VM_CREATE):
            static_cast<drm_i915_gem_vm_control*>(data)->vm_id = nextName++;
            break;
        case _IOC_NR(DRM_IOCTL_I915_GETPARAM): return answer(*static_cast<drm_i915_getparam*>(data));
        case _IOC_NR(DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM):
            answer(*static_cast<drm_i915_gem_context_param*>(data));
            break;
        case _IOC_NR(DRM_IOCTL_I915_GEM_GET_APERTURE):
            static_cast<drm_i915_gem_get_aperture*>(data)->aper_size = std::uint64_t{1} << 32U;
            break;
        case _IOC_NR(DRM_IOCTL_I915_GEM_CREATE):
        case _IOC_NR(DRM_IOCTL_I915_GEM_CREATE_EXT): answer(*static_cast<drm_i915_gem_create*>(data)); break;
        case _IOC_NR(DRM_IOCTL_I915_GEM_MMAP_OFFSET): answer(*static_cast<drm_i915_gem_mmap_offset*>(data)); break;
        case _IOC_NR(DRM_IOCTL_I915_QUERY): answer(*static_cast<drm_i915_query*>(data)); break;
        default: break;
    }
    return 0;
}

int openFile(const char* path, int flags, mode_t mode) {
    return path == node ? dup(store()) : original<decltype(open64)>("open64")(path, flags, mode);
}

}  // namespace

// NOLINTBEGIN(readability-*, bugprone-reserved-identifier, cert-*, modernize-avoid-variadic-functions): glibc's and
// libdrm's
extern "C" {

int open64(const char* path, int flags, ...) {
    va_list more;
    va_start(more, flags);
    const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(more, mode_t) : 0;
    va_end(more);
    return openFile(path, flags, mode);
}

int __open64_2(const char* path, int flags) { return openFile(path, flags, 0); }

int stat64(const char* path, struct stat64* status) noexcept {
    if (path != node) return original<int(const char*, struct stat64*)>("stat64")(path, status);
    *status = {.st_mode = S_IFCHR | 0666, .st_rdev = makedev(226, 128)};
    return 0;
}

int ioctl(int file, unsigned long request, ...) noexcept {
    va_list more;
    va_start(more, request);
    void* data = va_arg(more, void*);
    va_end(more);
    if (_IOC_TYPE(request) == DRM_IOCTL_BASE && isStore(file)) return control(request, data);
    return original<int(int, unsigned long, ...)>("ioctl")(file, request, data);
}

int drmGetDevices2(uint32_t /*flags*/, drmDevicePtr* list, int /*room*/) {
    if (list != nullptr) *list = device();
    return 1;
}

int drmGetDevice2(int /*file*/, uint32_t /*flags*/, drmDevicePtr* found) {
    *found = device();
    return 0;
}

void drmFreeDevices(drmDevicePtr* /*list*/, int /*count*/) {}
void drmFreeDevice(drmDevicePtr* /*device*/) {}
}
// NOLINTEND(readability-*, bugprone-reserved-identifier, cert-*, modernize-avoid-variadic-functions)

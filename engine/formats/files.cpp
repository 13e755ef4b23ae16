#include "engine/formats/files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>

#include "engine/core/names.h"
#include "engine/system/platform.h"

namespace tensordyno {
namespace {

struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view verdict;
};

constexpr auto foreignFiles = std::to_array<Signature>({
    {0, "version https://git-lfs", "it is a Git LFS pointer; fetch the model with 'git lfs pull'"},
    {0, "<!doctype html", "it is a web page; download the raw file"},
    {0, "<html", "it is a web page; download the raw file"},
    {0, "pk\x03\x04", "it is a zip archive, as PyTorch and Keras save; export the model to ONNX"},
    {0, "\x80\x02", "it is a Python pickle; export the model to ONNX"},
    {0, "\x89hdf", "it is an HDF5 file, as Keras saves; convert it to ONNX"},
    {0, "\x1f\x8b", "it is compressed; unpack it"},
    {4, "ortm", "it is in ONNX Runtime's own format; use the .onnx file that it was converted from"},
    {4, "tfl3", "it is a TensorFlow Lite file; convert it to ONNX"},
    {0, "\xff\xfe", "it is text in UTF-16; save it as UTF-8"},
});

}  // namespace

FileStamp::FileStamp(std::filesystem::path file) : file_(std::move(file)) {
    std::error_code missing;
    size_ = std::filesystem::file_size(file_, missing);
    written_ = std::filesystem::last_write_time(file_, missing);
}

SharedBytes openFile(const std::filesystem::path& file) {
    try {
        const std::uintmax_t size = std::filesystem::file_size(file);
        if (size == 0) return {};
        const std::shared_ptr<const std::byte> pages = mapFile(file, size);
        return {{pages.get(), size}, pages};
    } catch (const std::system_error& error) {
        throw std::invalid_argument("it cannot be read: " + error.code().message());
    }
}

SharedBytes openModelFile(const std::filesystem::path& file, Index mostBytes) {
    SharedBytes contents = openFile(file);
    const Index size = std::ssize(contents.bytes);
    if (size == 0) throw std::invalid_argument("it is empty");
    const std::string start = lowercase(std::string(textOf(contents.bytes).substr(0, 64)));
    for (const auto& [offset, bytes, verdict] : foreignFiles) {
        if (start.find(bytes) == offset) throw std::invalid_argument(std::string(verdict));
    }
    if (size > mostBytes)
        throw std::invalid_argument(
            fmt::format("it has {}, and the limit is {}", formatBytes(size), formatBytes(mostBytes)));
    return contents;
}

Sha256::Sha256() : state_(std::make_shared<sha256_ctx>()) { sha256_init(state_.get()); }

void Sha256::add(std::string_view bytes) {
    sha256_update(state_.get(), bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
}

std::string Sha256::finish() {
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
    sha256_digest(state_.get(), digest.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string printable(std::string_view name) {
    constexpr std::size_t longest = 120;
    std::string text =
        name.size() > longest ? "..." + std::string(name.substr(name.size() - longest)) : std::string(name);
    std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return text;
}

std::string listOf(std::vector<std::string> items) {
    constexpr std::size_t most = 100;
    const std::string rest = items.size() > most ? fmt::format(" and {} more", items.size() - most) : "";
    items.resize(std::min(items.size(), most));
    return fmt::format("{}{}", fmt::join(items, ", "), rest);
}

Fill fillFrom(const SharedBytes& stored, const Layout& layout) {
    const auto view = std::make_shared<const HostTensor>(HostTensor::viewing(layout, stored));
    return {.given = [view](Index row, Index channel) { return view->at(row, channel); },
            .stored = stored,
            .storedType = layout.type};
}

}  // namespace tensordyno

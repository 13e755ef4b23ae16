#include "engine/system/files.h"

#include <cerrno>
#include <fstream>
#include <random>
#include <sstream>

namespace tensordyno {

std::string readFile(const std::filesystem::path& file) {
    std::ostringstream text;
    text << std::ifstream(file, std::ios::binary).rdbuf();
    return std::move(text).str();
}

void replaceFile(const std::filesystem::path& file, const std::function<void(std::ostream&)>& write) {
    std::filesystem::create_directories(file.parent_path());
    std::filesystem::path draft = file;
    draft += "." + std::to_string(std::random_device()());
    std::ofstream stream(draft, std::ios::binary);
    write(stream);
    stream.close();
    std::error_code error(errno, std::generic_category());
    if (stream) std::filesystem::rename(draft, file, error);
    if (stream && !error) return;
    std::error_code ignored;
    std::filesystem::remove(draft, ignored);
    throw std::filesystem::filesystem_error("cannot write", file, error);
}

}  // namespace tensordyno

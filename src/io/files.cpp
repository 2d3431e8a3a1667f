#include "src/io/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "base/error.hpp"

namespace fluxwalk {
namespace {

namespace fs = std::filesystem;

std::string cannot_write(const fs::path& path, int code) {
  return fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(code));
}

}  // namespace

fs::path beside(const fs::path& path, const char* suffix) { return path.string() + suffix; }

fs::path output_path(const fs::path& path, const std::vector<fs::path>& inputs) {
  fs::path target = fs::is_symlink(path) ? fs::weakly_canonical(path) : path;
  if (!target.has_filename() || (fs::exists(target) && !fs::is_regular_file(target))) {
    throw InputError(
        fmt::format("the output {} is a folder or a device; name a file", path.string()));
  }
  const fs::path folder = fs::absolute(target).parent_path();
  if (!fs::is_directory(folder))
    throw InputError(
        fmt::format("the folder of the output {} does not exist; make it first", path.string()));
  for (const fs::path& input : inputs) {
    std::error_code missing;
    const bool slice =
        target.extension().string().starts_with(".tif") && fs::equivalent(folder, input, missing);
    for (const char* suffix : {"", ".partial", ".checkpoint", ".lock"}) {
      if (slice || fs::equivalent(beside(target, suffix), input, missing)) {
        throw InputError(
            fmt::format("the output {} would overwrite the input {}; choose another name",
                        path.string(), input.string()));
      }
    }
  }
  return target;
}

void sync_file(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int code = descriptor >= 0 && fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (code != 0) throw RunError(cannot_write(path, code));
}

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  const fs::path partial = beside(path, ".partial");
  try {
    fs::remove(partial);
    write(partial);
    sync_file(partial);
    fs::rename(partial, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw;
  }
}

void replace_text_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  replace_file(path, [&](const fs::path& partial) {
    std::ofstream file(partial, std::ios::binary);
    write(file);
    file.close();
    if (!file) throw RunError(cannot_write(path, errno));
  });
}

OutputLock::OutputLock(const fs::path& output) : path_(beside(output, ".lock")) {
  // The holder removes the file as it lets go, so a lock on a file without a name is no lock.
  for (struct stat status{}; status.st_nlink == 0; fstat(descriptor_, &status)) {
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) {
      if (errno == ENOSPC || errno == EDQUOT) throw RunError(cannot_write(output, errno));
      throw InputError(cannot_write(output, errno));
    }
    // Some cluster file systems have no locks; the run then goes on without one.
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(descriptor_);
      throw InputError(
          fmt::format("{} is in use: another fluxwalk is writing it; wait for that, or choose "
                      "another output with -o",
                      output.string()));
    }
  }
}

OutputLock::~OutputLock() {
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace fluxwalk

// A library to preload, which stands in for file systems that a test cannot set up.
//   FAULTY_DISK_LOG=FILE  records each rename, and each path that is synced
//   FAULTY_DISK_FULL=END  makes the disk full for a file whose name ends so, once the same name
//                         without ".partial" exists
//   FAULTY_DISK_NO_LOCKS  grants every lock, as one machine does that cannot see another's

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

template <class... Arguments>
long call_real(const char* name, Arguments... arguments) {
  return reinterpret_cast<long (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

std::filesystem::path path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

void record(const char* action, const std::filesystem::path& path) {
  if (const char* log = std::getenv("FAULTY_DISK_LOG"))
    std::ofstream(log, std::ios::app)
        << action << ' ' << std::filesystem::absolute(path).string() << '\n';
}

bool is_full_for(int descriptor) {
  const char* ending = std::getenv("FAULTY_DISK_FULL");
  if (ending == nullptr) return false;
  std::filesystem::path path = path_of(descriptor);
  return path.string().ends_with(ending) && std::filesystem::exists(path.replace_extension());
}

}  // namespace

extern "C" {

int fsync(int descriptor) {
  record("sync", path_of(descriptor));
  return static_cast<int>(call_real("fsync", descriptor));
}

int rename(const char* from, const char* to) noexcept {
  record("rename", to);
  return static_cast<int>(call_real("rename", from, to));
}

int flock(int descriptor, int operation) noexcept {
  return std::getenv("FAULTY_DISK_NO_LOCKS") != nullptr
             ? 0
             : static_cast<int>(call_real("flock", descriptor, operation));
}

ssize_t write(int descriptor, const void* bytes, std::size_t count) {
  if (!is_full_for(descriptor)) return call_real("write", descriptor, bytes, count);
  errno = ENOSPC;
  return -1;
}
}

#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <vector>

#include "src/io/launch.hpp"

namespace fluxwalk {

/// The path with `suffix` added to its name.
std::filesystem::path beside(const std::filesystem::path& path, const char* suffix);

/// What a link leads to in the end, even if that does not exist yet. Any other path stays as it is.
std::filesystem::path follow_links(const std::filesystem::path& path);

/// Where to write a file that the user named, with links resolved. Throws an `InputError` if it is
/// not a place for a file, or if writing there would harm one of the `inputs`.
std::filesystem::path output_path(const std::filesystem::path& path,
                                  const std::vector<std::filesystem::path>& inputs);

/// Waits until the file is on the disk.
void sync_file(const std::filesystem::path& path);

/// Throws a `RunError` with the system's own cause, which the standard library's copy loses.
void copy_contents(const std::filesystem::path& from, const std::filesystem::path& to);

/// Has `write` make a file under another name, and then puts it in the place of `path` in one
/// step. That survives the loss of the machine too.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path&)>& write);

void replace_text_file(const std::filesystem::path& path,
                       const std::function<void(std::ostream&)>& write);

/// Keeps other programs from writing one output. The lock ends with the process.
class OutputLock {
 public:
  /// Throws an `InputError` if another program holds it. The tasks of one step also exclude one
  /// another where a lock holds only on its own machine, by naming themselves in the lock's file.
  OutputLock(const std::filesystem::path& output, const Launch& task);
  OutputLock(const OutputLock&) = delete;
  OutputLock& operator=(const OutputLock&) = delete;
  ~OutputLock();

 private:
  [[nodiscard]] bool is_first_claim(const Launch& task) const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace fluxwalk

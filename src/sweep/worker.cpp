#include "src/sweep/worker.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "base/error.hpp"

namespace fluxwalk {

void wait_for(const std::vector<const SweepWorker*>& workers) {
  std::vector<pollfd> watched;
  int milliseconds = 100;
  for (const SweepWorker* worker : workers) {
    if (worker == nullptr || worker->descriptor() < 0) {
      milliseconds = 1;
    } else {
      watched.push_back({worker->descriptor(), POLLIN, 0});
    }
  }
  ::poll(watched.data(), watched.size(), milliseconds);
}

void WorkerProcess::spawn() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw RunError("cannot start a worker: " + std::generic_category().message(errno));
  }
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::vector<char*> words{program.data()};
  for (std::string& argument : arguments_) words.push_back(argument.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO})
    posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  const int code =
      posix_spawn(&process_, program.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  socket_ = ends[0];
  if (code != 0) {
    process_ = -1;
    throw RunError("cannot start a worker: " + std::generic_category().message(code));
  }
}

int WorkerProcess::retire() {
  int status = 0;
  if (socket_ >= 0) close(std::exchange(socket_, -1));
  while (process_ > 0 && waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  process_ = -1;
  received_.clear();
  return status;
}

void WorkerProcess::start(const Row& task) {
  if (process_ < 0) spawn();
  const std::string line = to_json_line(task);
  send(socket_, line.data(), line.size(), MSG_NOSIGNAL);  // If it has died, `poll` says so.
}

std::optional<Row> WorkerProcess::poll() {
  while (!received_.ends_with('\n')) {
    std::array<char, 4096> buffer{};
    const ssize_t count = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
    if (count <= 0) {
      const int status = retire();
      return failure(WIFSIGNALED(status)
                         ? fmt::format("its worker was killed by signal {}", WTERMSIG(status))
                         : fmt::format("its worker ended with status {}", WEXITSTATUS(status)),
                     "died");
    }
    received_.append(buffer.data(), static_cast<std::size_t>(count));
  }
  Row outcome = from_json_line(std::exchange(received_, ""));
  // A fault on a GPU spoils the whole process.
  if (outcome.number("gpu_fault") == 1 || outcome.text("status") == "unusable") retire();
  return outcome;
}

void WorkerProcess::stop() {
  if (process_ > 0) kill(process_, SIGTERM);
}

}  // namespace fluxwalk

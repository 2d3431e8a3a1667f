#include "src/sweep/cluster.hpp"

#include <fmt/format.h>
#include <mpi.h>

#include <cmath>
#include <set>
#include <span>

#include "base/error.hpp"
#include "base/stop_token.hpp"

namespace fluxwalk {
namespace {

void send_row(const Row& row, int rank) {
  const std::string line = to_json_line(row);
  MPI_Send(line.data(), static_cast<int>(line.size()), MPI_CHAR, rank, 0, MPI_COMM_WORLD);
}

/// Never blocks, because a blocked rank would spin on a core that its worker needs.
std::optional<Row> receive_row(int rank) {
  int waiting = 0;
  MPI_Status status;
  MPI_Iprobe(rank, 0, MPI_COMM_WORLD, &waiting, &status);
  if (waiting == 0) return std::nullopt;
  int size = 0;
  MPI_Get_count(&status, MPI_CHAR, &size);
  std::string line(static_cast<std::size_t>(size), ' ');
  MPI_Recv(line.data(), size, MPI_CHAR, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return from_json_line(line);
}

class Follower : public SweepWorker {
 public:
  explicit Follower(int rank) : SweepWorker(fmt::format("rank {}", rank)), rank_(rank) {}
  void start(const Row& task) override { send_row(task, rank_); }
  std::optional<Row> poll() override { return receive_row(rank_); }

 private:
  int rank_;
};

}  // namespace

bool Cluster::available() { return true; }

Cluster::Cluster(const std::string& folder, std::uint32_t work) {
  int provided = 0;
  int size = 1;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank_);
  MPI_Comm_size(machine, &local_size_);
  MPI_Comm_free(&machine);

  using Aim = std::array<std::uint64_t, 2>;
  const Aim own{std::hash<std::string>()(folder), work};
  std::vector<Aim> all(static_cast<std::size_t>(size));
  MPI_Allgather(own.data(), 2, MPI_UINT64_T, all.data(), 2, MPI_UINT64_T, MPI_COMM_WORLD);
  std::set<std::uint64_t> cases;
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank][0] != own[0]) continue;
    members_.push_back(static_cast<int>(rank));
    if (all[rank][1] != 0) cases.insert(all[rank][1]);
  }
  if (cases.size() > 1) {
    MPI_Finalize();
    throw InputError(
        fmt::format("ranks with different cases or settings are aimed at the folder {}; give each "
                    "sweep a folder of its own with -o",
                    folder));
  }
}

/// The leader dismisses each follower with the exit status, and an empty row is its last word.
Cluster::~Cluster() {
  const std::span<const int> others = leads() ? std::span(members_).subspan(1) : std::span<int>();
  for (const int rank : others) send_row({{{"exit_status", std::int64_t{exit_status}}}}, rank);
  for (const int rank : others) {
    for (std::optional<Row> row; !(row = receive_row(rank)) || !row->cells.empty();)
      wait_for({nullptr});
  }
  if (!leads()) send_row({}, members_[0]);
  MPI_Finalize();
}

SweepWorkers Cluster::followers() const {
  SweepWorkers workers;
  for (const int rank : std::span(members_).subspan(1))
    workers.push_back(std::make_unique<Follower>(rank));
  return workers;
}

int Cluster::follow(const std::function<std::unique_ptr<SweepWorker>()>& hire,
                    StopToken stop) const {
  std::unique_ptr<SweepWorker> worker;
  for (bool busy = false;; wait_for({busy ? worker.get() : nullptr, nullptr})) {
    const std::optional<Row> task = receive_row(members_[0]);
    if (task && !std::isnan(task->number("exit_status"))) {
      if (worker) worker->stop();
      return static_cast<int>(task->number("exit_status"));
    }
    std::optional<Row> outcome;
    try {
      if (task || busy) stop.check();
      if (task && !worker) worker = hire();
      if (task) worker->start(*task);
      busy = busy || task;
      if (busy) outcome = worker->poll();
    } catch (const Interrupted& interrupt) {
      outcome = failure(interrupt.what(), "interrupted");
      outcome->add("signal", std::int64_t{interrupt.signal});
      if (worker) worker->stop();
    } catch (const std::exception& error) {
      outcome = failure(error.what(), "unusable");
    }
    if (outcome) send_row(*outcome, members_[0]);
    busy = busy && !outcome;
  }
}

}  // namespace fluxwalk

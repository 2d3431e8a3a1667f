#include "src/sweep/cluster.hpp"

#include <mpi.h>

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
  explicit Follower(int rank) : rank_(rank) {}
  void start(const Row& task) override { send_row(task, rank_); }
  std::optional<Row> poll() override { return receive_row(rank_); }

 private:
  int rank_;
};

}  // namespace

bool Cluster::available() { return true; }

Cluster::Cluster() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank_);
  MPI_Comm_size(machine, &local_size_);
  MPI_Comm_free(&machine);
  if (size_ == 1) {
    MPI_Finalize();
    throw InputError(
        "the ranks were started without MPI between them; use mpirun, or srun --mpi=pmix");
  }
}

/// An empty row dismisses a follower, and is its last word.
Cluster::~Cluster() {
  for (int rank = 1; rank_ == 0 && rank < size_; ++rank) send_row({}, rank);
  for (int rank = 1; rank_ == 0 && rank < size_;) {
    const std::optional<Row> row = receive_row(rank);
    if (!row) wait_for({nullptr});
    if (row && row->cells.empty()) ++rank;
  }
  if (rank_ > 0) send_row({}, 0);
  MPI_Finalize();
}

std::vector<std::unique_ptr<SweepWorker>> Cluster::followers() const {
  std::vector<std::unique_ptr<SweepWorker>> workers;
  for (int rank = 1; rank < size_; ++rank) workers.push_back(std::make_unique<Follower>(rank));
  return workers;
}

int Cluster::follow(const std::function<std::unique_ptr<SweepWorker>()>& hire, StopToken stop) {
  std::unique_ptr<SweepWorker> worker;
  for (bool busy = false;; wait_for({busy ? worker.get() : nullptr, nullptr})) {
    const std::optional<Row> task = receive_row(0);
    if (task && task->cells.empty()) break;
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
      outcome = failure(error.what());
    }
    if (outcome) send_row(*outcome, 0);
    busy = busy && !outcome;
  }
  if (worker) worker->stop();
  return 0;  // Rank 0 reports how the sweep went.
}

}  // namespace fluxwalk

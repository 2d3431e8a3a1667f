#include "src/io/result_writer.hpp"

#include <numeric>

#include "src/io/files.hpp"

namespace fluxwalk {

ResultWriter::ResultWriter(std::filesystem::path path, const Case& setup, const Engine& engine,
                           bool continues)
    : path_(std::move(path)), setup_(setup), engine_(engine) {
  if (!continues) {
    replace_file(path_, [&](const std::filesystem::path& partial) {
      const h5::File file = h5::File::create(partial);
      lay_out_result(file, setup, setup.problem.schedule.frames.size());
      stamp(file);
      file.flush();
    });
  }
  file_ = h5::File::open(path_, true);
  for (const std::string& name : framed_datasets(setup.problem.grid))
    datasets_.push_back(file_->dataset(name));
}

void ResultWriter::stamp(const h5::File& file) const {
  file.set_text("version", FLUXWALK_VERSION);
  file.set_text("backend", engine_.backend());
  file.set_text("device", engine_.description());
}

void ResultWriter::write(const Frame& frame) {
  const h5::Slab slab{0, frame.index, 1};
  auto dataset = datasets_.begin();
  const auto write_field = [&](const Measured& field) {
    (dataset++)->write(field.value, slab);
    (dataset++)->write(field.error, slab);
  };
  write_field(frame.concentration);
  for (const Measured& flux : frame.flux) write_field(flux);
  const std::size_t series = frame.series.value.size();
  for (std::size_t i = 0; i < series; ++i)
    write_field({{frame.series.value[i]}, {frame.series.error[i]}});
  for (std::size_t i = 0; i < series; ++i) {
    std::vector<double> values;
    values.reserve(frame.replicas.size());
    for (const std::vector<double>& replica : frame.replicas) values.push_back(replica[i]);
    (dataset++)->write(values, {1, frame.index, 1});
  }
  for (const char* name : {"replicas/time", "time"}) {
    file_->flush();
    file_->dataset(name).write({&frame.time, 1}, slab);
  }
  file_->flush();
}

void ResultWriter::copy_frames(const h5::File& to, std::size_t frames) const {
  std::vector<std::string> names = framed_datasets(setup_.problem.grid);
  names.insert(names.end(), {"time", "replicas/time"});
  for (const std::string& name : names) {
    const h5::Dataset source = file_->dataset(name);
    const h5::Dataset target = to.dataset(name);
    const h5::Extent extent = target.extent();
    const std::size_t axis = name.starts_with("replicas/") ? extent.size() - 1 : 0;
    const std::size_t size =
        std::accumulate(extent.begin(), extent.end(), std::size_t{1}, std::multiplies());
    const std::size_t block = (std::size_t{1} << 22) / (size / frames) + 1;
    for (std::size_t first = 0; first < frames; first += block) {
      const h5::Slab slab{axis, first, std::min(block, frames - first)};
      target.write(source.values(slab), slab);
    }
  }
}

void ResultWriter::finish(std::size_t frames, const Completion& completion) {
  replace_file(path_, [&](const std::filesystem::path& partial) {
    const bool whole = frames == setup_.problem.schedule.frames.size();
    if (whole) std::filesystem::copy_file(path_, partial);
    const h5::File file = whole ? h5::File::open(partial, true) : h5::File::create(partial);
    if (!whole) {
      lay_out_result(file, setup_, frames);
      copy_frames(file, frames);
    }
    stamp(file);
    if (!completion.closure.empty()) write_closure(file, setup_, completion.closure);
    const Ledger ledger = engine_.ledger();
    file.set_integer("stopped", completion.stopped ? 1 : 0);
    file.set_integer("walker_steps", static_cast<std::int64_t>(ledger.steps));
    file.set_integer("unconverged", static_cast<std::int64_t>(ledger.unconverged));
    file.set_integer("time_steps", static_cast<std::int64_t>(completion.time_steps));
    file.set_integer("solver_iterations", static_cast<std::int64_t>(completion.iterations));
    file.set_real("seconds", completion.seconds);
    file.set_text("status", "complete");
    file.flush();
  });
}

}  // namespace fluxwalk

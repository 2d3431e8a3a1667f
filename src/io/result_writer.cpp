#include "src/io/result_writer.hpp"

#include <numeric>

#include "src/io/files.hpp"
#include "src/io/vtk_view.hpp"

namespace fluxwalk {
namespace {

/// A write costs as much as many steps of a small grid. So frames that come quickly are held for
/// this long, up to so many values, and then written together.
constexpr double seconds_between_commits = 0.1;
constexpr std::size_t most_held_values = 1 << 20;

/// From the replicas' values frame after frame.
std::vector<double> by_replica(const std::vector<double>& values, std::size_t frames) {
  const std::size_t replicas = values.size() / frames;
  std::vector<double> turned(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    turned[i % replicas * frames + i / replicas] = values[i];
  return turned;
}

h5::File open_for_frames(const std::filesystem::path& path, const Case& setup, const Engine& engine,
                         bool continues) {
  if (!continues) {
    replace_file(path, [&](const std::filesystem::path& partial) {
      const h5::File file = h5::File::create(partial);
      lay_out_result(file, setup, setup.problem.schedule.frames.size());
      set_growing_vtk_steps(file, fields_for_vtk(file, setup), setup.problem.schedule.frames);
      write_attributes(file, engine_attributes(engine));
      file.flush();
    });
  }
  return h5::File::open(path, true);
}

}  // namespace

ResultWriter::ResultWriter(std::filesystem::path path, const Case& setup, const Engine& engine,
                           bool continues)
    : path_(std::move(path)),
      setup_(setup),
      engine_(engine),
      continues_(continues),
      file_(open_for_frames(path_, setup, engine, continues)),
      arrays_(framed_arrays(setup)) {
  for (const NamedArray& array : arrays_) datasets_.push_back(file_.dataset(array.name));
  if (continues)
    await_vtk_frames(file_, finished_times(file_).size(), setup.problem.schedule.frames);
}

void ResultWriter::write(const Frame& frame) {
  std::size_t size = 0;
  for_each_array_of(frame,
                    [&](std::size_t, std::span<const double> values) { size += values.size(); });
  if (size * (held_.times.size() + 1) > most_held_values) flush();
  if (size > most_held_values) {
    for_each_array_of(frame, [&](std::size_t array, std::span<const double> values) {
      put(array, frame.index, 1, values);
    });
    return commit(frame.index, {&frame.time, 1});
  }
  if (held_.times.empty())
    held_ = {frame.index, {}, std::vector<std::vector<double>>(arrays_.size())};
  held_.times.push_back(frame.time);
  for_each_array_of(frame, [&](std::size_t array, std::span<const double> values) {
    held_.values[array].insert(held_.values[array].end(), values.begin(), values.end());
  });
  flush_if_due();
}

void ResultWriter::flush_if_due() {
  if (!since_commit_ || since_commit_->seconds() >= seconds_between_commits) flush();
}

void ResultWriter::flush() {
  const Held held = std::exchange(held_, {});
  const std::size_t frames = held.times.size();
  if (frames == 0) return;
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    const std::vector<double>& values = held.values[array];
    if (arrays_[array].axes[0] == "time") {
      put(array, held.first, frames, values);
    } else {
      put(array, held.first, frames, by_replica(values, frames));
    }
  }
  commit(held.first, held.times);
}

void ResultWriter::break_off() {
  flush();
  if (const std::vector<double> times = finished_times(file_); !times.empty())
    end_vtk_steps(file_, times.size() - 1, times.back());
  file_.flush();
}

void ResultWriter::put(std::size_t array, std::size_t first, std::size_t frames,
                       std::span<const double> values) {
  // Most series are zero throughout, as they are in a new file.
  const bool zero = arrays_[array].is_series() &&
                    std::ranges::all_of(values, [](double value) { return value == 0; });
  if (zero && !continues_) return;
  datasets_[array].write(values, {arrays_[array].axes[0] == "time" ? 0U : 1U, first, frames});
}

void ResultWriter::commit(std::size_t first, std::span<const double> times) {
  for (const char* name : {"replicas/time", "time"}) {
    file_.flush();
    file_.dataset(name).write(times, {0, first, times.size()});
  }
  show_vtk_frames(file_, first, times);
  file_.flush();
  since_commit_.emplace();
}

void ResultWriter::copy_frames(const h5::File& to, std::size_t frames) const {
  std::vector<std::string> names;
  for (const NamedArray& array : arrays_) names.push_back(array.name);
  names.insert(names.end(), {"time", "replicas/time"});
  for (const std::string& name : names) {
    const h5::Dataset source = file_.dataset(name);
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

void ResultWriter::finish(std::size_t frames, const ClosureRows& closure, const Row& totals) {
  flush();
  replace_file(path_, [&](const std::filesystem::path& partial) {
    const bool whole = frames == setup_.problem.schedule.frames.size();
    if (whole) copy_contents(path_, partial);
    const h5::File file = whole ? h5::File::open(partial, true) : h5::File::create(partial);
    if (!whole) {
      lay_out_result(file, setup_, frames);
      copy_frames(file, frames);
    }
    set_finished_vtk_steps(file, fields_for_vtk(file, setup_));
    write_closure(file, setup_, closure);
    write_attributes(file, engine_attributes(engine_));
    write_attributes(file, totals);
    file.set_text("status", "complete");
    file.flush();
  });
}

}  // namespace fluxwalk

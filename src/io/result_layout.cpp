#include "src/io/result_layout.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "src/io/vtk_view.hpp"

namespace fluxwalk {
namespace {

/// Makes datasets with a named scale on every axis, as xarray needs them.
class Builder {
 public:
  explicit Builder(const h5::File& file) : file_(file) {}

  /// An axis comes before the arrays that it labels. Arrays without values are left unwritten,
  /// but a series starts as zeros.
  void add(const std::vector<NamedArray>& arrays) {
    for (const NamedArray& array : arrays) {
      h5::Dataset dataset = make(array);
      if (!array.units.empty()) dataset.set_text("units", array.units);
      if (array.axes[0] == array.name) {
        dataset.make_scale(array.name.substr(array.name.find('/') + 1));
        scales_.emplace(array.name, std::move(dataset));
        continue;
      }
      for (unsigned axis = 0; axis < array.axes.size(); ++axis)
        dataset.attach(axis, scales_.at(array.axes[axis]));
    }
  }

 private:
  [[nodiscard]] h5::Dataset make(const NamedArray& array) const {
    if (array.whole_numbers)
      return file_.add(array.name,
                       std::vector<std::int64_t>(array.values.begin(), array.values.end()));
    if (array.axes[0] == array.name) return file_.add(array.name, array.values);
    h5::Extent extent;
    for (const std::string& axis : array.axes) extent.push_back(scales_.at(axis).extent()[0]);
    h5::Dataset dataset = file_.add_reals(array.name, extent, array.is_series());
    if (!array.values.empty()) dataset.write(array.values);
    return dataset;
  }

  const h5::File& file_;
  std::map<std::string, h5::Dataset> scales_;
};

}  // namespace

void lay_out_result(const h5::File& file, const Case& setup, std::size_t frames) {
  write_attributes(file, case_attributes(setup));
  file.add_group("replicas");
  Builder builder(file);
  builder.add(fixed_arrays(setup, std::vector(frames, std::nan(""))));
  builder.add(framed_arrays(setup));
  add_vtk_grid(file, setup.problem.grid);
}

std::vector<double> finished_times(const h5::File& file) {
  std::vector<double> times = file.dataset("time").values();
  times.erase(std::ranges::find_if(times, [](double time) { return std::isnan(time); }),
              times.end());
  return times;
}

std::vector<std::string> fields_for_vtk(const h5::File& file, const Case& setup) {
  std::vector<std::string> shown;
  for (const Species& species : setup.problem.species) {
    for (const char* ending : {"", "_error", "_grid_error"}) {
      if (const std::string name = species.named("concentration") + ending; file.has(name))
        shown.push_back(name);
    }
  }
  return shown;
}

void write_closure(const h5::File& file, const Case& setup, const ClosureRows& rows) {
  const std::vector<NamedArray> arrays = closure_arrays(setup, rows);
  if (!arrays.empty()) file.add_group("closure");
  Builder(file).add(arrays);
}

void write_attributes(const h5::File& file, const Row& attributes) {
  for (const auto& [name, cell] : attributes.cells) {
    if (const auto* text = std::get_if<std::string>(&cell)) {
      file.set_text(name, *text);
    } else if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
      file.set_integer(name, *integer);
    } else {
      file.set_real(name, number_of(cell));
    }
  }
}

}  // namespace fluxwalk

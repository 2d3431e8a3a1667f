#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "src/images/pages.hpp"
#include "src/io/hdf5.hpp"

namespace fluxwalk {
namespace {

class Hdf5Pages : public Pages {
 public:
  explicit Hdf5Pages(h5::Dataset dataset)
      : dataset_(std::move(dataset)), extent_(dataset_.extent()) {
    shape = {extent_.back(), extent_[extent_.size() - 2], extent_.size() == 3 ? extent_[0] : 1};
    if (!dataset_.holds_bytes()) type = {'f', sizeof(double)};
  }

  void read(std::size_t z, std::vector<std::byte>& page) override {
    page.resize(shape[0] * shape[1] * type.bytes);
    const h5::Slab slab = extent_.size() == 3 ? h5::Slab{0, z, 1} : h5::Slab{};
    if (type.bytes == 1) {
      dataset_.read(reinterpret_cast<std::uint8_t*>(page.data()), slab);
    } else {
      dataset_.read(reinterpret_cast<double*>(page.data()), slab);
    }
  }

 private:
  h5::Dataset dataset_;
  h5::Extent extent_;
};

}  // namespace

std::unique_ptr<Pages> open_hdf5(const std::filesystem::path& path, std::string dataset) {
  const h5::File file = h5::File::open(path);
  const auto is_image = [&](const std::string& name) {
    const std::size_t axes = file.dataset(name).extent().size();
    return axes == 2 || axes == 3;
  };
  std::vector<std::string> images = file.dataset_names();
  std::erase_if(images, std::not_fn(is_image));
  if (dataset.empty() && images.size() == 1) dataset = images[0];
  if (dataset.empty() || !file.has(dataset) || !is_image(dataset)) {
    const std::string fault =
        dataset.empty() ? "name a dataset"
                        : fmt::format("there is no dataset {} with two or three axes", dataset);
    throw InputError(
        fmt::format("{}; the file's images are: {}", fault,
                    images.empty() ? "none" : fmt::format("{}", fmt::join(images, ", "))));
  }
  return std::make_unique<Hdf5Pages>(file.dataset(dataset));
}

}  // namespace fluxwalk

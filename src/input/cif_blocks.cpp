#include "src/input/cif_blocks.hpp"

#include <gemmi/cif.hpp>
#include <gemmi/numb.hpp>

namespace fluxwalk {

std::vector<CifBlock> read_cif_blocks(const std::string& text) {
  namespace cif = gemmi::cif;
  std::vector<CifBlock> blocks;
  const cif::Document document = cif::read_memory(text.data(), text.size(), "line");
  for (const cif::Block& block : document.blocks) {
    auto& values = blocks.emplace_back(CifBlock{block.name, {}}).values;
    for (const cif::Item& item : block.items) {
      if (item.type == cif::ItemType::Pair)
        values[gemmi::to_lower(item.pair[0])] = {cif::as_string(item.pair[1])};
      if (item.type != cif::ItemType::Loop) continue;
      for (std::size_t column = 0; column < item.loop.width(); ++column) {
        std::vector<std::string>& own = values[gemmi::to_lower(item.loop.tags[column])];
        for (std::size_t row = 0; row < item.loop.length(); ++row)
          own.push_back(cif::as_string(item.loop.val(row, column)));
      }
    }
  }
  return blocks;
}

double cif_number(const std::string& value, double otherwise) {
  return gemmi::cif::as_number(value, otherwise);
}

}  // namespace fluxwalk

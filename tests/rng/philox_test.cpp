#include <gtest/gtest.h>

#include <set>

#include "rng/stream.hpp"

#ifdef FLUXWALK_CUDA
#include <vector_functions.h>
#define QUALIFIERS static inline  // which lets cuRAND's device header compile for the host
#include <curand_kernel.h>
#endif

namespace fluxwalk {
namespace {

TEST(Philox, GivesThePublishedAnswers) {
  EXPECT_EQ(philox<u32>({0, 0, 0, 0}, 0, 0),
            (Block<u32>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox<u32>({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0xa4093822, 0x299f31d0),
            (Block<u32>{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Philox, StreamsAreCurandsWordForWord) {
#ifdef FLUXWALK_CUDA
  for (const Generator generator :
       {Generator{1, 0}, Generator{0x7edcba9876543210, most_rounds - 1}}) {
    const Stream<u32> stream(generator, Purpose::porous, 1023, 0xfffffffe, 77);
    const u64 subsequence = u64{2} << 60 | u64{1023} << 50 | u64{77} << 32 | 0xfffffffe;
    curandStatePhilox4_32_10_t state;
    curand_init(generator.seed, subsequence, generator.round * words_per_round, &state);
    for (u32 index = 0; index < 1000; ++index) {
      for (const u32 word : stream.block(index)) ASSERT_EQ(word, curand(&state));
    }
  }
#else
  GTEST_SKIP() << "this build has no cuRAND";
#endif
}

TEST(Philox, EveryPartOfAnIdentityChangesTheStream) {
  std::set<Block<u32>> blocks;
  for (u32 bits = 0; bits < 64; ++bits) {
    const auto bit = [&](u32 place) { return bits >> place & 1; };
    blocks.insert(
        Stream<u32>({bit(0), bit(1)}, static_cast<Purpose>(bit(2)), bit(3), bit(4), bit(5))
            .block(0));
  }
  EXPECT_EQ(blocks.size(), 64U);
}

}  // namespace
}  // namespace fluxwalk

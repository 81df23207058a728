// Flash attention's forward pass, for heads of 128 f16 values, on every GPU that
// specs/attention.json lists:
//
//   mmagen --spec specs/attention.json -o attention.hpp
//   nvcc -std=c++17 -arch=sm_90 -I. -c examples/attention.cu
//   clang -x hip --offload-arch=gfx942 -O3 -I. -c examples/attention.cu
//
// Q, K, V and O are [head][position][128], aligned to 16 bytes. Launch a block of four warps for
// every 128 positions of each head, with sizeof(Tiles) bytes of dynamic shared memory.
#include "attention.hpp"

constexpr int head_size = qk::block_k;
constexpr int queries_per_block = qk::block_m;
constexpr int keys_per_step = qk::n;
constexpr int output_parts = head_size / pv::n;
constexpr float masked = -1e30f;

struct Tiles {
  qk::a_tile queries;  // At the end, the output on its way out.
  qk::b_tile keys;
  pv::b_tile values;
};

// One warp's rows of softmax(S) V, summed up as the keys go by.
struct Output {
  pv::c_frag parts[output_parts]{};
  qk::row_frag largest;  // The largest score so far.
  qk::row_frag total{};  // This lane's share of the sum of the weights.

  // Turns scores into weights, and rescales what was summed under a smaller maximum.
  MMAGEN_DEVICE void weigh(qk::c_frag& scores, float scale) {
    qk::row_frag raised = largest;
    qk::reduce_in_lane(raised, scores, qk::maximum);
    qk::reduce_across_lanes(raised, qk::maximum);

    qk::row_frag fading;
    const auto fade = [=](float old, float now) { return mmagen::fast_exp2((old - now) * scale); };
    qk::map(fading, fade, largest, raised);
    largest = raised;
    const auto times = [](float x, float factor) { return x * factor; };
    qk::map(total, times, total, fading);
#pragma unroll
    for (pv::c_frag& part : parts) pv::map(part, times, part, fading);

    qk::map(raised, [=](float top) { return top * scale; }, raised);
    const auto weight = [=](float score, float top) {
      return mmagen::fast_exp2(score * scale - top);
    };
    qk::map(scores, weight, scores, raised);
    qk::reduce_in_lane(total, scores, qk::sum);
  }

  MMAGEN_DEVICE void add(const qk::c_frag& weights, const pv::b_tile& values) {
    pv::a_frag p;
    pv::convert(p, weights);
#pragma unroll
    for (int i = 0; i < output_parts; ++i) {
      pv::b_frag v;
      pv::load(v, values, 0, i * pv::n);
      pv::mma(parts[i], p, v, parts[i]);
    }
  }

  MMAGEN_DEVICE void finish(qk::a_tile& tile, int row) {
    qk::reduce_across_lanes(total, qk::sum);
    qk::map(total, [](float sum) { return 1 / sum; }, total);
#pragma unroll
    for (int i = 0; i < output_parts; ++i) {
      pv::map(parts[i], [](float x, float factor) { return x * factor; }, parts[i], total);
      qk::a_frag halves;
      qk::convert(halves, parts[i]);
      qk::store(halves, tile, row, i * pv::n);
    }
  }
};

MMAGEN_DEVICE qk::c_frag scores_of(const Tiles& tiles, int row) {
  qk::c_frag scores{};
#pragma unroll
  for (int d = 0; d < head_size; d += qk::k) {
    qk::a_frag q;
    qk::b_frag k;
    qk::load(q, tiles.queries, row, d);
    qk::load(k, tiles.keys, d, 0);
    qk::mma(scores, q, k, scores);
  }
  return scores;
}

// `scale` multiplies the scores; it is positive, and usually 1 / sqrt(128).
extern "C" MMAGEN_KERNEL(qk::block_threads) void attention(const uint16_t* q, const uint16_t* k,
                                                           const uint16_t* v, uint16_t* o,
                                                           int length, float scale, bool causal) {
  Tiles& tiles = mmagen::dynamic_shared<Tiles>();
  const int blocks_per_head = (length + queries_per_block - 1) / queries_per_block;
  const int64_t head = int64_t(mmagen::block_index() / blocks_per_head) * length * head_size;
  // Later queries see more keys, so they start first.
  const int first_query =
      (blocks_per_head - 1 - mmagen::block_index() % blocks_per_head) * queries_per_block;
  const int row = mmagen::thread_index() / qk::threads * qk::m;
  const int last_query = first_query + queries_per_block;
  const int keys = causal && last_query < length ? last_query : length;
  const auto at = [&](int position) { return head + int64_t(position) * head_size; };

  qk::copy_async(tiles.queries, q + at(first_query), head_size, length - first_query, head_size);
  qk::copy_async(tiles.keys, k + at(0), head_size, head_size, length);
  qk::commit_copies();
  Output output;
  qk::fill(output.largest, masked);

  // Each step copies its values while it multiplies by its keys, and then the reverse.
  const auto step = [&](int first_key, bool near_edge) {
    const int next_key = first_key + keys_per_step;
    qk::wait_for_copies();
    mmagen::sync_block();
    if (near_edge) {
      pv::copy_async(tiles.values, v + at(first_key), head_size, length - first_key, head_size);
    } else {
      pv::copy_async(tiles.values, v + at(first_key), head_size);
    }
    pv::commit_copies();
    qk::c_frag scores = scores_of(tiles, row);

    pv::wait_for_copies();
    mmagen::sync_block();
    if (!near_edge) {
      qk::copy_async(tiles.keys, k + at(next_key), head_size);
    } else if (next_key < keys) {
      qk::copy_async(tiles.keys, k + at(next_key), head_size, head_size, length - next_key);
    }
    qk::commit_copies();
    const auto mask = [=](int i, int j, float score) {
      const int key = first_key + j;
      return key >= length || (causal && key > first_query + row + i) ? masked : score;
    };
    if (near_edge) qk::map_at(scores, mask, scores);
    output.weigh(scores, scale * 1.44269504f);  // The hardware raises 2, not e, to a power.
    output.add(scores, tiles.values);
  };
  int key = 0;
  for (; key + 2 * keys_per_step <= keys && (!causal || key < first_query); key += keys_per_step)
    step(key, false);
  for (; key < keys; key += keys_per_step) step(key, true);

  output.finish(tiles.queries, row);
  mmagen::sync_block();
  qk::store(tiles.queries, o + at(first_query), head_size, length - first_query, head_size);
}

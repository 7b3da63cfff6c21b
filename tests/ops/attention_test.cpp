// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cmath>

#include "ops/fixture.h"

namespace vnpu::ops_test {
namespace {

struct HeadSizes {
    int64_t batch, key_heads, group, queries, keys, size, value_size;
};

class Attention {
public:
    Attention(Fixture& f, const HeadSizes& sizes, vnpu_data_type type) : f_(f), sizes_(sizes) {
        const int64_t heads = sizes.key_heads * sizes.group;
        query_ = f.input(type, {sizes.batch, heads, sizes.queries, sizes.size});
        key_ = f.input(type, {sizes.batch, sizes.key_heads, sizes.keys, sizes.size});
        value_ = f.input(type, {sizes.batch, sizes.key_heads, sizes.keys, sizes.value_size});
        out_ = f.output(type, {sizes.batch, heads, sizes.queries, sizes.value_size});
    }

    void add_mask(vnpu_data_type type) {
        mask_ = f_.input(
            type, f_.broadcastable({sizes_.batch, query_->shape[1], sizes_.queries, sizes_.keys}));
    }

    // What lies past a count is poisoned, as an unwritten cache may be.
    void add_key_counts() {
        counts_ = f_.input(f_.pick({VNPU_TYPE_I32, VNPU_TYPE_I64}),
                           {f_.chance(2) ? 1 : sizes_.batch}, 0, static_cast<double>(sizes_.keys));
        for (const Tensor* cache : {key_, value_}) {
            for_each_index(cache->extents(), [&](const Shape& i) {
                if (i[2] >= key_count(i[0])) {
                    cache->set(i, NAN);
                }
            });
        }
    }

    void randomize() {
        if (f_.chance(2)) {
            add_mask(f_.pick({VNPU_TYPE_BOOL, query_->type}));
        }
        if (f_.chance(3)) {
            add_key_counts();
        }
        if (f_.chance(3)) {
            kept_ = f_.input(VNPU_TYPE_BOOL, f_.broadcastable({sizes_.batch, query_->shape[1],
                                                               sizes_.queries, sizes_.keys}));
        }
        desc.flags = f_.between(0, 7);
        desc.causal_offset =
            static_cast<int32_t>(f_.pick<int64_t>({0, -2, sizes_.keys - sizes_.queries}));
        desc.soft_cap = f_.chance(4) ? 1.5 : 0;
        desc.scale = f_.chance(2) ? &scale_ : nullptr;
    }

    void check_result(int64_t samples = 60) {
        CAPTURE(sizes_.keys, sizes_.group, desc.flags, desc.causal_offset, counts_ != nullptr);
        desc.out = out_;
        desc.query = query_;
        desc.key = key_;
        desc.value = value_;
        desc.mask = mask_;
        desc.kept = kept_;
        desc.key_counts = counts_;
        check(vnpu_op_attention(f_.stream(), &desc, nullptr));
        // With BF16 values, the probabilities are rounded to BF16 too.
        f_.expect(
            out_, [&](const Shape& i) { return reference(i); },
            value_->type == VNPU_TYPE_BF16 ? 0x1p-7 : 2e-5, samples);
    }

    vnpu_attention_desc desc{.struct_size = sizeof(desc)};

private:
    int64_t key_count(int64_t batch) const {
        return counts_ != nullptr ? static_cast<int64_t>(counts_->at({batch})) : sizes_.keys;
    }

    double score(const Shape& i, int64_t key) const {
        double sum = 0;
        for (int64_t d = 0; d < sizes_.size; ++d) {
            sum +=
                query_->at({i[0], i[1], i[2], d}) * key_->at({i[0], i[1] / sizes_.group, key, d});
        }
        sum *= desc.scale != nullptr ? *desc.scale : 1 / std::sqrt(sizes_.size);
        sum = desc.soft_cap != 0 ? desc.soft_cap * std::tanh(sum / desc.soft_cap) : sum;
        if (kept_ != nullptr && kept_->at({i[0], i[1], i[2], key}) == 0) {
            sum = 0;
        }
        if (mask_ == nullptr) {
            return sum;
        }
        const double mask = mask_->at({i[0], i[1], i[2], key});
        return sum + (mask_->type == VNPU_TYPE_BOOL ? std::log(mask) : mask);
    }

    double reference(const Shape& i) const {
        int64_t keys = key_count(i[0]);
        if ((desc.flags & VNPU_ATTENTION_CAUSAL) != 0) {
            const int64_t offset =
                desc.causal_offset + (counts_ != nullptr ? keys - sizes_.queries : 0);
            keys = std::min(keys, i[2] + offset + 1);
        }
        double total = 0, sum = 0;
        for (int64_t key = 0; key < keys; ++key) {
            const double weight = std::exp(score(i, key));
            total += weight;
            sum += weight * value_->at({i[0], i[1] / sizes_.group, key, i[3]});
        }
        const bool gives_zeros =
            (desc.flags & (VNPU_ATTENTION_ZERO_MASKED | VNPU_ATTENTION_ZERO_NAN)) != 0 ||
            key_count(i[0]) == 0;
        return total == 0 && gives_zeros ? 0 : sum / total;
    }

    Fixture& f_;
    HeadSizes sizes_;
    const Tensor *out_, *query_, *key_, *value_, *mask_ = nullptr, *kept_ = nullptr,
                                                 *counts_ = nullptr;
    float scale_ = 0.2;
};

void check_attention(Fixture& f, const HeadSizes& sizes, vnpu_data_type type,
                     int64_t samples = 60) {
    Attention attention(f, sizes, type);
    attention.randomize();
    attention.check_result(samples);
}

void check_rope(Fixture& f, const Shape& shape, bool in_place) {
    const int64_t pairs = f.between(shape.back() / 4, shape.back() / 2);
    Shape angles = f.broadcastable({shape.begin(), shape.end() - 1});
    angles.push_back(pairs);
    const Tensor* in = f.input(f.narrow_float(), shape);
    const Tensor* cos = f.input(f.narrow_float(), angles);
    const Tensor* sin = f.input(cos->type, angles);
    const Tensor* out = in_place
                            ? f.tensor(in->type, shape, [&](const Shape& i) { return in->at(i); })
                            : f.output(in->type, shape);
    const vnpu_rope_desc desc{sizeof(desc), f.chance(2), out, in_place ? out : in, cos, sin};
    check(vnpu_op_rope(f.stream(), &desc, nullptr));

    f.expect(
        out,
        [&](const Shape& i) {
            if (i.back() >= 2 * pairs) {
                return in->at(i);
            }
            const bool is_interleaved = desc.flags != 0;
            const bool is_y = is_interleaved ? i.back() % 2 != 0 : i.back() >= pairs;
            Shape pair = i, partner = i;
            pair.back() = is_interleaved ? i.back() / 2 : i.back() % pairs;
            partner.back() += (is_y ? -1 : 1) * (is_interleaved ? 1 : pairs);
            return in->at(i) * cos->at(pair) + (is_y ? 1 : -1) * in->at(partner) * sin->at(pair);
        },
        1e-6);
}

TEST_CASE("attention agrees with the reference for masks, caches and grouped heads") {
    for_seeds(100, [](Fixture& f) {
        const HeadSizes sizes{
            f.between(1, 2),  f.between(1, 3), f.between(1, 3), f.chance(3) ? 1 : f.between(1, 9),
            f.between(0, 20), f.between(1, 9), f.between(1, 9)};
        check_attention(f, sizes, f.narrow_float());
    });
}

TEST_CASE("rotary embedding turns the pairs and keeps the rest") {
    for_seeds(40, [](Fixture& f) {
        const Shape shape = f.any_shape(1, 4);
        check_rope(f, shape, f.chance(2));
    });
}

TEST_CASE("heads and positions are shared between tiles", "[tiled]") {
    for_seeds(4, [](Fixture& f) {
        check_attention(f, {1, 2, 2, 110, 115, 16, 8}, f.narrow_float(), 30);
        check_attention(f, {2, 6, 1, 1, 90, 16, 16}, VNPU_TYPE_F32, 30);
        check_rope(f, {2, 3, 70, 64}, f.chance(2));
    });
}

TEST_CASE("attention may exceed one instruction's limit", "[large]") {
    for_seeds(4, [](Fixture& f) {
        check_attention(f, {1, 2, 1, 700, 900, 64, 64}, f.narrow_float());
        check_attention(f, {1, 1, 2, f.pick({1, 3}), 100'001, 3, 5}, f.narrow_float(), 10);
    });
    Fixture f(0);
    check_rope(f, {3, 400'000}, false);
}

TEST_CASE("attention takes as many keys, and as large heads, as documented") {
    Fixture f(0);
    Attention(f, {1, 1, 1, 2, 196'608, 1, 1}, VNPU_TYPE_F32).check_result(1);
    Attention(f, {1, 1, 1, 5, 2, 1, 16'384}, VNPU_TYPE_F32).check_result();
    Attention(f, {1, 1, 1, 2, 2, 16'384, 1}, VNPU_TYPE_F32).check_result();
}

TEST_CASE("a key count past the cache faults its context") {
    const Context context(Device::at(0));
    const Stream stream(context);
    const Buffer<int32_t> memory(context, 64, VNPU_MEMORY_UNIFIED);
    memory[0] = 3;
    const vnpu_tensor count{&memory[0], VNPU_TYPE_I32};
    const vnpu_tensor in{&memory[8], VNPU_TYPE_F32, 4, {1, 1, 2, 1}, {0, 0, 1, 0}};
    const vnpu_tensor out{&memory[16], VNPU_TYPE_F32, 4, {1, 1, 2, 1}, {0, 0, 1, 0}};
    const vnpu_attention_desc desc{sizeof(desc), 0, &out, &in, &in, &in, nullptr, &count};
    check(vnpu_op_attention(stream, &desc, nullptr));
    expect_refusal(vnpu_stream_synchronize(stream), VNPU_ERROR_FAULT, "key_count <= keys");
}

}  // namespace
}  // namespace vnpu::ops_test

// Strips, footprints, the strip index and the shadow, each against a set of single bytes.
#include <cstdio>
#include <cstdlib>
#include <set>

#include "../../sim/check/element_mask.hpp"
#include "../../sim/check/strip_index.hpp"
#include "../../sim/support/random.hpp"

using namespace ptosim;
using namespace ptosim::machine;
using Bytes = std::set<int64_t>;

#define CHECK(condition) \
    if (!(condition)) std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)

static Random random_numbers(1);
static int pick(int least, int most) { return least + static_cast<int>(random_numbers.below(most - least + 1)); }

static void add(Bytes& bytes, const Strip& strip) {
    for (int64_t row = 0; row < strip.count; ++row) {
        for (int64_t byte = 0; byte < strip.run; ++byte) bytes.insert(strip.begin + row * strip.stride + byte);
    }
}

static Strip random_strip(int spread) {
    const int strides[] = {16, 16, 32, 24, 100};
    return Strip::strided(pick(0, spread), pick(1, 20), pick(1, 9), strides[pick(0, 4)]);
}

static Matrix random_matrix(int rows, int cols) {
    const int bits[] = {8, 16, 32};
    Matrix matrix = {nullptr, 32, 48, 32, 48, bits[pick(0, 2)], Order(pick(0, 5)), 4 << pick(0, 2), 4 << pick(0, 2)};
    return matrix.window(pick(0, 32 - rows), pick(0, 48 - cols), rows, cols);
}

static Span bytes_of(const Matrix& matrix, int row, int col) {
    const int64_t begin = matrix.offset(row, col) * matrix.element_bits / 8;
    return {begin, begin + matrix.element_bits / 8};
}

static void check_footprint(const Operand& operand, const Bytes& expected) {
    Bytes found;
    for_each_strip(operand, [&](const Strip& strip) { add(found, strip); });
    CHECK(found == expected);
    CHECK(bounds_of(operand).begin == *expected.begin() && bounds_of(operand).end == *expected.rbegin() + 1);
}

static void strips_intersect() {
    const Strip a = random_strip(200), b = random_strip(200);
    Bytes in_a, in_b, both;
    add(in_a, a);
    add(in_b, b);
    std::set_intersection(in_a.begin(), in_a.end(), in_b.begin(), in_b.end(), std::inserter(both, both.end()));
    CHECK(intersect(a, b) == !both.empty());
    CHECK(both.empty() || (shared_span(a, b).begin == *both.begin() && shared_span(a, b).end == *both.rbegin() + 1));
}

static void ranges_cover_their_bytes() {
    Range range(reinterpret_cast<const void*>(4096), pick(1, 8));
    Bytes expected;
    add(expected, Strip::contiguous(4096, range.bytes));
    for (int axis = pick(0, 4); axis > 0; --axis) {
        const int count = pick(1, 4), stride = pick(-6, 12) * 4;
        range.times(count, stride);
        for (const int64_t byte : Bytes(expected)) {
            for (int index = 1; index < count; ++index) expected.insert(byte + index * stride);
        }
    }
    check_footprint(range, expected);
}

static void matrices_cover_their_elements() {
    const Matrix matrix = random_matrix(pick(1, 32), pick(1, 48));
    Bytes expected;
    for (int row = 0; row < matrix.rows; ++row) {
        for (int col = 0; col < matrix.cols; ++col) {
            add(expected, Strip::contiguous(bytes_of(matrix, row, col).begin, matrix.element_bits / 8));
        }
    }
    check_footprint(matrix, expected);
}

static void the_index_finds_every_meeting_once() {
    StripIndex<int> index;
    std::vector<Strip> all;
    for (int i = 0; i < 40; ++i) {
        const Strip query = random_strip(3000);
        int64_t found = 0;
        index.for_each_meeting(query, [&](const Strip&, int copies) { return found += copies, true; });
        CHECK(found == std::count_if(all.begin(), all.end(), [&](const Strip& s) { return intersect(s, query); }));
        ++index[query];
        all.push_back(query);
    }
}

static void the_shadow_remembers_each_byte() {
    Shadow shadow;
    shadow.reset(8192, 8192);
    std::vector<bool> garbage(8192, true);
    for (int i = 0; i < 40; ++i) {
        const int begin = pick(0, 4500), end = begin + pick(1, 1 << pick(0, 11));
        const auto first = garbage.begin() + begin, last = garbage.begin() + end;
        CHECK(shadow.has_garbage(Span{begin, end}) == (std::count(first, last, true) > 0));
        const bool spoils = pick(0, 3) == 0;
        spoils ? shadow.spoil(Span{begin, end}, 1) : shadow.clear(Span{begin, end});
        std::fill(first, last, spoils);
    }
}

static void garbage_follows_its_flow() {
    const int size = pick(1, 24), bad_row = pick(0, size - 1), bad_col = pick(0, size - 1);
    const Matrix source = random_matrix(size, size), target = random_matrix(size, size);
    const Flow flow = Flow(pick(0, 3));
    Shadow before, after;
    before.reset(8192, 0);
    after.reset(8192, 0);
    before.spoil(bytes_of(source, bad_row, bad_col), 1);
    ElementMask mask(size, size);
    mask.add(ElementMask(source, before), flow);
    mask.spoil(target, after, 1);
    for (int row = 0; row < size; ++row) {
        for (int col = 0; col < size; ++col) {
            const bool expected = flow == Flow::Transposed ? row == bad_col && col == bad_row
                                                           : (flow == Flow::Column || row == bad_row) &&
                                                                 (flow == Flow::Row || col == bad_col);
            CHECK(after.has_garbage(bytes_of(target, row, col)) == expected);
        }
    }
}

int main() {
    for (int round = 0; round < 500; ++round) {
        for (int i = 0; i < 10; ++i) strips_intersect();
        ranges_cover_their_bytes();
        matrices_cover_their_elements();
        the_index_finds_every_meeting_once();
        the_shadow_remembers_each_byte();
        garbage_follows_its_flow();
    }
    std::puts("all agree");
}

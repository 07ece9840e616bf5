// What the instruction templates ask of the shared bodies. A `tmp` is the whole declared tile, or absent.
#pragma once

#include "../common/op_table.hpp"
#include "../common/type.hpp"
#include "grid.hpp"

namespace ptosim::vec {

// What becomes of the elements a, b and c. arithmetic_body.hpp gives each its meaning.
enum class Formula : uint8_t {
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Min,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Fmod,
    Rem,
    ExactFmod,
    ExactRem,
    Pow,
    LeakyRelu,
    AddRelu,
    SubRelu,
    ExpDif,
    Abs,
    Not,
    Relu,
    Exp,
    Log,
    Sqrt,
    Rsqrt,
    MulAdd,
    MulAddRelu,
    FusedMulAdd,
    FusedMulAddRelu,
    AddAdd,
    SubAdd,
    SubMul,
};

// How a source covers the destination.
enum class Spread : uint8_t {
    Absent,
    Tile,
    Scalar,
    Row,     // one value for each row
    Block,   // 32 bytes for each row, repeated along it
    Column,  // one value for each column
};

struct Source {
    Spread spread = Spread::Absent;
    Grid grid = {};     // of a scalar, only the type
    uint64_t bits = 0;  // of a scalar
};

struct Elementwise {
    Formula formula;
    Grid dst;
    Source a, b = {}, c = {};
    Grid tmp = {};
};

// Computes at once and tells the machine nothing: for use inside other bodies.
void evaluate(const Elementwise& request);

void issue_elementwise(const Elementwise& request);
// One of a and b has the destination's shape; the other has the given spread.
void issue_row_expand(const Elementwise& request);
void issue_column_expand(const Elementwise& request);
// Where only one of a and b is valid, the result is that one.
void issue_partial(const Elementwise& request);

void issue_fill(const Grid& dst, uint64_t bits);
void issue_fill_l1(const Grid& dst, uint64_t bits);
void issue_row_copies(const Grid& dst, const Grid& src, bool one_block_each);
void issue_column_copies(const Grid& dst, const Grid& src);

struct Padding {
    Grid dst, src;
    uint64_t bits;
    bool copies;
    bool src_has_same_pad;
};
void issue_padding(const Padding& request);
void issue_l1_padding(const Grid& valid, int32_t full_rows, int32_t full_cols, bool last_box_only);

struct Reduction {
    Formula formula;
    Grid dst, src, tmp = {};
    bool by_blocks = false;  // rows: the shapes that A2/A3 reduces block by block
    bool pairwise = false;   // columns
};
void issue_row_reduction(const Reduction& request);
void issue_column_reduction(const Reduction& request);
void issue_pair_sums(const Grid& dst, const Grid& src);

struct Search {
    Formula formula;  // Max or Min
    Grid values, indices, src, tmp;
};
void issue_row_search(const Search& request);
void issue_column_search(const Search& request);

struct PartialSearch {
    Formula formula;
    Grid values[3], indices[3];  // the destination, then the sources
};
void issue_partial_search(const PartialSearch& request);

struct Conversion {
    Grid dst, src, tmp;
    pto::RoundMode mode;
    bool saturate;
};
void issue_conversion(const Conversion& request);

// A mask has one bit for each element; its Grid counts bytes.
struct Comparison {
    pto::CmpMode mode;
    Grid mask, a;
    Source b;  // a Row source is one value for all rows
};
void issue_comparison(const Comparison& request);

struct Selection {
    Grid dst, mask, chosen;
    Source otherwise;
    Grid tmp;
};
void issue_selection(const Selection& request);

struct Sequence {
    Grid dst;
    uint64_t start_bits;
    bool descending;
    Grid tmp;
};
void issue_sequence(const Sequence& request);

struct Triangle {
    Grid dst;
    int diagonal;
    bool upper;
};
void issue_triangle(const Triangle& request);

struct Random {
    Grid dst;
    uint32_t key[2], counter[4];
    int rounds;
};
void issue_random(const Random& request);

struct Indexed {
    Grid dst, src, indices, tmp = {};
};
void issue_gather(const Indexed& request);
void issue_block_gather(const Indexed& request);
void issue_scatter(const Indexed& request);  // `dst` is the whole tile

// A pattern picks one place in this many.
constexpr int32_t period_of(pto::MaskPattern pattern) {
    return pattern == pto::MaskPattern::P1111 ? 1 : pattern <= pto::MaskPattern::P1010 ? 2 : 4;
}

struct Patterned {
    Grid dst, src;
    pto::MaskPattern pattern;
    bool of_rows;  // the pattern picks rows, not elements of a row
};
void issue_pattern_gather(const Patterned& request);
void issue_pattern_scatter(const Patterned& request);  // `dst` is the whole tile

struct Matches {
    pto::CmpMode mode;
    Grid dst, counts, src;
    Source key;
    Grid tmp;
    int32_t first_index;
};
void issue_matches(const Matches& request);

struct Transpose {
    Grid dst, src, tmp;
};
void issue_transpose(const Transpose& request);

struct ConvOperand {
    uint8_t* data;
    pto::Layout layout;
    int32_t shape[6];  // outermost first
};

struct Relayout {
    ConvOperand dst, src;
    int32_t element_bytes;
    Grid tmp;
};
void issue_relayout(const Relayout& request);

struct Concatenation {
    Grid dst, src[2], lengths[2] = {}, total = {};
};
void issue_concatenation(const Concatenation& request);

// The woven side is its two tiles' rows laid end to end.
struct Weave {
    Grid dst[2], src[2];
};
void issue_interleave(const Weave& request);
void issue_deinterleave(const Weave& request);

void issue_sort(const Indexed& request);

struct BlockMerge {
    Grid dst, src;
    int32_t block_length;
};
void issue_block_merge(const BlockMerge& request);

struct Merge {
    Grid dst, tmp, lists[4];
    uint16_t* taken;  // if given, the merge stops when a list runs out, and counts the records taken from each
};
void issue_merge(const Merge& request);

struct Histogram {
    Grid dst, src, prefix;
    int byte;
};
void issue_histogram(const Histogram& request);

void issue_quantize(const Elementwise& request);
void issue_dequantize(const Elementwise& request);
void issue_add_dequantize(const Elementwise& request);

enum class Grouping : uint8_t { AlongRows, DownColumns, DownColumnsInterleaved };

// All but `src` are whole tiles.
struct Microscaling {
    Grid dst, src, exponents, maxima, scales, boxed_exponents;
    Grouping grouping;
    bool four_bit;
    bool rounds_scale_up;
};
void issue_microscaling(const Microscaling& request);

}  // namespace ptosim::vec

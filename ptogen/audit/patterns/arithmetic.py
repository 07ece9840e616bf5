"""What vector cores compute, by the instructions that feed one another."""

from collections.abc import Callable, Iterator

from ptogen.audit.pattern import Match, Pattern, flows, paths
from ptogen.audit.recording import Recording, Statement
from ptogen.audit.sketch import Sketch, Sketched

_PRODUCTS = "TMUL TCOLEXPANDMUL"
_SCALINGS = "TMUL TROWEXPANDMUL"
_INDEX_ARITHMETIC = (
    "TADD",
    "TADDS",
    "TSUB",
    "TSUBS",
    "TMUL",
    "TMULS",
    "TDIVS",
    "TCVT",
    "TMOV",
    "TANDS",
    "TSHRS",
    "TSHLS",
)


def _online_softmax(recording: Recording) -> Iterator[Match]:
    for path in paths(recording, "TMAX", "TSUB", "TEXP", _SCALINGS, "TADD?", "TMOV?"):
        if path[0].loops:
            yield Match(path)


def _squares(path: list[Statement]) -> bool:
    return len(set(path[0].first.reads)) == 1


def _rotation(recording: Recording) -> Iterator[Match]:
    sums = {
        each: products
        for each in recording.named("TADD", "TSUB")
        if len(products := [source for source in each.producers if source.name in _PRODUCTS.split()]) == 2
    }
    for first, first_products in sums.items():
        for second, second_products in sums.items():
            inputs = [
                {source for each in products for source in each.producers}
                for products in (first_products, second_products)
            ]
            if (first.name, second.name) == ("TSUB", "TADD") and inputs[0] & inputs[1]:
                yield Match([*first_products, first, *second_products, second])


def _running(recording: Recording) -> Iterator[Match]:
    for each in recording.named("TADD", "TMAX", "TMIN"):
        copies = [copy for copy in each.producers if copy.name == "TMOV" and each in copy.producers]
        if each.in_loop and (each in each.producers or copies):
            yield Match([*(start for start in each.producers if start.name == "TEXPANDS"), each, *copies])


def _computed_gather(recording: Recording) -> Iterator[Match]:
    for gather in recording.named("TGATHER", "TGATHERB", "TSCATTER", "MGATHER", "MSCATTER"):
        found = [gather]
        for statement in found:
            wanted = (
                *_INDEX_ARITHMETIC,
                "TCI",
                "TEXPANDS",
                "TCOLEXPAND",
                "TROWEXPAND",
                "TCOLEXPANDMUL",
                "TCOLEXPANDADD",
            )
            found += [each for each in statement.producers if each.name in wanted and each not in found]
        if any(each.name == "TCI" for each in found):
            yield Match(found)


def _on_rows(middle: Callable[[Sketch, Sketched, bool], Sketched]) -> Callable[[Sketch, bool], None]:
    """A kernel that loads a tile, computes another, and stores it."""
    return lambda k, present: k.store(middle(k, k.load(k.tile("rows")), present))


@_on_rows
def _shifted_exponential(k: Sketch, rows: Sketched, present: bool) -> Sketched:
    shifted = k.op("trowexpandsub", k.tile("shifted"), rows, k.reduce("trowmax", rows)) if present else rows
    return k.op("texp", shifted, shifted)


def _rescaled(k: Sketch, present: bool) -> None:
    peak, total = k.op("texpands", k.tile("peak", 1), -9.0), k.op("texpands", k.tile("total", 1), 0.0)
    with k.loop(4) as i:
        higher = k.op("tmax", k.tile("higher", 1), peak, k.load(k.tile("scores", 1), row=i))
        if present:
            fade = k.op("tsub", k.tile("fade", 1), peak, higher)
            k.op("tmul", total, total, k.op("texp", fade, fade))
        k.op("tadd", total, total, k.load(k.tile("part", 1), "y", i))
        k.op("tmov", peak, higher)
    k.store(total)


@_on_rows
def _sum_of_products(k: Sketch, rows: Sketched, present: bool) -> Sketched:
    products = k.op("tmul", k.tile("products"), rows, rows if present else k.load(k.tile("weights"), "y"))
    return k.op("trowexpand", k.tile("wide"), k.reduce("trowsum", products))


@_on_rows
def _by_row(k: Sketch, rows: Sketched, present: bool) -> Sketched:
    return k.op("trowexpanddiv" if present else "trowexpandadd", k.tile("scaled"), rows, k.reduce("trowsum", rows))


@_on_rows
def _by_column(k: Sketch, rows: Sketched, present: bool) -> Sketched:
    return k.op("tcolexpandmul" if present else "tmul", rows, rows, k.load(k.tile("gain", 1 if present else 16), "y"))


@_on_rows
def _logistic(k: Sketch, rows: Sketched, present: bool) -> Sketched:
    k.op("tadds", rows, k.op("texp", rows, k.op("tneg", rows, rows)), 1.0)
    return k.op("trecip" if present else "tlog", k.tile("result"), rows)


@_on_rows
def _largest_magnitude(k: Sketch, rows: Sketched, present: bool) -> Sketched:
    return k.op("trowexpand", k.tile("wide"), k.reduce("trowmax", k.op("tabs", rows, rows) if present else rows))


@_on_rows
def _rounded(k: Sketch, rows: Sketched, present: bool) -> Sketched:
    whole = k.op("tcvt", k.tile("whole", element="i32"), rows)
    return k.op("tcvt", rows, whole if present else k.op("tadds", whole, whole, k.number(1, "i32")))


def _rotary(k: Sketch, present: bool) -> None:
    low, high, cos, sin = (
        k.load(k.tile(name), "x", 0, 64 * at) for at, name in enumerate(("low", "high", "cos", "sin"))
    )
    for at, (name, first, second) in enumerate([("tsub" if present else "tadd", low, high), ("tadd", high, low)]):
        terms = k.op("tmul", k.tile("term"), first, cos), k.op("tmul", k.tile("term"), second, sin)
        k.store(k.op(name, terms[0], *terms), col=64 * at)


def _total(k: Sketch, present: bool) -> None:
    start, total = k.op("texpands", k.tile("start"), 0.0), k.op("texpands", k.tile("total"), 0.0)
    with k.loop(64, 16) as row:
        k.op("tadd", total, total if present else start, k.load(k.tile("rows"), row=row))
    k.store(total)


def _reversal(k: Sketch, present: bool) -> None:
    indices = k.tile("indices", 1, 64, "i32")
    k.op("tci" if present else "texpands", indices, k.number(0, "i32"))
    k.op("tadds", indices, k.op("tmuls", indices, indices, k.number(-1, "i32")), k.number(63, "i32"))
    k.store(k.op("tgather", k.tile("picked", 1), k.load(k.tile("row", 1)), indices, k.tile("scratch", 1, 64, "i32")))


def _sorted(k: Sketch, present: bool) -> None:
    indices = k.op("tci", k.tile("indices", 1, 128, "ui32"), k.number(0, "ui32"))
    runs = k.op("tsort32", k.tile("runs", 1, 256), k.load(k.tile("scores", 1, 128)), indices)
    k.store(k.op("tmrgsort", k.tile("merged", 1, 256), runs, k.number(64, "i32")) if present else runs)


PATTERNS = (
    Pattern(
        "Stable exponential of rows",
        "high",
        flows("TROWMAX", "TMAX?", "TROWEXPANDSUB", "TEXP", "TROWSUM?"),
        _shifted_exponential,
        meaning="The first half of a softmax: each row's maximum is taken off, so that nothing overflows.",
        signature="TROWMAX feeds TROWEXPANDSUB, which feeds TEXP.",
        variants="With a running maximum in between; with the row sum after it.",
        look_alikes="An exponential of unshifted values.",
        limits="The fused TROWEXPANDEXPDIF does not match.",
        gaps="On A5 that fused instruction may be faster.",
        variation="the maximum is not taken off",
    ),
    Pattern(
        "Online softmax",
        "high",
        _online_softmax,
        _rescaled,
        meaning="A softmax over pieces: when the running maximum rises, what has been summed is scaled down to match.",
        signature="In a loop, TMAX feeds TSUB, then TEXP, then a multiplication.",
        variants="Both the old total and the new piece are scaled, or only the total.",
        look_alikes="A running maximum beside a running sum, with no scaling.",
        limits="It needs an iteration of the merging loop in the run.",
        gaps="Skipping the scaling when the maximum stays may pay.",
        variation="the total is not scaled",
    ),
    Pattern(
        "Sum of squares",
        "high",
        flows("TMUL", "TROWSUM", "TADD?", "TMULS?", "TADDS?", "TSQRT TRSQRT?", "TRECIP?", where=_squares),
        _sum_of_products,
        meaning="The statistic of an RMS or layer norm.",
        signature="A tile times itself feeds TROWSUM.",
        variants="Added up over chunks; followed by the mean, an epsilon and a root.",
        look_alikes="A dot product of two tiles.",
        limits="A sum down the columns does not match.",
        gaps="Adding the squares as whole tiles and reducing once may be faster.",
        variation="the second factor is another tile",
    ),
    Pattern(
        "Scaling by row",
        "high",
        flows("TROWEXPANDMUL TROWEXPANDDIV"),
        _by_row,
        meaning="Each row is multiplied or divided by its own number: a norm, a softmax's sum or a quantisation scale.",
        signature="TROWEXPANDMUL or TROWEXPANDDIV.",
        variants="The numbers in a column, or spread to 32 bytes a row.",
        look_alikes="A shift by row.",
        limits="Where the numbers come from is left to other patterns.",
        gaps="A reciprocal and a product may beat a division on wide rows.",
        variation="the row's number is added",
    ),
    Pattern(
        "Gain or bias by column",
        "high",
        flows("TLOAD", "TCVT?", "TCOLEXPANDMUL TCOLEXPANDADD"),
        _by_column,
        meaning="One loaded row is applied to every row of a tile, as a norm's weights or a layer's bias are.",
        signature="A load feeds TCOLEXPANDMUL or TCOLEXPANDADD.",
        variants="With the row widened first.",
        look_alikes="A product of two whole tiles.",
        limits="It also matches when only the whole tile was loaded.",
        gaps="A bias after a matmul could go into the matmul.",
        variation="the gain is loaded as a whole tile",
    ),
    Pattern(
        "Sigmoid",
        "high",
        flows("TNEG TMULS", "TEXP", "TADDS", "TRECIP TDIV TDIVS", "TMUL?", "TMUL?"),
        _logistic,
        meaning="`1 / (1 + exp(-x))`, alone or as the gate of SiLU and SwiGLU.",
        signature="A negation feeds TEXP, TADDS and then a reciprocal or a division.",
        variants="Followed by the products with x and with the other projection.",
        look_alikes="Softplus, which ends in a logarithm.",
        limits="The constants are not checked.",
        gaps="One division may replace the reciprocal and the first product.",
        variation="a logarithm instead of the reciprocal",
    ),
    Pattern(
        "Largest magnitude",
        "high",
        flows("TABS", "TROWMAX", "TMAX?", "TMAXS?", "TDIV TDIVS TMULS?", "TRECIP?"),
        _largest_magnitude,
        meaning="The range of each row, from which dynamic quantisation takes its scale.",
        signature="TABS feeds TROWMAX.",
        variants="Kept as a running maximum over chunks; followed by the scale.",
        look_alikes="The signed maximum of a softmax.",
        limits="A maximum of x and -x does not match.",
        gaps="On A5, TQUANT may do all of it.",
        variation="no absolute value",
    ),
    Pattern(
        "Conversion in steps",
        "high",
        flows("TCVT", "TCVT", "TCVT?"),
        _rounded,
        meaning="Conversions in a row: to round to a whole number, or to reach a type that has no direct conversion.",
        signature="A TCVT feeds a TCVT.",
        variants="f32 to i32 and back; f32 to i32, f16 and i8.",
        look_alikes="Two conversions with arithmetic between them.",
        limits="The rounding modes are not examined.",
        gaps="One conversion with a rounding mode may replace the way there and back.",
        variation="an addition stands between the conversions",
    ),
    Pattern(
        "Rotary embedding",
        "medium",
        _rotation,
        _rotary,
        meaning="Pairs of values are turned by an angle: `a cos - b sin` and `b cos + a sin`.",
        signature="A difference of two products and a sum of two products, which share inputs.",
        variants="The cosines and sines as one row for all.",
        look_alikes="Two sums of products; any complex multiplication does match.",
        limits="The interleaved form, with a gather and a sign, does not match.",
        gaps="A fused multiply-add may save two instructions.",
        variation="both halves add",
    ),
    Pattern(
        "Running total in UB",
        "high",
        _running,
        _total,
        meaning="A sum, maximum or minimum is carried from one iteration to the next.",
        signature="In a loop, TADD, TMAX or TMIN reads its own earlier result.",
        variants="In place, or through a TMOV back to the carried tile.",
        look_alikes="An addition in a loop that starts afresh each time.",
        limits="It needs two iterations in the run.",
        gaps="Two totals would shorten the chain of barriers.",
        variation="each iteration starts from a constant",
    ),
    Pattern(
        "Gather by computed indices",
        "medium",
        _computed_gather,
        _reversal,
        meaning="A fixed rearrangement, such as swapping neighbours, as arithmetic on 0, 1, 2, ... and a gather.",
        signature="TCI reaches a gather or scatter through element-wise instructions.",
        variants="Indices computed in floats and converted.",
        look_alikes="A gather by loaded or constant indices.",
        limits="Arithmetic on the gathered data just before it is included too.",
        gaps="The indices could often be computed once, outside the loop.",
        variation="the indices start as a constant",
    ),
    Pattern(
        "Sort and merge",
        "high",
        flows("TSORT32", "TMRGSORT", "TMRGSORT?", "TMRGSORT?", "TMRGSORT?", "TGATHER?"),
        _sorted,
        meaning="Runs of 32 are sorted and then merged, as in a top-k.",
        signature="TSORT32 feeds TMRGSORT.",
        variants="Several rounds; a gather that parts values from indices.",
        look_alikes="Sorted runs that are never merged.",
        limits="Merges in a loop count once.",
        gaps="For a small k, repeated maxima may be faster.",
        variation="no merge",
    ),
)

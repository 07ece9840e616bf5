"""Instructions that fill a tile from scalars alone."""

from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.calls import write_call
from ptogen.dialects.pto.instructions.declaration import DST, NUMBER, TMP, WORD, instruction, into_mat
from ptogen.dialects.pto.instructions.ins_outs import ATTRIBUTES_INSIDE
from ptogen.ir.definition import INTEGER, Attribute, Operand
from ptogen.ir.nodes import Operation
from ptogen.ir.writer import Writer
from ptogen.target import REPEAT_BYTES, Arch, Pipe, Space

_RAMP_CALL = "TCI<dst, tmp, S, descending>(dst, S, tmp)"
_KEY, _COUNTER = ["key0", "key1"], ["counter0", "counter1", "counter2", "counter3"]


def filling_pipe(op: Operation, arch: Arch) -> Pipe:
    """V, or MTE2 for a tile in mat"""
    return Pipe.MTE2 if into_mat(op) else Pipe.V


def _counting_pipe(op: Operation, arch: Arch) -> Pipe:
    """S, or V with tmp"""
    return Pipe.V if "tmp" in op.roles else Pipe.S


def _emit_ramp(writer: Writer, op: Operation) -> None:
    """A2/A3's vector form leaves the vector mask set, unless it counts up in whole repeats."""
    dst = op["dst"].tile
    is_whole = dst.valid_cols is not None and dst.valid_cols * dst.element.bytes % REPEAT_BYTES == 0
    leaves_mask = writer.arch is Arch.A3 and "tmp" in op.roles and (op.attr("descending") or not is_whole)
    write_call(writer, op, _RAMP_CALL + "; set_mask_norm(); set_vector_mask(-1, -1)" * leaves_mask)


def _emit_random(writer: Writer, op: Operation) -> None:
    def words(hint: str, type_text: str, roles: list[str]) -> str:
        values = ", ".join(f"static_cast<uint32_t>({writer.value(op[role])})" for role in roles)
        return writer.temporary(hint, type_text, f" = {{{values}}}")

    arguments = [
        writer.value(op["dst"]),
        words("key", "TRandomKey", _KEY),
        words("counter", "TRandomCounter", _COUNTER),
    ]
    writer.call("TRANDOM", arguments, [str(int(op.attr("rounds")))])


instruction(
    "texpands",
    "Fills a tile with a scalar.",
    [NUMBER, DST],
    "TEXPANDS(dst, scalar)",
    must.lives("dst", Space.VEC, Space.MAT),
    must.same_element("scalar dst"),
    must.on(Arch.A3, must.each("dst", "must be row-major in vec", lambda t: t.space is Space.MAT or t.layout != "DN")),
    pipe=filling_pipe,
)
instruction(
    "tci",
    "Fills a row with consecutive integers from S.",
    [Operand("S", INTEGER), TMP, DST],
    _RAMP_CALL,
    must.same_element("S dst"),
    must.each("dst", "must have more than one column", lambda dst: dst.cols > 1),
    must.advised(must.each("dst", "must have one row", lambda dst: dst.rows == 1)),
    must.on(
        Arch.A3,
        must.in_vec("tmp"),
        must.laid_out("tmp", "ND"),
        must.tmp_holds(
            "3 repeats, or 7 for 16-bit integers", lambda op: 768 if op["dst"].tile.element.bytes == 4 else 1792
        ),
    ),
    attributes=[Attribute("descending", bool, False)],
    pipe=_counting_pipe,
    emit=_emit_ramp,
)
instruction(
    "ttri",
    "Ones on and below a diagonal (above it, with upperOrLower = 1), and zeros elsewhere.",
    [Operand("diagonal", INTEGER), DST],
    "TTRI<dst, upperOrLower>(dst, diagonal)",
    must.in_vec("dst"),
    must.row_major("dst"),
    must.among("upperOrLower", 0, 1),
    attributes=[Attribute("upperOrLower", int, 0)],
    syntax=ATTRIBUTES_INSIDE,
)
instruction(
    "trandom",
    "Fills a tile with Philox random words.",
    [*(Operand(role, WORD) for role in _KEY + _COUNTER), DST],
    "TRANDOM<rounds>(dst, key, counter)",
    must.row_major("dst"),
    must.among("rounds", 7, 10),
    attributes=[Attribute("rounds", int, 10)],
    syntax=ATTRIBUTES_INSIDE,
    emit=_emit_random,
)

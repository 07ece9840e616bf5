"""HIVM's ops on the machine itself: block numbers, flags and modes."""

from ptogen.ir.nodes import Operation, Value
from ptogen.tensor.block.types import Index
from ptogen.tensor.frontends.memref.evaluator import MemrefEvaluator
from ptogen.tensor.frontends.semantics.evaluator import Handlers, Unsupported
from ptogen.tensor.frontends.semantics.scalars import named
from ptogen.tensor.frontends.triton.printing import print_block

_ORDERING = ("set_flag", "wait_flag", "pipe_barrier", "sync_block_set", "sync_block_wait", "dcci")
_WITHIN_A_CORE = ("BARRIER_CUBE", "BARRIER_VECTOR")
handlers = Handlers()


@handlers.of("hivm.hir.get_block_idx", "hivm.hir.get_block_num")
def _block(k: MemrefEvaluator, op: Operation) -> Value:
    b = k.b
    number: Index = 0
    count: Index = 1
    for axis in range(3):
        number = b.advanced(number, b.program_id(axis), count)
        count = b.index("muli", count, b.num_programs(axis))
    return b.as_value(number if op.name.endswith("idx") else count)


@handlers.of("hivm.hir.get_sub_block_idx", "hivm.hir.get_sub_block_num")
def _sub_block(k: MemrefEvaluator, op: Operation) -> Value:
    if any(each.attrs.get("hivm.func_core_type") == "MIX" and each.name == "func.func" for each in op.ancestors()):
        raise Unsupported("a MIX function that tells its vector cores apart must be split into an AIC and an AIV one")
    return k.b.as_value(k.sub_block[op.name.endswith("num")])


@handlers.of(*(f"hivm.hir.{name}" for name in (*_ORDERING, "set_mask_norm", "set_ffts_base_addr")))
def _ordering(k: MemrefEvaluator, op: Operation) -> None:
    """The ops of one block take effect in order, and the flags and modes for that are placed anew."""
    if op.attrs.get("sync_instr_mode") == "INTER_BLOCK_SYNCHRONIZATION":
        raise Unsupported("a barrier between blocks is not supported; use two launches")


@handlers.of("hivm.hir.create_sync_block_lock")
def _make_lock(k: MemrefEvaluator, op: Operation) -> str:
    return "a lock"


@handlers.of("hivm.hir.sync_block_lock", "hivm.hir.sync_block_unlock", "hivm.hir.free_lock_var")
def _lock(k: MemrefEvaluator, op: Operation) -> None:
    """A lock lets the blocks through in order, as running them one after another does."""
    k.b.kernel.serial = True


@handlers.of("hivm.hir.init_debug", "hivm.hir.finish_debug")
def _debug_buffer(k: MemrefEvaluator, op: Operation) -> None:
    """Printing needs no buffer of the kernel's."""


@handlers.of("hivm.hir.debug")
def _debug(k: MemrefEvaluator, op: Operation) -> None:
    block, text = k.block(op.operands[0]), str(op.attrs.get("prefix", ""))
    if op.attrs.get("debugtype") == "assert":
        k.b.check(named(k.b, "ne", [block, k.b.constant(0, block.dtype)]), text)
    else:
        print_block(k.b, block, text.replace("%", "%%"), True, bool(op.attrs.get("hex")))


@handlers.of("hivm.hir.sync_block")
def _barrier(k: MemrefEvaluator, op: Operation) -> None:
    if op.attrs["static_indices"][0] not in _WITHIN_A_CORE:
        raise Unsupported("a barrier between cores is not supported; use two launches")

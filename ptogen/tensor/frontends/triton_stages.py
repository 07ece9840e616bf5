"""Triton's own front end, run without a device: from a specialised function to Triton IR."""

import inspect
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from ptogen.common.diagnostics import CompileError, Source, error
from ptogen.common.errors import ToolchainError
from ptogen.tensor.frontends.triton.sorts import keep_sorts

# Launch options that tune the code for a GPU, or that of Triton for Ascend, and change no value.
_TUNING_OPTIONS = """
num_warps num_stages num_ctas maxnreg ir_override enable_fp_fusion extern_libs launch_cooperative_grid launch_pdl
waves_per_eu matrix_instr_nonkdim kpack sanitize_overflow stream
multibuffer unit_flag sync_solver inject_barrier_all inject_block_all disable_auto_inject_block_sync
enable_auto_bind_sub_block auto_tile_and_bind_subblock enable_hivm_auto_cv_balance enable_mixed_cv enable_ubuf_saving
limit_auto_multi_buffer_only_for_local_buffer limit_auto_multi_buffer_of_local_buffer set_workspace_multibuffer
tile_mix_vector_loop tile_mix_cube_loop enable_nd2nz_on_vector enable_linearize enable_select_analysis enable_flatten
enable_drop_unit_dims auto_blockify_size optimize_dynamic_offset enable_mask_fallback_conversion add_auto_scheduling
compile_mode parallel_mode force_simt_only force_simt_template enable_vf_fusion vf_merge_level disable_fma
enable_sync_block_lock enable_cce_vf_auto_sync enable_cce_vf_remove_membar
enable_auto_vectorize_v2 shared_mem_dynamic_size
"""
# By preference. For NVIDIA, the first architecture for which Triton keeps descriptors and accepts fp8.
_TARGETS = {"ascend": ("npu", "Ascend910B1", 0), "nvidia": ("cuda", 90, 32)}


def _backend() -> Any:
    from triton.backends import backends
    from triton.backends.compiler import GPUTarget

    for name, target in _TARGETS.items():
        if name in backends:
            return backends[name].compiler(GPUTarget(*target))
    raise ToolchainError("this Triton has no back end that ptogen can borrow; install triton or triton-ascend")


@cache
def launch_options() -> frozenset[str]:
    """The keywords that a launch takes beside the function's own."""
    return frozenset({*_TUNING_OPTIONS.split(), *vars(_backend().parse_options({"enable_fp_fusion": False}))})


def triton_ir(
    function: Any, signature: Mapping[str, Any], constants: Mapping[tuple[int, ...], Any], debug: bool
) -> str:
    """The text that Triton's first stage prints, with Python lines as locations."""
    from triton._C.libtriton import ir
    from triton.compiler.compiler import ASTSource
    from triton.compiler.errors import CompilationError

    backend = _backend()
    chosen = {"sanitize_overflow": False, "enable_fp_fusion": False}
    chosen |= {"allowed_dot_input_precisions": ("ieee", "hf32", "tf32", "tf32x3")}  # type: ignore[dict-item]
    options, context = backend.parse_options(chosen | {"debug": debug}), ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    if takes_tuples := "constexprs" in inspect.signature(ASTSource).parameters:
        source = ASTSource(function, signature, constants)
    else:  # Triton 3.2, which has no tuples
        named = {function.arg_names[number]: value for (number,), value in constants.items()}
        source = ASTSource(function, {name: signature[name] for name in signature if name not in named}, named)
    known = {"target": backend.target, "options": options, "context": context, "module_map": backend.get_module_map()}
    known["codegen_fns"] = _call_with_known(backend.get_codegen_implementation, known)
    known["codegen_fns"]["min_dot_size"] = lambda *types: (1, 1, 1)  # the cube pads what is smaller than a box
    try:
        module = _call_with_known(source.make_ir, known)
    except CompilationError as fault:
        raise _refusal(function.fn, fault) from fault
    keep_sorts(module)
    quiet = backend.parse_options(chosen)  # with `debug`, Ascend's first stage writes files
    known |= {"mod": module, "metadata": {"hash": ""}, "opt": quiet, "capability": backend.target.arch}
    home = backend if hasattr(backend, "make_ttir") else import_module("triton.backends.ascend.compiler")
    text = str(_call_with_known(home.make_ttir, known).str())
    if "tt.dot_scaled" in text:
        module.set_attr("ptogen.signed_scales", ir.builder(context).get_bool_attr(backend.target.backend == "npu"))
        text = str(module.str())
    passed = [name for name, type_ in signature.items() if type_ != "constexpr"]
    return text if takes_tuples else _with_parameter_names(text, passed)


def _with_parameter_names(text: str, names: Sequence[str]) -> str:
    """Triton 3.2 only numbers them, and a finding should name the array."""
    taken = set(re.findall(r"%(\w+)", text))
    new = {f"%arg{at}": f"%{name}" for at, name in enumerate(names) if name.isascii() and name not in taken}
    return re.sub(r'"(?:\\.|[^"\\])*"|%arg\d+', lambda match: new.get(match[0], match[0]), text)


def _call_with_known(function: Any, known: Mapping[str, Any]) -> Any:
    """Triton's releases differ in which of these values each stage takes."""
    return function(**{name: known[name] for name in inspect.signature(function).parameters})


def _refusal(function: Any, fault: Any) -> CompileError:
    """At the kernel's own line, with the innermost cause. Triton counts lines from the `def`."""
    lines, first = inspect.getsourcelines(function)
    skipped = next(number for number, line in enumerate(lines) if line.lstrip().startswith("def "))
    indent, node = lines[skipped].index("def "), fault.node
    while fault.__cause__:
        fault = fault.__cause__
    source = Source(function.__code__.co_filename, "\n" * (first - 1) + "".join(lines))
    where = source.at_line(
        first + skipped + getattr(node, "lineno", 1) - 1, indent + getattr(node, "col_offset", 0) + 1
    )
    cause = str(getattr(fault, "error_message", fault) or "a static assertion fails")
    return error(where, f"Triton: {cause}" + "; triton-ascend takes any size" * cause.endswith("must be a power of 2"))

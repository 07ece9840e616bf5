"""The language extensions of Triton for Ascend, written in plain Triton, for a Triton that lacks them."""

# Triton reads these functions' source, and takes a parameter's annotation as its type.
# mypy: ignore-errors

import sys
from importlib import import_module

import triton
import triton.language as tl

from ptogen.npu.torch_npu import module_named


@triton.jit
def _along(count: tl.constexpr, axis: tl.constexpr, shape: tl.constexpr):
    """0 to `count` along one axis of a block of that shape."""
    steps = tl.arange(0, count)
    for other in tl.static_range(len(shape)):
        if other != axis:
            steps = tl.expand_dims(steps, other)
    return tl.broadcast_to(steps, shape)


@triton.jit
def extract_slice(ful, offsets, sizes: tl.constexpr, strides: tl.constexpr):
    for axis in tl.static_range(len(sizes)):
        if sizes[axis] != ful.shape[axis]:
            at = _along(sizes[axis], axis, ful.shape[:axis] + (sizes[axis],) + ful.shape[axis + 1 :])  # noqa: RUF005
            ful = tl.gather(ful, (at * strides[axis] + offsets[axis]).to(tl.int32), axis)
    return ful


@triton.jit
def insert_slice(ful, sub, offsets, sizes: tl.constexpr, strides: tl.constexpr):
    inside = tl.full(ful.shape, True, tl.int1)
    for axis in tl.static_range(len(sizes)):
        if sizes[axis] != ful.shape[axis]:
            whole = _along(ful.shape[axis], axis, ful.shape) - offsets[axis]
            inside &= (whole >= 0) & (whole < sizes[axis] * strides[axis]) & (whole % strides[axis] == 0)
            at = _along(ful.shape[axis], axis, ful.shape[: axis + 1] + sub.shape[axis + 1 :]) - offsets[axis]
            sub = tl.gather(sub, tl.minimum(tl.maximum(at // strides[axis], 0), sizes[axis] - 1).to(tl.int32), axis)
    return tl.where(inside, sub, ful)


@triton.jit
def get_element(src, indice):
    position = 0
    for axis in tl.static_range(len(src.shape)):
        position = position * src.shape[axis] + indice[axis]
    picked = tl.gather(tl.reshape(src, [src.numel]), tl.full([1], position, tl.int32), 0)
    return tl.reduce(picked, 0, _either)


@triton.jit
def _either(first, second):
    return first


@triton.jit
def compile_hint(ptr, hint_name: tl.constexpr, hint_val: tl.constexpr = None):
    """A hint changes no value."""


@triton.jit
def multibuffer(src, size: tl.constexpr):
    """ptogen chooses its own buffering."""


@triton.jit
def cast(
    input,
    dtype: tl.constexpr,
    fp_downcast_rounding: tl.constexpr = None,
    bitcast: tl.constexpr = False,
    overflow_mode: tl.constexpr = None,
):
    if overflow_mode == "saturate" and dtype.is_int():
        input = tl.minimum(tl.maximum(input, dtype.get_int_min_value()), dtype.get_int_max_value())
    return tl.cast(input, dtype, fp_downcast_rounding, bitcast)


@triton.jit
def relu(x):
    return tl.maximum(x, 0, tl.PropagateNan.ALL).to(x.dtype)


@triton.jit
def reciprocal(x):
    return (1 / x).to(x.dtype)


def _on_any_float(function):
    """Ascend's libdevice takes 16-bit floats too."""

    @tl.core.extern
    def widened(*arguments, _semantic=None):
        tensors = [_semantic.to_tensor(each) for each in arguments]
        narrow = next((each.dtype for each in tensors if each.dtype in (tl.float16, tl.bfloat16)), None)
        wide = [
            _semantic.cast(each, tl.float32) if each.dtype in (tl.float16, tl.bfloat16) else each for each in tensors
        ]
        result = function(*wide, _semantic=_semantic)
        return _semantic.cast(result, narrow) if narrow and result.dtype.is_floating() else result

    return widened


def _taking_a_binding(initialise):
    """Triton knows its loop by identity, so `parallel` has to be that class."""
    return lambda *arguments, bind_sub_block=False, **keywords: initialise(*arguments, **keywords)


_EXTENSIONS = {each.__name__: each for each in (extract_slice, insert_slice, get_element, compile_hint, multibuffer)}
_EXTENSIONS["parallel"] = tl.range


def install() -> None:
    extra = sys.modules["triton.language.extra"]
    if hasattr(extra, "cann"):
        return
    try:  # its release 3.2.0 has them all, under older names
        functions = vars(import_module(f"{extra.__name__}.ascend.libdevice"))
        functions, packages = {name: functions[name] for name in functions if not name.startswith("__")}, ["cann"]
        functions |= {name: getattr(tl.math, name) for name in ("atan2", "finitef", "isfinited", "rint")}
        functions |= {"fast_dividef": tl.fdiv, "fast_expf": tl.exp}
        extensions = {name: getattr(tl, name) for name in (*_EXTENSIONS, "cast")}
    except ModuleNotFoundError:
        functions, extensions, packages = _libdevice(), _extend_plain_triton(), ["cann", "ascend"]
        vars(tl.math).setdefault("tanh", functions["tanh"])
    for name in packages:
        package = f"{extra.__name__}.{name}"
        extension = module_named(f"{package}.extension", **extensions, sort=tl.sort, flip=tl.flip)
        library = module_named(f"{package}.libdevice", **functions)
        setattr(extra, name, module_named(package, extension=extension, libdevice=library))


def _libdevice():
    from triton.language.extra.cuda import libdevice

    functions = {name: _on_any_float(each) for name, each in vars(libdevice).items() if tl.core.is_builtin(each)}
    functions |= {"relu": relu, "reciprocal": reciprocal, "gamma": functions["tgamma"], "flip": tl.flip}
    functions |= {"nextafter": libdevice.nextafter, "div_rz": libdevice.div_rz}  # in f32, these would round otherwise
    return functions | {"isfinited": functions["finitef"], "fdiv": tl.fdiv, "umulhi": tl.umulhi, "abs": tl.abs}


def _extend_plain_triton():
    tl.range.__init__ = _taking_a_binding(tl.range.__init__)
    triton.runtime.libentry = module_named("triton.runtime.libentry", libentry=lambda: lambda kernel: kernel)
    vars(tl).update(_EXTENSIONS)  # where its release 3.2.0 has them
    return _EXTENSIONS | {"cast": cast}

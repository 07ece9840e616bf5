"""Tells which C++ calls the device compiler's built-ins. Only such kernels pay for them, in time and in names."""

import re

_ON_CUBE = r"\w+_(?:cbuf|matrix_cc)_\w+|copy_gm_to_cbuf|create_c[ab]_matrix\w*|load_gm_to_c[ab]|mad(?:_mx|_s4)?"
_ON_VECTOR = (
    r"copy_gm_to_ubuf\w*|copy_ubuf_to_\w+|vector_dup|scatter_vnchwconv_\w+|vconv_\w+|vcmpv?s?_\w\w|vlds|vsts"
    r"|v(?:add|sub)(?:s|relu|reluconv_\w+)?|v(?:mul|max|min)s?|vcg?(?:add|max|min)"
    r"|v(?:div|abs|exp|ln|r?sqrt|rec|l?relu|not|and|or|sh[lr]|axpy|mla|madd|maddrelu|cpadd|sel|copy|brcb|gatherb?)"
    r"|v(?:reducev2|bitsort|mrgsort4|transpose)"
)
_ON_EITHER = r"get_imm|set_atomic_(?!none)\w+|set_mov_pad_val|set_quant_pre|set_fpc|(?:ld|st)_dev|st_atomic"
_CALLED = re.compile(rf"(?<![\w.>])({_ON_CUBE}|{_ON_VECTOR}|{_ON_EITHER})\s*\(|\b(__VEC_SCOPE__|async_invoke)\b")
_DEFINED = re.compile(r"(?:\b(?:void|auto|float|half|int\w*|T|define)[ \t*&]+|\bvoid\s+)(\w+)\s*[(=]")
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")


def calls_builtins(text: str) -> bool:
    """A function of the text's own, such as a kernel named `vadd`, does not count."""
    if not _CALLED.search(text):
        return False
    code = _COMMENT.sub("", text)
    return bool({call or word for call, word in _CALLED.findall(code)} - set(_DEFINED.findall(code)))


def tile_type_of(builtin: str) -> str | None:
    """A kind of tile that only the core which runs this built-in has."""
    return "Vec" if re.fullmatch(_ON_VECTOR, builtin) else "Mat" if re.fullmatch(_ON_CUBE, builtin) else None

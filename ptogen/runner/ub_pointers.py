"""Makes a pointer that is cast from an offset, as in `(__ubuf__ float*)256`, point into the emulated UB."""

import re

from ptogen.cxx.headers import PRELUDE_DIR
from ptogen.cxx.launch_syntax import blank_comments

HEADER = PRELUDE_DIR / "ub_pointers.hpp"
_POINTER = r"(?:\s*(?:const|volatile))*\s*__ubuf__\b[\w\s:]+\*\s*"
# After a name, brackets hold parameters or the operand of `sizeof`.
_CAST = re.compile(
    rf"reinterpret_cast(?=\s*<{_POINTER}>)|(?P<before>return|[^\w\s>\]])\s*\({_POINTER}\)(?=\s*[\w(])(?!\s*(?:const|noexcept)\b)"
)


def rewrite_ub_casts(text: str) -> str:
    """The lines keep their numbers."""
    if "__ubuf__" not in text:
        return text
    code, pieces, done = blank_comments(text), [], 0
    while cast := _CAST.search(code, max(done - 1, 0)):  # one cast may end where the next begins
        is_c_style = cast["before"] is not None
        pieces += [text[done : cast.end() if is_c_style else cast.start()]]
        pieces += ["(::ptogen::UbPointer)" if is_c_style else "::ptogen::ub_cast"]
        done = cast.end()
    return "".join(pieces) + text[done:]

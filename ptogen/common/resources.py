"""Where the headers, templates and examples are, in a wheel and in a checkout alike."""

import time
from pathlib import Path

IMPORTED_AT = time.time()  # files that change later may differ from the code that runs
_PACKAGE = Path(__file__).resolve().parents[1]
DATA_ROOT = _PACKAGE / "data" if (_PACKAGE / "data" / "include").is_dir() else _PACKAGE.parent
INCLUDE_DIR = DATA_ROOT / "include"
SIM_DIR = DATA_ROOT / "sim"
TEMPLATE_DIR = DATA_ROOT / "templates"
EXAMPLE_DIR = DATA_ROOT / "examples"

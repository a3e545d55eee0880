"""The fitted machine as plain data, and the calls that fit and apply it. No scikit-learn."""

import os

from widemargin import _core
from widemargin.errors import InputError

if _forced := os.environ.get("WIDEMARGIN_ISA"):
    if _forced not in _core.instruction_sets():
        raise InputError(
            f"WIDEMARGIN_ISA is {_forced!r}, which this processor or build cannot run. "
            f"Unset it, or give one of {', '.join(_core.instruction_sets())}."
        )
    _core.select_instruction_set(_forced)

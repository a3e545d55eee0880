"""What the engine runs on."""

import platform
from importlib.metadata import version

from widemargin import __version__, _core
from widemargin.engine.memory import cache_bytes
from widemargin.engine.resources import thread_count


def show_config() -> None:
    """Print the versions, the instruction set, the threads and the memory that a fit would use."""
    facts = {
        "widemargin": __version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
        "instruction set": f"{_core.instruction_set()} (of {', '.join(_core.instruction_sets())})",
        "threads": thread_count(None),
        "cache_size": f"{cache_bytes('auto') / 2**20:,.0f} MB",
    }
    for name, value in facts.items():
        print(f"{name:<16}{value}")

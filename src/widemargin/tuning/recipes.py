"""What may be done to images before an SVM sees them."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """The arguments of each transformer, or None where it is not used."""

    deskew: dict[str, Any] | None = None
    gradients: dict[str, Any] | None = None

    @property
    def differs_by_fold(self) -> bool:
        """Whether each fold has features of its own, and so shares no work with the others."""
        return bool(self.gradients and self.gradients.get("whiten"))


_UPRIGHT = {"rescale": True}
_SCATTERING = {"directions": 8, "second_order": True, "whiten": True}

RECIPES = {
    "deskew": Recipe(deskew=_UPRIGHT),
    "gradients": Recipe(gradients={}),
    "deskew+gradients": Recipe(_UPRIGHT, {}),
    "scattering": Recipe(gradients=_SCATTERING),
    "deskew+scattering": Recipe(_UPRIGHT, _SCATTERING),
}
"""In order of simplicity. Deskewing harms some kinds of image, so each kind comes both ways."""

VIRTUAL: dict[str, dict[str, Any]] = {
    "shift": {"shifts": 1},
    "turn": {"shifts": 0, "rotation": 10},
}
"""The arguments of `VirtualSVC` for each kind of copy."""


def recipe_named(name: str | None) -> Recipe:
    return RECIPES[name] if name else Recipe()

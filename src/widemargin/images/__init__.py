"""Transformers and a classifier for rows that are flattened images."""

from widemargin.images.gradients import GradientFeatures
from widemargin.images.normalise import Deskew, EqualLength
from widemargin.images.virtual import VirtualSVC

__all__ = ["Deskew", "EqualLength", "GradientFeatures", "VirtualSVC"]

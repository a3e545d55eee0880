"""Fitted SVMs in the formats of other programs."""

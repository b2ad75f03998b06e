"""Pruning and quantising a model."""

from xlab.models.compressing import compress

__all__ = ["compress"]

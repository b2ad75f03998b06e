"""Pruning, quantisation and sparse execution, for any torch module."""

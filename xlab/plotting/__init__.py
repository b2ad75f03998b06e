"""Figures as plain data, and the curves that they are made of."""

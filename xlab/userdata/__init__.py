"""Estimating and identifying a user's file, and writing data sets."""

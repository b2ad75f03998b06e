"""Telling CDL-A to CDL-E apart: eigen features and the networks."""

"""One training loop, and its optimiser."""

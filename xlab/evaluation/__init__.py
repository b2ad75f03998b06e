"""Monte Carlo sweeps, and what a model costs."""

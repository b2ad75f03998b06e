"""Training recipes, Monte Carlo sweeps and figures."""

"""Channel estimators, the bound that they are measured against, and the metrics."""

"""The tables of estimators and identifiers, and trained networks: load, compress, save."""

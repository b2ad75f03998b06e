"""Arrays and metadata on disk: the model file, and users' data."""

"""Channel models: hybrid-field line arrays and the CDL profiles of TR 38.901."""

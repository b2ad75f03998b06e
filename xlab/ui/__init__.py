"""The pages, and the plot widget, controls and scheduler that they share."""

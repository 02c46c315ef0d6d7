"""The statistics of a comparison, in NumPy. Nothing here imports Django."""

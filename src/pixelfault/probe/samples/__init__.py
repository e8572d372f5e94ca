"""The half of `samples` that runs beside the loader."""

"""What a watched process records about its samples, files and library calls."""

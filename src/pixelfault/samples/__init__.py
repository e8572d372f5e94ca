"""Where samples come from: how to list, name, stamp and open them, wherever they are stored."""

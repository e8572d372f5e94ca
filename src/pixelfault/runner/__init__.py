"""Run this script in that environment, and say exactly how it ended."""

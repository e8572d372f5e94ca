"""What to run: scripts, their headers and what each is expected to do."""

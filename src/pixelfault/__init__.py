"""The reference crash suite for ML image loading."""

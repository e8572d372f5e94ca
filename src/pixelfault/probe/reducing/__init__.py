"""The part of `pixelfault reduce` that runs in the target interpreter."""

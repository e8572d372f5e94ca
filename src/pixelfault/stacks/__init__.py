"""Where to run: locked stacks, environments made from requirements, and the user's own."""

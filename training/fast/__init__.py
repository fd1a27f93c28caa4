"""What makes training quicker, and is not needed to understand it."""

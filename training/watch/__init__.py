"""What observes a training loop, and changes nothing in it."""

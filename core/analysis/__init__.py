"""What the numbers of runs mean."""

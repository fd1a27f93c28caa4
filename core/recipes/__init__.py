"""What to train: layers, recipes, and a recipe as a script or a command."""

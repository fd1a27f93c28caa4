"""From strokes or a picture to 28x28 digits: the one way in for the page, the command line, the route and training."""

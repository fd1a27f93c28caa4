"""Send the app, or a static page, elsewhere."""
